<?php

namespace Tests\Support;

/** What the tests run with, and the scratch folder that holds all they make. */
final class Machine
{
    public const ROOT = __DIR__ . '/../../..';

    private const POLL_MICROSECONDS = 10_000;

    public static function isRoot(): bool
    {
        return posix_geteuid() === 0;
    }

    public static function php(): string
    {
        return getenv('TALLY_PHP') ?: PHP_BINARY;
    }

    /** The php-fpm of that PHP. One that TALLY_PHP names has it in the same folder. */
    public static function fpm(): string
    {
        $installed = '/usr/sbin/php-fpm' . PHP_MAJOR_VERSION . '.' . PHP_MINOR_VERSION;
        return getenv('TALLY_PHP') ? self::php() . '-fpm' : $installed;
    }

    /** The folder of that PHP's modules, or null if it has them all built in. */
    public static function modules(): ?string
    {
        $folder = getenv('TALLY_PHP') ? dirname(self::php()) . '/modules' : PHP_EXTENSION_DIR;
        return is_dir($folder) ? $folder : null;
    }

    /** The release build, or the one with crash points and overflow checks. TALLY_EXTENSION replaces both. */
    public static function extension(bool $withCrashPoints = false): string
    {
        $build = $withCrashPoints ? 'crash' : 'release';
        return self::copyForAllUsers(getenv('TALLY_EXTENSION') ?: self::ROOT . "/target/$build/libtally.so");
    }

    /** The path of `libtally.so` or `tally.deb` as a release built it. */
    public static function released(string $version, string $file): string
    {
        $built = self::ROOT . "/target/releases/$version/$file";
        if (!is_file($built)) {
            throw new \RuntimeException("$version is not built; run build_old_release $version of scripts/lib.sh");
        }
        return $built;
    }

    /** Some tests run PHP as users who may not be able to read the checkout. */
    public static function copyForAllUsers(string $built): string
    {
        static $copies = [];
        if (!isset($copies[$built])) {
            $copies[$built] = self::folder('extension') . '/tally.so';
            copy($built, $copies[$built]);
        }
        return $copies[$built];
    }

    /** A new, empty folder. */
    public static function folder(string $name): string
    {
        static $scratch = null;
        static $count = 0;
        $scratch ??= self::makeScratchFolder();
        $count++;
        $folder = "$scratch/$name-$count";
        mkdir($folder);
        return $folder;
    }

    private static function makeScratchFolder(): string
    {
        $scratch = sys_get_temp_dir() . '/tally-test-' . bin2hex(random_bytes(4));
        mkdir($scratch);
        register_shutdown_function(function () use ($scratch) {
            Process::stopAll();
            if (!getenv('TALLY_KEEP')) {
                exec('rm -rf ' . escapeshellarg($scratch));
            }
        });
        return $scratch;
    }

    /** A free port, below the range that the kernel hands out, so that no outgoing connection takes it meanwhile. */
    public static function port(): int
    {
        static $port = null;
        $port ??= random_int(12000, 28000);
        do {
            $port++;
            $socket = @stream_socket_server("tcp://127.0.0.1:$port");
        } while (!$socket);
        fclose($socket);
        return $port;
    }

    /** The paths of a certificate for localhost, and of its key. Each name has a certificate of its own. */
    public static function certificate(string $name = 'own'): array
    {
        static $made = [];
        return $made[$name] ??= self::makeCertificate();
    }

    private static function makeCertificate(): array
    {
        $folder = self::folder('tls');
        $certificate = "$folder/cert.pem";
        $key = "$folder/key.pem";
        $selfSigned = ['openssl', 'req', '-x509', '-newkey', 'rsa:2048', '-nodes', '-days', '2'];
        $names = ['-subj', '/CN=localhost', '-addext', 'subjectAltName=DNS:localhost'];
        Process::run([...$selfSigned, ...$names, '-out', $certificate, '-keyout', $key]);
        chmod($key, 0644);
        return [$certificate, $key];
    }

    /** Calls `$condition` until it returns something that counts as true, and returns that. */
    public static function waitFor(string $what, callable $condition, float $seconds = 30)
    {
        $deadline = microtime(true) + $seconds;
        while (true) {
            $result = $condition();
            if ($result) {
                return $result;
            }
            if (microtime(true) > $deadline) {
                throw new \RuntimeException("waited in vain for $what");
            }
            usleep(self::POLL_MICROSECONDS);
        }
    }

    public static function waitForPort(int $port, Process $server): void
    {
        $answers = function () use ($port, $server) {
            if (!$server->isRunning()) {
                throw new \RuntimeException('the server ended: ' . substr($server->errors(), -1500));
            }
            return @fsockopen('127.0.0.1', $port);
        };
        self::waitFor("port $port", $answers, seconds: 120);
    }

    /** The KiB of memory that a process shares with no other, or 0 if it has ended. */
    public static function privateMemory(int $pid): int
    {
        $status = (string) @file_get_contents("/proc/$pid/status");
        return preg_match('/RssAnon:\s+(\d+)/', $status, $found) ? (int) $found[1] : 0;
    }

    /** The same on every run unless TALLY_SEED says otherwise, as scripts/torture does. */
    public static function seed(): int
    {
        return (int) ( getenv('TALLY_SEED') ?: 1 );
    }

    /** The size of a campaign: a short run in the tests, and the whole in scripts/torture. */
    public static function scale(int $short, int $whole): int
    {
        return getenv('TALLY_TORTURE') ? $whole : $short;
    }

    /** Prints the figures of a whole campaign. A short run prints nothing. */
    public static function report(string $figures): void
    {
        if (getenv('TALLY_TORTURE')) {
            fwrite(STDERR, "\n$figures\n");
        }
    }
}
