<?php

namespace Tests\Support;

/** What the tests run with, and the scratch folder that holds all they make. */
final class Machine
{
    public const ROOT = __DIR__ . '/../../..';

    public static function isRoot(): bool
    {
        return posix_geteuid() === 0;
    }

    public static function php(): string
    {
        return getenv('TALLY_PHP') ?: PHP_BINARY;
    }

    /** The release build, or the one with crash points and overflow checks. Copied to where any user can load it. */
    public static function extension(bool $withCrashPoints = false): string
    {
        static $copies = [];
        $built = getenv('TALLY_EXTENSION')
        ?: self::ROOT . '/target/' . ( $withCrashPoints ? 'crash' : 'release' ) . '/libtally.so';
        if (!isset($copies[$built])) {
            copy($built, $copies[$built] = self::folder('extension') . '/tally.so');
        }
        return $copies[$built];
    }

    public static function folder(string $name): string
    {
        static $root, $count = 0;
        if ($root === null) {
            mkdir($root = sys_get_temp_dir() . '/tally-test-' . bin2hex(random_bytes(4)));
            register_shutdown_function(function () use ($root) {
                Process::stopAll();
                getenv('TALLY_KEEP') || exec('rm -rf ' . escapeshellarg($root));
            });
        }
        mkdir($folder = "$root/$name-" . ++$count);
        return $folder;
    }

    /** Below the range that the kernel hands out, so that no outgoing connection takes it meanwhile. */
    public static function port(): int
    {
        static $port;
        $port ??= random_int(12000, 28000);
        while (!( $socket = @stream_socket_server('tcp://127.0.0.1:' . ++$port) )) {
            continue;
        }
        fclose($socket);
        return $port;
    }

    /** A certificate for localhost, and its key. */
    public static function certificate(string $name = 'own'): array
    {
        static $made = [];
        $files = &$made[$name];
        if ($files === null) {
            $folder = self::folder('tls');
            $files = ["$folder/cert.pem", "$folder/key.pem"];
            Process::run([
                'openssl',
                'req',
                '-x509',
                '-newkey',
                'rsa:2048',
                '-nodes',
                '-subj',
                '/CN=localhost',
                '-days',
                '2',
                '-addext',
                'subjectAltName=DNS:localhost',
                '-out',
                $files[0],
                '-keyout',
                $files[1]
            ]);
            chmod($files[1], 0644);
        }
        return $files;
    }

    public static function waitFor(string $what, callable $condition, float $seconds = 30)
    {
        for ($end = microtime(true) + $seconds; !( $result = $condition() ); usleep(10000)) {
            if (microtime(true) > $end) {
                throw new \RuntimeException("waited in vain for $what");
            }
        }
        return $result;
    }

    public static function waitForPort(int $port, Process $server): void
    {
        self::waitFor(
            "port $port",
            fn() => $server->isRunning()
                ? @fsockopen('127.0.0.1', $port)
                : throw new \RuntimeException('the server ended: ' . substr($server->errors(), -1500)),
            120
        );
    }

    /** The same on every run unless TALLY_SEED says otherwise, as scripts/torture does. */
    public static function seed(): int
    {
        return (int) ( getenv('TALLY_SEED') ?: 1 );
    }

    /** The size of a campaign: a slice in the tests, and the whole in scripts/torture. */
    public static function scale(int $slice, int $whole): int
    {
        return getenv('TALLY_TORTURE') ? $whole : $slice;
    }
}
