<?php

namespace Tests\Support\Limits;

use Tests\Support\Site;

/** The model's workers on several hosts, and all the calls that they have made. */
final class Workers
{
    /** How many have died at a crash point. */
    public int $crashes = 0;
    /** @var list<Worker> */
    private array $workers = [];
    /** @var list<Call> */
    private array $calls = [];

    /**
     * @param list<Site> $hosts
     * @param list<Rule> $rules
     * @param int $ticking How many on each host call `tally_tick`.
     * @param int $plain How many on each host do not.
     */
    public function __construct(private array $hosts, private array $rules, int $ticking, int $plain = 0)
    {
        foreach ($hosts as $number => $host) {
            for ($n = 0; $n < $ticking + $plain; $n++) {
                $this->workers[] = new Worker($host->onTheTestBuild(), $number, $rules, ticks: $n < $ticking);
            }
        }
    }

    /** Kills one, and replaces it and any that have died. Some of the new ones will die at the crash point. */
    public function killOne(string $crashPoint): void
    {
        $victim = array_rand($this->workers);
        foreach ($this->workers as $seat => $worker) {
            $hasCrashed = !$worker->process->isRunning();
            if ($hasCrashed || $seat === $victim) {
                $this->crashes += (int) $hasCrashed;
                $this->end($worker);
                $this->workers[$seat] = $this->successorOf($worker, $crashPoint);
            }
        }
    }

    private function successorOf(Worker $worker, string $crashPoint): Worker
    {
        $plan = mt_rand(1, 3) === 1 ? "$crashPoint:" . mt_rand(1, 20) : 'nowhere';
        $site = $this->hosts[$worker->host]->crashingAt($plan);
        return new Worker($site, $worker->host, $this->rules, $worker->ticks);
    }

    private function end(Worker $worker): void
    {
        $code = $worker->process->signal(SIGKILL)->wait();
        if ($code !== -SIGKILL) {
            throw new \RuntimeException("a worker ended with $code: {$worker->process->errors()}");
        }
        array_push($this->calls, ...$worker->newCalls());
    }

    /** Kills them all, and fails if one had ended by itself. */
    public function stop(): History
    {
        array_map($this->end(...), $this->workers);
        return $this->history();
    }

    /** So far. Only that of `stop` is sure to have every refund. */
    public function history(): History
    {
        foreach ($this->workers as $worker) {
            array_push($this->calls, ...$worker->newCalls());
        }
        return new History($this->rules, $this->calls);
    }
}
