<?php

declare(strict_types=1);

namespace Tally\Fake;

use Tally\Limit;
use Tally\Verdict;

/**
 * One key of a named limit: its log, its last ban and its last reservation. Times are in milliseconds.
 *
 * @internal
 */
final class NamedKey
{
    private readonly Log $log;
    private int $heldUntil = 0;
    private int $banEndsAt = 0;
    private int $bansInARow = 0;

    public function __construct()
    {
        $this->log = new Log();
    }

    public function decide(Limit $limit, int $cost, bool $isPeek, int $now): Verdict
    {
        if ($now < $this->heldUntil) {
            $seconds = Clock::secondsRoundedUp($this->firstTurn($limit, $cost, $now) - $now);
            return Verdict::make(false, $limit->limit, 0, retryAfter: $seconds, resetAfter: $seconds);
        }
        $lengths = array_values($limit->ban);
        if ($lengths !== [] && $now < $this->banEndsAt) {
            $byItsUse = $this->log->decide($limit->limit, $limit->period, $cost, isPeek: true, now: $now);
            return self::refusal($byItsUse, Clock::secondsRoundedUp($this->banEndsAt - $now));
        }
        $verdict = $this->log->decide($limit->limit, $limit->period, $cost, $isPeek, $now);
        if ($verdict->allowed || $lengths === []) {
            return $verdict;
        }
        $areBansForgotten = $now >= $this->banEndsAt + max($lengths) * 1000;
        $earlierBans = $areBansForgotten ? 0 : $this->bansInARow;
        $length = $lengths[min($earlierBans, count($lengths) - 1)];
        if (!$isPeek) {
            $this->banEndsAt = $now + $length * 1000;
            $this->bansInARow = $earlierBans + 1;
        }
        return self::refusal($verdict, $length);
    }

    public function reserve(Limit $limit, int $cost, float $maxWait, int $now): ?int
    {
        $turn = $this->firstTurn($limit, $cost, $now);
        if ($turn - $now > $maxWait * 1000) {
            return null;
        }
        $this->log->decide($limit->limit, $limit->period, $cost, isPeek: false, now: $turn);
        if ($turn > $now) {
            $this->heldUntil = $turn;
        }
        return $turn;
    }

    public function refund(int $cost, int $now): void
    {
        if ($now >= $this->heldUntil) {
            $this->log->refund($cost);
        }
    }

    private function firstTurn(Limit $limit, int $cost, int $now): int
    {
        $earliest = max($now, $this->heldUntil);
        return $earliest + $this->log->wait($limit->limit, $limit->period, $cost, $earliest);
    }

    /** The attempt passes only once the ban is over and the limit has room for it. */
    private static function refusal(Verdict $byItsUse, int $banSeconds): Verdict
    {
        $seconds = max($banSeconds, $byItsUse->retryAfter);
        return Verdict::make(false, $byItsUse->limit, 0, retryAfter: $seconds, resetAfter: $seconds);
    }
}
