<?php

declare(strict_types=1);

namespace Tally\Symfony;

use Psr\Container\ContainerInterface;
use Psr\Log\LoggerInterface;
use Symfony\Component\Lock\LockFactory;
use Symfony\Component\RateLimiter\RateLimiterFactory;
use Symfony\Component\RateLimiter\Storage\StorageInterface;
use Tally\Fallback\Notice;
use Tally\Fallback\Reach;

/**
 * Symfony's own limiters, on the storage that they would have had without Tally, and when they are needed.
 *
 * @internal
 */
final class Fallback
{
    private static ?ContainerInterface $container = null;

    private ?bool $isLocal = null;

    /**
     * @param \Closure(): StorageInterface $storage
     * @param ?list<string> $folders Those that hold the storage; none if it is in memory. Null if it may be anywhere.
     * @param ?\Closure(): LockFactory $locks
     * @param \Closure(): LoggerInterface $logger
     * @param string $policy By default a fixed window, which on one host allows all that Tally's sliding one does.
     */
    public function __construct(
        private readonly \Closure $storage,
        private readonly ?array $folders,
        private readonly ?\Closure $locks,
        private readonly \Closure $logger,
        private readonly string $cacheFolder,
        private readonly string $policy,
        private readonly Application $application,
    ) {
    }

    public static function useContainer(?ContainerInterface $container): void
    {
        self::$container = $container;
    }

    /** For a limiter that is made with `new`. Null unless a kernel with the bundle has booted. */
    public static function ofApplication(): ?self
    {
        /** @var ?self */
        return self::$container?->has(self::class) === true ? self::$container->get(self::class) : null;
    }

    /** Whether Tally cannot limit now. The log is told once. */
    public function hasTakenOver(): bool
    {
        $fault = self::isFaked() ? null : Reach::now()->fault;
        if ($fault !== null && Notice::isDue($this->cacheFolder)) {
            // In production, Symfony's log keeps nothing less than an error.
            ($this->logger)()->error("Symfony's own rate limiters have taken over from Tally's: {fault}", [
                'fault' => $fault,
            ]);
        }
        return $fault !== null;
    }

    /** Whether someone may share the storage who does not share Tally's limits. */
    public function isMoreShared(): bool
    {
        return !self::isFaked() && !$this->isWithin(Reach::now());
    }

    /** Whether Tally's limits are shared in the storage's place, where Symfony's may have begun windows before. */
    public function isReplaced(): bool
    {
        return Reach::now()->isCluster;
    }

    /** Whether Symfony's limiter has yet to finish a window of this key. */
    public function hasOpenWindow(string $id, int $limit, string $key): bool
    {
        return $this->isReplaced() && (new OpenWindows(($this->storage)(), $limit))->has("$id-$key");
    }

    /** Ends the application's keys. */
    public function keySuffix(): string
    {
        return $this->application->keySuffix();
    }

    public function factory(string $id, int $limit, int $period, bool $beginsWindows = true): RateLimiterFactory
    {
        $config = ['id' => $id, 'policy' => $this->policy, 'limit' => $limit, 'interval' => "$period seconds"];
        $locks = $this->locks === null ? null : ($this->locks)();
        $storage = ($this->storage)();
        return new RateLimiterFactory($config, $beginsWindows ? $storage : new OpenWindows($storage, $limit), $locks);
    }

    /** A test that has loaded the fake expects Tally\Testing::reset() to clear its limits. */
    private static function isFaked(): bool
    {
        return PHP_SAPI === 'cli' && !extension_loaded('tally') && function_exists('tally_limit');
    }

    private function isWithin(Reach $reach): bool
    {
        if ($reach->fault !== null || $reach->coversAllHosts) {
            return $reach->fault === null;
        }
        $folders = $this->folders;
        return $this->isLocal ??= $folders !== null && array_filter($folders, $reach->covers(...)) === $folders;
    }
}
