<?php

declare(strict_types=1);

namespace Tally\Symfony;

use Symfony\Component\RateLimiter\LimiterStateInterface;
use Symfony\Component\RateLimiter\Policy\SlidingWindow;
use Symfony\Component\RateLimiter\Policy\Window;
use Symfony\Component\RateLimiter\Storage\StorageInterface;

/**
 * A storage on which Symfony's limiter finishes the windows that it has begun, and begins no more.
 *
 * It will have begun them before Tally's limits were shared, or while they could not be.
 *
 * @internal
 */
final class OpenWindows implements StorageInterface
{
    /** The window that was last fetched, if it is open. A limiter saves only what it has just fetched. */
    private ?string $openId = null;

    public function __construct(private readonly StorageInterface $storage, private readonly int $limit)
    {
    }

    public function has(string $id): bool
    {
        $this->fetch($id);
        return $this->openId !== null;
    }

    public function fetch(string $limiterStateId): ?LimiterStateInterface
    {
        $state = $this->storage->fetch($limiterStateId);
        $isOpen = match (true) {
            $state instanceof Window => (int) $state->getAvailableTokens(microtime(true)) < $this->limit,
            $state instanceof SlidingWindow => !$state->isExpired(),
            default => false,
        };
        $this->openId = $isOpen ? $limiterStateId : null;
        return $state;
    }

    public function save(LimiterStateInterface $limiterState): void
    {
        if ($limiterState->getId() === $this->openId) {
            $this->storage->save($limiterState);
        }
    }

    public function delete(string $limiterStateId): void
    {
        $this->storage->delete($limiterStateId);
    }
}
