<?php

namespace App;

use Illuminate\Cache\RateLimiting\Limit;
use Illuminate\Support\Carbon;
use Illuminate\Support\Facades\RateLimiter;
use Illuminate\Support\Facades\Route;
use Random\Engine\Mt19937;
use Random\Randomizer;

/**
 * Random requests and calls of the facade, on a clock that jumps. It keeps clear of the differences that the manual
 * lists, each of which is named where it does so.
 */
final class RandomCalls
{
    private const ADDRESSES = ['203.0.113.1', '203.0.113.2'];
    private const USERS = [null, null, '7'];

    private Randomizer $random;
    private array $paths = [];
    private array $keys = ['own', 'José|203.0.113.1', 'Jose|203.0.113.1', 7, ''];

    public function __construct(int $seed)
    {
        $this->random = new Randomizer(new Mt19937($seed));
        Carbon::setTestNow(Carbon::createFromTimestamp(1_900_000_000));
        $this->defineRoutes();
    }

    /** Each call, with its answer. */
    public function make(int $count): array
    {
        $calls = [];
        while (count($calls) < $count) {
            $calls[] = match ($this->pick(['request', 'request', 'request', 'facade', 'facade', 'wait'])) {
                'request' => $this->request(),
                'facade' => $this->facade(),
                'wait' => $this->wait(),
            };
        }
        return $calls;
    }

    private function pick(array $choices): mixed
    {
        return $choices[$this->random->getInt(0, count($choices) - 1)];
    }

    /** Never 0, which Tally takes at its word. */
    private function maximum(): int
    {
        return $this->random->getInt(1, 6);
    }

    private function defineRoutes(): void
    {
        foreach (['', '', 'a'] as $prefix) {
            $this->route("{$this->maximum()}|{$this->maximum()},{$this->pick([0.5, 1, 2])},$prefix");
            $this->keys[] = $prefix . sha1('|' . self::ADDRESSES[0]);
            $this->keys[] = $prefix . sha1('7');
        }
        // Before it had after(), Laravel counted a refused request against a limiter's earlier limits.
        $most = method_exists(Limit::class, 'after') ? 3 : 1;
        foreach (['p', 'q', 'r', 's'] as $name) {
            $makers = array_map($this->limitMaker(...), range(1, $this->random->getInt(1, $most)));
            // Laravel gives two limits of an array keys of their own, and not those of a collection.
            $wrap = $this->pick([fn($limits) => $limits, $most > 1 ? collect(...) : fn($limits) => $limits]);
            RateLimiter::for($name, fn($request) => $wrap(array_map(fn($make) => $make($request), $makers)));
            $this->route($name);
            $this->keys = [...$this->keys, md5($name), md5($name . self::ADDRESSES[0]), md5("{$name}7")];
        }
        $this->route('p', "{$this->maximum()},1");
    }

    private function limitMaker(): \Closure
    {
        [$maximum, $minutes] = [$this->maximum(), $this->pick([1, 1, 3])];
        $byUser = fn($request) => $request->user()?->id ?? 'guest';
        $by = $this->pick([fn() => '', fn($request) => $request->ip(), $byUser]);
        $option = $this->pick(['none', 'response', method_exists(Limit::class, 'after') ? 'after' : 'none']);
        return function ($request) use ($maximum, $minutes, $by, $option) {
            $limit = Limit::perMinutes($minutes, $maximum)->by($by($request));
            return match ($option) {
                'none' => $limit,
                'response' => $limit->response(fn($request, $headers) => response('Slow down', 420, $headers)),
                'after' => $limit->after(fn($response) => $response->getStatusCode() === 404),
            };
        };
    }

    /** Some of its requests fail, and some call the facade. */
    private function route(string ...$throttles): void
    {
        $path = $this->paths[] = '/' . count($this->paths);
        $page = fn() => response([$this->pick([0, 0, 1]) ? $this->facade() : null], $this->pick([200, 200, 404]));
        Route::get($path, $page)->middleware(array_map(fn($throttle) => "throttle:$throttle", $throttles));
    }

    private function request(): array
    {
        $arguments = [$this->pick($this->paths), $this->pick(self::ADDRESSES), $this->pick(self::USERS)];
        $response = Visit::response(...$arguments);
        $names = ['X-RateLimit-Limit', 'X-RateLimit-Remaining', 'X-RateLimit-Reset', 'Retry-After'];
        $headers = array_map($response->headers->get(...), $names);
        return ['request', $arguments, $response->getStatusCode(), $response->getContent(), $headers];
    }

    private function facade(): array
    {
        $key = $this->pick($this->keys);
        $seconds = $this->pick([1, 7, 60, new \DateInterval('PT20S'), Carbon::now()->addSeconds(90)]);
        $calls = [
            'hit' => [$seconds],
            'increment' => [$seconds, $this->random->getInt(1, 4)],
            'decrement' => [$seconds, $this->random->getInt(1, 2)],
            'attempt' => [$this->maximum(), fn() => $this->pick(['done', null, 0]), $seconds],
            'tooManyAttempts' => [$this->pick([1, 2, '3', 2.5])],
            'remaining' => [$this->maximum()],
            'retriesLeft' => [$this->maximum()],
            'attempts' => [],
            'availableIn' => [],
            'resetAttempts' => [],
            'clear' => [],
        ];
        $exists = fn($method) => method_exists(\Illuminate\Cache\RateLimiter::class, $method);
        $method = $this->pick(array_values(array_filter([...array_keys($calls), 'hit', 'hit'], $exists)));
        // Laravel keeps the timer of a count that has come back to 0. So none is let to cross 0, or to stay on it.
        if ($method === 'decrement' && RateLimiter::attempts($key) <= $calls[$method][1]) {
            $method = 'clear';
        }
        $answer = RateLimiter::$method($key, ...$calls[$method]);
        if ($method === 'resetAttempts') {
            RateLimiter::clear($key);
            // What it returns depends on the cache.
            $answer = null;
        }
        return [$method, $key, $answer];
    }

    private function wait(): array
    {
        $seconds = $this->pick([1, 1, 2, 6, 29, 30]);
        Carbon::setTestNow(Carbon::now()->addSeconds($seconds));
        return ['wait', $seconds];
    }
}
