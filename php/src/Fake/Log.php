<?php

declare(strict_types=1);

namespace Tally\Fake;

use Tally\Verdict;

/**
 * One key's sliding log. Times are in milliseconds, and periods in seconds.
 *
 * @internal
 */
final class Log
{
    /** @var list<array{time: int, cost: int}> Oldest first. */
    private array $admissions = [];

    /** @param int $cost At least 1. It may be over the limit. */
    public function decide(int $limit, int $period, int $cost, bool $isPeek, int $now): Verdict
    {
        $horizon = $now - $period * 1000;
        $used = $this->usedSince($horizon);
        $isAllowed = $used <= $limit - $cost;
        if ($isAllowed && !$isPeek) {
            $this->admissions[] = ['time' => $now, 'cost' => $cost];
            $used += $cost;
        }
        $retryAfter = $isAllowed ? 0 : Clock::secondsRoundedUp($this->wait($limit, $period, $cost, $now));
        $resetAfter = Clock::secondsRoundedUp($this->timeUntil($used, min($used, $limit) - 1, $horizon) ?? 0);
        return Verdict::make($isAllowed, $limit, max(0, $limit - $used), $retryAfter, $resetAfter);
    }

    /** Until an attempt passes. If it never does, the period. */
    public function wait(int $limit, int $period, int $cost, int $now): int
    {
        $horizon = $now - $period * 1000;
        $used = $this->usedSince($horizon);
        if ($used <= $limit - $cost) {
            return 0;
        }
        return $this->timeUntil($used, $limit - $cost, $horizon) ?? $period * 1000;
    }

    public function refund(int $cost): void
    {
        while ($cost > 0 && ($latest = array_pop($this->admissions)) !== null) {
            if ($latest['cost'] > $cost) {
                $this->admissions[] = ['time' => $latest['time'], 'cost' => $latest['cost'] - $cost];
            }
            $cost -= $latest['cost'];
        }
    }

    /** Also drops what has expired. */
    private function usedSince(int $horizon): int
    {
        while (($this->admissions[0]['time'] ?? PHP_INT_MAX) <= $horizon) {
            array_shift($this->admissions);
        }
        return array_sum(array_column($this->admissions, 'cost'));
    }

    /** Until `$used` has fallen to `$most`. Null if it never does. */
    private function timeUntil(int $used, int $most, int $horizon): ?int
    {
        foreach ($this->admissions as $admission) {
            $used -= $admission['cost'];
            if ($used <= $most) {
                return $admission['time'] - $horizon;
            }
        }
        return null;
    }
}
