<?php

namespace Tests\Support;

/**
 * Numbers in shared memory, by which processes that will be killed tell a test how far they got.
 *
 * A file would do, but the processes would then spend their time in the kernel, and seldom die inside Tally.
 * Each process has a seat with its own set of the named numbers. It needs the `shmop` extension.
 */
final class Scoreboard
{
    private const WORD = 8;

    private \Shmop $memory;
    /** @var array<string, int> */
    private array $positions;

    private function __construct(private int $key, private array $names, string $mode, int $bytes = 0)
    {
        $this->memory = shmop_open($key, $mode, 0600, $bytes);
        $this->positions = array_flip($names);
    }

    /** @param list<string> $names */
    public static function create(int $seats, array $names): self
    {
        $board = new self(random_int(1, 1 << 30), $names, 'n', $seats * count($names) * self::WORD);
        register_shutdown_function(shmop_delete(...), $board->memory);
        return $board;
    }

    /** What another process needs to `open` this board. */
    public function address(): array
    {
        return ['key' => $this->key, 'names' => $this->names];
    }

    public static function open(array $address): self
    {
        return new self($address['key'], $address['names'], 'w');
    }

    public function get(int $seat, string $name): int
    {
        return unpack('P', shmop_read($this->memory, $this->offset($seat, $name), self::WORD))[1];
    }

    public function set(int $seat, string $name, int $value): void
    {
        shmop_write($this->memory, pack('P', $value), $this->offset($seat, $name));
    }

    public function add(int $seat, string $name, int $change): void
    {
        $this->set($seat, $name, $this->get($seat, $name) + $change);
    }

    public function clear(int $seat): void
    {
        foreach ($this->names as $name) {
            $this->set($seat, $name, 0);
        }
    }

    private function offset(int $seat, string $name): int
    {
        return self::WORD * ( ( $seat * count($this->names) ) + $this->positions[$name] );
    }
}
