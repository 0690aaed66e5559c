<?php

declare(strict_types=1);

namespace Tally\Symfony;

use DateTimeImmutable;
use Symfony\Component\RateLimiter\Exception\MaxWaitDurationExceededException;
use Symfony\Component\RateLimiter\LimiterInterface;
use Symfony\Component\RateLimiter\RateLimit;
use Symfony\Component\RateLimiter\Reservation;
use Tally\Limit;
use Tally\Verdict;

/**
 * One key of a Tally\Limit, as a Symfony limiter. It needs no storage and no lock.
 */
final class Limiter implements LimiterInterface
{
    private readonly string $ownKey;
    /** As Tally has it. */
    private readonly string $key;
    /** Null without the extension. */
    private readonly ?Limit $tallys;

    /**
     * @param int $period Seconds.
     * @param string $name The limit's, as `tally limits` shows it.
     * @param ?Fallback $fallback The bundle's business.
     */
    public function __construct(
        string $key,
        private readonly int $limit,
        private readonly int $period,
        private readonly ?bool $cluster = null,
        private readonly string $name = 'symfony',
        private ?Fallback $fallback = null,
    ) {
        $this->tallys = class_exists(Limit::class) ? new Limit($name, $limit, $period, cluster: $cluster) : null;
        $this->fallback ??= Fallback::ofApplication();
        $this->key = $cluster === true ? $key : $key . (string) $this->fallback?->keySuffix();
        $this->ownKey = $key;
    }

    public function reserve(int $tokens = 1, ?float $maxTime = null): Reservation
    {
        // Two limiters would each book a time of their own.
        if ($this->needsSymfonys() || $this->tallys === null) {
            return $this->symfonys()->reserve($tokens, $maxTime);
        }
        $now = microtime(true);
        $answer = $this->consume($tokens);
        if ($answer->isAccepted()) {
            return new Reservation($now, $answer);
        }
        $millis = $this->tallys?->reserve($this->key, $tokens, $maxTime);
        if ($millis === null) {
            $message = $maxTime === null
                ? "The tokens cannot be reserved, since Tally's store is full or unusable."
                : "The tokens cannot be reserved within $maxTime seconds.";
            throw new MaxWaitDurationExceededException($message, $answer);
        }
        $time = $millis / 1000;
        $retryAt = new DateTimeImmutable(sprintf('@%.3F', $time));
        return new Reservation($time, new RateLimit(0, $retryAt, false, $this->limit));
    }

    /**
     * As with Symfony's own limiters, asking for 0 tokens is always accepted and uses none, a negative number gives
     * tokens back, and whoever takes the last token is told when the next one comes.
     */
    public function consume(int $tokens = 1): RateLimit
    {
        if ($tokens > $this->limit) {
            throw new \InvalidArgumentException("Cannot consume $tokens tokens of a limit of $this->limit.");
        }
        if ($tokens < 0) {
            $this->tallys?->refund($this->key, -max($tokens, -PHP_INT_MAX));
        }
        $verdict = $this->tallys?->attempt($this->key, max($tokens, 0));
        $hasTakenOver = $verdict?->degraded !== false && $this->fallback?->hasTakenOver() === true;
        if ($hasTakenOver || $verdict === null) {
            return $this->symfonys()->consume($tokens);
        }
        $answer = $this->answer($verdict, $tokens);
        if (!$answer->isAccepted() || !$this->countsInSymfonysToo()) {
            return $answer;
        }
        $shared = $this->symfonys()->consume($tokens);
        if (!$shared->isAccepted()) {
            $this->tallys?->refund($this->key, max($tokens, 0));
            return $shared;
        }
        return $shared->getRemainingTokens() < $answer->getRemainingTokens() ? $shared : $answer;
    }

    public function reset(): void
    {
        $this->tallys?->reset($this->key);
        if ($this->needsSymfonys() || $this->tallys === null) {
            $this->symfonys()->reset();
        }
    }

    private function answer(Verdict $verdict, int $tokens): RateLimit
    {
        $isLast = $verdict->allowed && $verdict->remaining === 0;
        $wait = $isLast ? (int) $this->tallys?->peek($this->key)->retryAfter : $verdict->retryAfter;
        // PHP has no text to parse for 'now'.
        $retryAt = new DateTimeImmutable($wait === 0 ? 'now' : "+$wait seconds", new \DateTimeZone('UTC'));
        return new RateLimit($verdict->remaining, $retryAt, $verdict->allowed || $tokens <= 0, $this->limit);
    }

    private function needsSymfonys(): bool
    {
        return $this->fallback?->hasTakenOver() === true || $this->countsInSymfonysToo();
    }

    /** An application that gives `$cluster` has said how widely the limit holds. */
    private function countsInSymfonysToo(): bool
    {
        if ($this->cluster !== null || $this->fallback === null) {
            return false;
        }
        return $this->fallback->isMoreShared()
            || $this->fallback->hasOpenWindow($this->symfonysId(), $this->limit, $this->ownKey);
    }

    /** With the length, no name and key can pass for another pair. */
    private function symfonysId(): string
    {
        return "tally-$this->period-" . strlen($this->name) . "-$this->name";
    }

    private function symfonys(): LimiterInterface
    {
        if ($this->fallback === null) {
            throw new \LogicException(
                "Tally's extension is not loaded. Load it, or in tests its fake.php. With Tally\\Symfony\\TallyBundle,"
                . " Symfony's own limiter would take over.",
            );
        }
        return $this->fallback->factory($this->symfonysId(), $this->limit, $this->period)->create($this->ownKey);
    }
}
