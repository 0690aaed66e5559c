<?php

declare(strict_types=1);

namespace Tally\Laravel;

use Carbon\Carbon;
use Illuminate\Cache\RateLimiter as LaravelsLimiter;
use Illuminate\Contracts\Cache\Repository;
use Tally\Fallback\Reach;

/**
 * An application's counts, as Tally keeps them: a fixed window for each of Laravel's keys.
 *
 * @psalm-type Window = array{count: int, seconds: int, refused: bool, unsure: bool}
 * @internal
 */
final class Windows
{
    /** A worker meets keys without end, and needs to know only those of its present request or job. */
    private const MAX_KNOWN_KEYS = 200;

    /** How many calls have changed a count. */
    public int $writes = 0;
    private readonly Scope $scope;
    /** @var array<array-key, array{string, string}> The limiter's name and the application's value, by Laravel's key. */
    private array $labels = [];
    /** @var array<array-key, string> */
    private array $aliases = [];

    public function __construct(private readonly LaravelsLimiter $own, private readonly Repository $cache)
    {
        $this->scope = new Scope();
    }

    /** @param int|float|numeric-string|null $maxAttempts Laravel compares a count with whatever it is given. */
    public static function limitOf(mixed $maxAttempts): int
    {
        $limit = ceil((float) $maxAttempts);
        return $limit < PHP_INT_MAX ? (int) max(0, $limit) : PHP_INT_MAX;
    }

    public function isInCharge(): bool
    {
        return $this->scope->of($this->cache->getStore()) !== null;
    }

    /** Says what `tally limits` is to list a key as. */
    public function label(string $key, string $name, string $value): void
    {
        unset($this->labels[$key]);
        $this->labels[$key] = [$name, $value];
        if (count($this->labels) > self::MAX_KNOWN_KEYS) {
            unset($this->labels[array_key_first($this->labels)]);
        }
    }

    /** Has calls for one key go to another. */
    public function alias(string $from, string $to): void
    {
        $this->aliases = [$from => $to];
    }

    public function keyFor(mixed $key): string
    {
        return $this->aliases[(string) $key] ?? (string) $key;
    }

    /**
     * Adds to a key's count unless that has reached the limit, in one step.
     *
     * @param int $period 0 if it is not known.
     * @return ?Window Null, with nothing counted, if the key is Laravel's to count.
     */
    public function hit(string $key, int $by, int $period = 0, ?int $limit = null): ?array
    {
        $this->writes += $by === 0 ? 0 : 1;
        $place = $this->scope->of($this->cache->getStore());
        if ($place === null) {
            return null;
        }
        ['name' => $scope, 'cluster' => $cluster] = $place;
        [$name, $value] = $this->labels[$key] ?? ['', $key];
        $cleanKey = $this->clean($key);
        $now = self::timeOfATest();
        $window = tally_window($scope, $cleanKey, $by, $period, $limit, $name, $value, false, $now, $cluster);
        if ($window !== null && $window['unsure']) {
            // Laravel may have counted, before Tally was installed or while it could not.
            $theirs = (int) $this->own->attempts($key);
            if ($theirs !== 0 && $window['count'] === 0) {
                return null;
            }
            if ($theirs !== 0 || ($by !== 0 && !$window['refused'])) {
                $rest = $limit === null ? null : $limit - max(0, $theirs);
                $window = tally_window($scope, $cleanKey, $by, $period, $rest, $name, $value, true, $now, $cluster);
                $window = $window === null ? null : ['count' => $window['count'] + $theirs] + $window;
            }
        }
        if ($window === null) {
            $this->scope->report(Reach::now()->fault ?? 'a key could not be kept; `tally check` says why');
        }
        return $window;
    }

    public function clear(string $key): void
    {
        $this->writes++;
        $place = $this->scope->of($this->cache->getStore());
        if ($place !== null) {
            tally_window_clear($place['name'], $this->clean($key), $place['cluster']);
        }
    }

    public function clearAll(): void
    {
        // A deployment's build clears the cache too, and must not leave a log that only it can write.
        $isUsable = Reach::now()->fault === null;
        $place = $isUsable ? $this->scope->of($this->cache->getStore()) : null;
        if ($place !== null) {
            tally_admin('limits_clear_application', [$place['name'], $place['cluster']]);
        }
    }

    /** Laravel cleans a key once or twice, by the method. A third time would change nothing. */
    private function clean(string $key): string
    {
        return ctype_alnum($key) ? $key : $this->own->cleanRateLimiterKey($this->own->cleanRateLimiterKey($key));
    }

    /** What `travel()` has set. Loading Carbon would take longer than all the rest. */
    private static function timeOfATest(): ?int
    {
        $isSet = class_exists(Carbon::class, false) && Carbon::hasTestNow();
        return $isSet ? (int) Carbon::now()->format('Uv') : null;
    }
}
