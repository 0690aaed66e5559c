<?php

declare(strict_types=1);

namespace Tally\Laravel;

use Illuminate\Cache\RateLimiter as LaravelsLimiter;
use Illuminate\Cache\RateLimiting\Limit;
use Illuminate\Support\Collection;

/**
 * Laravel's RateLimiter, with its counts in Tally. Whatever Tally cannot count, Laravel's own does.
 *
 * A test may mock the facade, so the class is not final and its methods may return anything.
 *
 * @internal
 */
class RateLimiter extends LaravelsLimiter
{
    /** Laravel adds these to a key that two limits have. */
    private const FIGURES = '/:?attempts:\d+:decay:\d+$/';

    private ?Windows $windows = null;

    public function __construct(private readonly LaravelsLimiter $own)
    {
        parent::__construct($own->cache);
        $this->limiters = &$own->limiters;
    }

    /** It is made late, since most applications define limiters on every request and use them on few. */
    public function windows(): Windows
    {
        return $this->windows ??= new Windows($this->own, $this->cache);
    }

    /**
     * Laravel hashes the keys that a named limiter gives it, so this is where the application's own are seen.
     *
     * @param string|\UnitEnum $name
     * @return ?\Closure
     * @mago-expect analysis:incompatible-return-type Laravel 8 does not say that it may be null.
     */
    public function limiter(mixed $name): mixed
    {
        /**
         * @var ?\Closure $limiter
         * @mago-expect analysis:possibly-invalid-argument Later versions take an enum, though not from a route.
         */
        $limiter = parent::limiter($name);
        // A partial mock was never constructed.
        if ($limiter === null || !is_string($name) || !isset($this->own)) {
            return $limiter;
        }
        return function (mixed ...$arguments) use ($limiter, $name): mixed {
            /** @var object|array<object>|null $limits */
            $limits = $limiter(...$arguments);
            /** @var iterable<?object> $list */
            $list = is_array($limits) || $limits instanceof Collection ? $limits : [$limits];
            foreach ($list as $limit) {
                if ($limit instanceof Limit) {
                    $this->label($name, (string) $limit->key);
                }
            }
            return $limits;
        };
    }

    /** @param int $maxAttempts */
    public function tooManyAttempts(mixed $key, mixed $maxAttempts): mixed
    {
        $key = $this->windows()->keyFor($key);
        $window = $this->windows()->hit($key, by: 0, limit: Windows::limitOf($maxAttempts));
        if ($window === null) {
            return $this->own->tooManyAttempts($key, $maxAttempts);
        }
        return $window['refused'] && $window['count'] !== 0;
    }

    /** @param int $decaySeconds */
    public function hit(mixed $key, mixed $decaySeconds = 60): mixed
    {
        $key = $this->windows()->keyFor($key);
        return $this->add($key, $decaySeconds, 1) ?? $this->own->hit($key, $decaySeconds);
    }

    /**
     * @param int $decaySeconds
     * @param int $amount
     * @mago-expect analysis:non-existent-method Laravel has it from 10.
     */
    public function increment(mixed $key, mixed $decaySeconds = 60, mixed $amount = 1): mixed
    {
        $key = $this->windows()->keyFor($key);
        $count = $this->add($key, $decaySeconds, (int) ceil((float) $amount));
        return $count ?? $this->own->increment($key, $decaySeconds, $amount);
    }

    public function attempts(mixed $key): mixed
    {
        $key = $this->windows()->keyFor($key);
        return $this->windows()->hit($key, by: 0)['count'] ?? $this->own->attempts($key);
    }

    public function availableIn(mixed $key): mixed
    {
        $key = $this->windows()->keyFor($key);
        return $this->windows()->hit($key, by: 0)['seconds'] ?? $this->own->availableIn($key);
    }

    public function resetAttempts(mixed $key): mixed
    {
        $key = $this->windows()->keyFor($key);
        $count = $this->windows()->hit($key, by: 0)['count'] ?? 0;
        $this->windows()->clear($key);
        return $this->own->resetAttempts($key) === true || $count !== 0;
    }

    public function clear(mixed $key): void
    {
        $key = $this->windows()->keyFor($key);
        $this->windows()->clear($key);
        $this->own->clear($key);
    }

    /** @param \DateInterval|\DateTimeInterface|int|null $decaySeconds */
    private function add(string $key, mixed $decaySeconds, int $amount): ?int
    {
        // As in the cache, null is for ever.
        $period = $decaySeconds === null ? PHP_INT_MAX : $this->secondsUntil($decaySeconds);
        return $this->windows()->hit($key, $amount, $period)['count'] ?? null;
    }

    private function label(string $name, string $key): void
    {
        $value = str_contains($key, ':decay:') ? (string) preg_replace(self::FIGURES, '', $key) : $key;
        $this->windows()->label(md5($name . $key), "throttle:$name", $value);
        $this->windows()->label("$name:$key", "throttle:$name", $value);
    }
}
