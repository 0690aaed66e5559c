<?php

declare(strict_types=1);

namespace Tally\Symfony;

use DateTimeImmutable;
use Symfony\Component\RateLimiter\Exception\ReserveNotSupportedException;
use Symfony\Component\RateLimiter\LimiterInterface;
use Symfony\Component\RateLimiter\RateLimit;
use Symfony\Component\RateLimiter\Reservation;

/**
 * Tally's sliding log as a Symfony limiter. It needs no storage and no lock.
 */
final class Limiter implements LimiterInterface
{
    /** @param int $period Seconds. */
    public function __construct(
        private readonly string $key,
        private readonly int $limit,
        private readonly int $period,
        private readonly ?bool $cluster = null,
    ) {
    }

    /** A log holds only what has happened, so nothing can be booked ahead. */
    public function reserve(int $tokens = 1, ?float $maxTime = null): Reservation
    {
        throw new ReserveNotSupportedException(self::class);
    }

    /**
     * As with Symfony's own limiters, asking for 0 tokens is always accepted and uses none, and whoever takes the
     * last token is told when the next one comes.
     */
    public function consume(int $tokens = 1): RateLimit
    {
        if ($tokens > $this->limit) {
            throw new \InvalidArgumentException("Cannot consume $tokens tokens of a limit of $this->limit.");
        }
        $verdict = tally_limit($this->key, $this->limit, $this->period, $tokens, $this->cluster);
        $wait = $verdict->retryAfter;
        if ($verdict->allowed && $verdict->remaining === 0) {
            // A cost of 0 uses nothing, and is answered as a cost of 1 would be.
            $wait = tally_limit($this->key, $this->limit, $this->period, 0, $this->cluster)->retryAfter;
        }
        $retryAt = new DateTimeImmutable("+$wait seconds", new \DateTimeZone('UTC'));
        $isAccepted = $verdict->allowed || $tokens === 0;
        return new RateLimit($verdict->remaining, $retryAt, $isAccepted, $this->limit);
    }

    public function reset(): void
    {
        tally_limit_reset($this->key, $this->cluster);
    }
}
