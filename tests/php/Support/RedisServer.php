<?php

namespace Tests\Support;

/** An empty Redis, on a socket that every user may open. It ends with its test. */
final class RedisServer
{
    /** What a site loads to speak to it. */
    public const EXTENSIONS = ['igbinary', 'redis'];

    public readonly string $socket;
    public readonly Process $process;

    public function __construct()
    {
        $this->socket = Machine::folder('redis') . '/socket';
        $listen = ['--port', '0', '--unixsocket', $this->socket, '--unixsocketperm', '777'];
        $this->process = new Process(['redis-server', ...$listen, '--save', '']);
        Machine::waitFor('Redis', fn() => @stream_socket_client("unix://$this->socket"));
    }
}
