<?php

namespace Tests\Support;

/** A child process. Whatever is still running when its test ends is stopped. */
final class Process
{
    private static array $running = [];
    private $handle;
    private string $files;
    private ?int $code = null;
    public int $pid;

    public function __construct(
        private array $command,
        array $environment = [],
        private bool $isShared = false,
        ?string $cwd = null
    ) {
        static $folder, $count = 0;
        $this->files = ( $folder ??= Machine::folder('output') ) . '/' . ++$count;
        $streams = [['file', '/dev/null', 'r'], ['file', "$this->files.out", 'w'], ['file', "$this->files.err", 'w']];
        $this->handle = proc_open($command, $streams, $pipes, $cwd, $environment + getenv());
        self::$running[spl_object_id($this)] = $this;
        $this->isRunning();
    }

    /** Runs a command that must succeed, and returns its output. */
    public static function run(
        array $command,
        array $environment = [],
        float $seconds = 120,
        ?string $cwd = null
    ): string {
        $process = new self($command, $environment, cwd: $cwd);
        if ($process->wait($seconds) !== 0) {
            throw new \RuntimeException(implode(' ', $command) . " failed: {$process->errors()} {$process->output()}");
        }
        return $process->output();
    }

    public static function stopAll(bool $sharedToo = true): void
    {
        foreach (array_reverse(self::$running) as $process) {
            ( $sharedToo || !$process->isShared ) && $process->stop();
        }
    }

    public function isRunning(): bool
    {
        if ($this->code === null) {
            $status = proc_get_status($this->handle);
            $this->pid = $status['pid'];
            if (!$status['running']) {
                $this->code = $status['signaled'] ? -$status['termsig'] : $status['exitcode'];
                unset(self::$running[spl_object_id($this)]);
            }
        }
        return $this->code === null;
    }

    /** The exit code, or minus the signal. This is the watchdog: a process that hangs fails its test. */
    public function wait(float $seconds = 120): int
    {
        for ($end = microtime(true) + $seconds; $this->isRunning(); usleep(1000)) {
            if (microtime(true) > $end) {
                $this->signal(SIGKILL);
                throw new \RuntimeException(implode(' ', $this->command) . " hung: {$this->errors()}");
            }
        }
        return $this->code;
    }

    public function signal(int $signal): self
    {
        $this->isRunning() && posix_kill($this->pid, $signal);
        return $this;
    }

    public function stop(): void
    {
        $this->signal(SIGCONT)->signal(SIGTERM);
        for ($tries = 0; $tries < 1000 && $this->isRunning(); $tries++) {
            usleep(2000);
        }
        $this->signal(SIGKILL)->wait();
    }

    public function waitUntilStopped(): self
    {
        Machine::waitFor('a stop', fn() => str_contains(file_get_contents("/proc/$this->pid/stat"), ') T '));
        return $this;
    }

    public function output(): string
    {
        return file_get_contents("$this->files.out");
    }

    public function errors(): string
    {
        return file_get_contents("$this->files.err");
    }

    /** What the closure of `Site::start` returned. */
    public function result(float $seconds = 120)
    {
        $code = $this->wait($seconds);
        $parts = explode("\0result\0", $this->output(), 2);
        if ($code !== 0 || count($parts) < 2) {
            throw new \RuntimeException("the script ended with $code: {$this->output()} {$this->errors()}");
        }
        return unserialize($parts[1]);
    }

    public function json()
    {
        return json_decode($this->output(), true, flags: JSON_THROW_ON_ERROR);
    }
}
