<?php

namespace Tests\Support;

/**
 * An empty Valkey, on loopback and on a socket that every user may open. It saves nothing, and ends with its test.
 * It is Debian 13's or, if TALLY_VALKEY names a program, another.
 */
final class RedisServer
{
    /** What a site loads to speak to it. */
    public const EXTENSIONS = ['igbinary', 'redis'];
    /** Of the default user or of `ann`, where one is asked for. A URL has to encode it. */
    public const PASSWORD = 'hunter2@/:x';

    private const VALKEY = '/opt/tally-tests/valkey-8/valkey-server';

    public readonly string $socket;
    public readonly int $port;
    /** Only if it was made `withTls`. */
    public readonly int $tlsPort;
    public Process $process;
    private readonly string $folder;

    /**
     * @param list<string> $options For the server's command line.
     * @param bool $isRedis Whether it is Debian's Redis, in place of Valkey.
     */
    public function __construct(private array $options = [], private bool $isRedis = false)
    {
        $this->folder = Machine::folder('redis');
        $this->socket = "$this->folder/socket";
        $this->port = Machine::port();
        $this->start();
    }

    public static function withPassword(): self
    {
        return new self(['--requirepass', self::PASSWORD]);
    }

    /** The default user has another password. `ann` may use only keys that start with `tally:`, and nothing dangerous. */
    public static function withUser(): self
    {
        $ann = ['ann', 'on', '>' . self::PASSWORD, '~tally:*', '+@all', '-@dangerous'];
        return new self(['--requirepass', 'another', '--user', ...$ann]);
    }

    /** With $clients, it takes only clients that have a certificate from that authority. */
    public static function withTls(string $certificate, string $key, ?Authority $clients = null): self
    {
        $port = Machine::port();
        $server = new self([
            ...['--tls-port', "$port", '--tls-cert-file', $certificate, '--tls-key-file', $key],
            ...($clients === null ? ['--tls-auth-clients', 'no'] : ['--tls-ca-cert-file', $clients->certificate])
        ]);
        $server->tlsPort = $port;
        return $server;
    }

    private function program(): string
    {
        if ($this->isRedis) {
            return 'redis-server';
        }
        $valkey = getenv('TALLY_VALKEY') ?: self::VALKEY;
        return is_file($valkey) ? $valkey : throw new \RuntimeException('Valkey is missing; run scripts/test');
    }

    /** Starts it again, empty, after `kill`. */
    public function start(): void
    {
        $this->process = new Process([
            $this->program(),
            ...['--bind', '127.0.0.1', '--port', "$this->port"],
            ...['--unixsocket', $this->socket, '--unixsocketperm', '777'],
            ...['--dir', $this->folder, '--save', ''],
            ...$this->options
        ]);
        Machine::waitFor('Valkey', function () {
            if (!$this->process->isRunning()) {
                throw new \RuntimeException("Valkey ended: {$this->process->output()} {$this->process->errors()}");
            }
            return @stream_socket_client("unix://$this->socket");
        });
    }

    public function kill(): void
    {
        $this->process->signal(SIGKILL)->wait();
    }

    public function restart(): void
    {
        $this->kill();
        $this->start();
    }

    /** For `tally.cluster_store`. It has no password. */
    public function url(): string
    {
        return "redis://127.0.0.1:$this->port";
    }

    /** A new connection, as the default user. */
    public function client(): \Redis
    {
        $client = new \Redis();
        $client->connect($this->socket);
        $at = array_search('--requirepass', $this->options, true);
        if ($at !== false) {
            $client->auth($this->options[$at + 1]);
        }
        return $client;
    }

    /** @return list<string> Those of one database, in order. */
    public function keys(int $database = 0): array
    {
        $client = $this->client();
        $client->select($database);
        $keys = $client->keys('*');
        sort($keys);
        return $keys;
    }

    /** One of the server's own figures, such as total_net_input_bytes. */
    public function count(string $name): int
    {
        return (int) $this->client()->info()[$name];
    }
}
