<?php

namespace Tests\Support\Limits;

use Tests\Support\Machine;
use Tests\Support\Process;
use Tests\Support\Site;

/** A process that makes random calls until it is killed. It writes half a line before each, and the rest after. */
final class Worker
{
    public readonly Process $process;
    private readonly string $journal;
    private int $bytesRead = 0;

    /**
     * @param list<Rule> $rules
     * @param bool $ticks Whether it calls `tally_tick`, and so shares the host's connections as a web worker does.
     */
    public function __construct(Site $site, public readonly int $host, array $rules, public readonly bool $ticks)
    {
        $this->journal = Machine::folder('journal') . '/calls';
        touch($this->journal);
        $this->process = $site->start(self::work(array_map(get_object_vars(...), $rules), $this->journal, $ticks));
    }

    private static function work(array $rules, string $path, bool $ticks): \Closure
    {
        $seed = mt_rand();
        return static function () use ($rules, $path, $ticks, $seed) {
            mt_srand($seed);
            $journal = fopen($path, 'a');
            $call = function (array $rule, string $method, string $key, int $cost) {
                if ($rule['name'] === null) {
                    return tally_limit($key, $rule['size'], $rule['period'], $method === 'peek' ? 0 : $cost);
                }
                $limit = new \Tally\Limit($rule['name'], $rule['size'], $rule['period'], $rule['ban']);
                return $limit->$method($key, $cost);
            };
            while (true) {
                if ($ticks) {
                    tally_tick();
                }
                $number = array_rand($rules);
                $rule = $rules[$number];
                $key = "k$number." . mt_rand(1, $rule['keys']);
                for ($left = mt_rand(1, $rule['burst']); $left > 0; $left--) {
                    $method = match (mt_rand(1, 30)) {
                        1, 2, 3 => 'peek',
                        4 => $rule['hasRefunds'] ? 'refund' : 'attempt',
                        default => 'attempt'
                    };
                    $cost = mt_rand(...$rule['costs']);
                    fprintf($journal, '%d %s %s %d %.6f', $number, $key, $method, $cost, microtime(true));
                    $verdict = $call($rule, $method, $key, $cost);
                    $answer = [$verdict?->allowed, $verdict?->degraded, $verdict?->retryAfter];
                    fprintf($journal, " %.6f %d %d %d\n", microtime(true), ...$answer);
                }
                usleep(mt_rand(0, 8000));
            }
        };
    }

    /** @return list<Call> Those since it was last asked. Once it has ended, also the one that was cut short. */
    public function newCalls(): array
    {
        $isRunning = $this->process->isRunning();
        $lines = explode("\n", file_get_contents($this->journal, offset: $this->bytesRead));
        $this->bytesRead += strlen(implode("\n", $lines));
        if ($isRunning) {
            $this->bytesRead -= strlen(array_pop($lines));
        }
        return array_map(fn($line) => new Call($this->host, $line), array_values(array_filter($lines)));
    }
}
