<?php

namespace Tests\Support;

/** An empty Redis, on loopback and on a socket that every user may open. It ends with its test. */
final class RedisServer
{
    /** What a site loads to speak to it. */
    public const EXTENSIONS = ['igbinary', 'redis'];

    public readonly string $socket;
    public readonly int $port;
    public readonly Process $process;

    public function __construct()
    {
        $this->socket = Machine::folder('redis') . '/socket';
        $this->port = Machine::port();
        $listen = ['--bind', '127.0.0.1', '--port', (string) $this->port];
        $listen = [...$listen, '--unixsocket', $this->socket, '--unixsocketperm', '777'];
        $this->process = new Process(['redis-server', ...$listen, '--save', '']);
        Machine::waitFor('Redis', fn() => @stream_socket_client("unix://$this->socket"));
    }
}
