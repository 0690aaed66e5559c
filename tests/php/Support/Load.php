<?php

namespace Tests\Support;

/** wrk, asking for one page again and again. */
final class Load
{
    private readonly Process $wrk;

    public function __construct(string $url, int $connections, private readonly int $seconds)
    {
        $this->wrk = new Process(['wrk', '-t1', "-c$connections", "-d{$seconds}s", '--timeout', '30s', $url]);
    }

    public function isRunning(): bool
    {
        return $this->wrk->isRunning();
    }

    /** Ends it before its time. */
    public function stop(): self
    {
        $this->wrk->signal(SIGINT);
        return $this;
    }

    /**
     * Waits for its end.
     *
     * @return array{requests: int, rate: float, failed: int} A request has failed if its status is 400 or more.
     */
    public function result(): array
    {
        $this->wrk->wait($this->seconds + 60);
        $report = $this->wrk->output();
        if (!preg_match('/(?<requests>\d+) requests in.*Requests.sec:\s+(?<rate>[\d.]+)/s', $report, $found)) {
            throw new \RuntimeException("wrk failed: $report {$this->wrk->errors()}");
        }
        preg_match('/Non-2xx or 3xx responses: (?<count>\d+)/', $report, $failed);
        return [
            'requests' => (int) $found['requests'],
            'rate' => (float) $found['rate'],
            'failed' => (int) ($failed['count'] ?? 0)
        ];
    }
}
