<?php

declare(strict_types=1);

namespace Tally\Laravel;

use Closure;
use Illuminate\Cache\RateLimiter as LaravelsLimiter;
use Illuminate\Contracts\Auth\Authenticatable;
use Illuminate\Http\Request;
use Illuminate\Routing\Middleware\ThrottleRequests;
use Illuminate\Routing\Route;
use Symfony\Component\HttpFoundation\Response;

/**
 * Laravel's `throttle`, with the check and the count as one step. Keys, headers and exceptions stay Laravel's.
 *
 * @psalm-type Limit = array{key: string, max: int, period: int, respond: ?callable, counts: ?callable,
 *     isCheckedFirst: bool}
 * @internal
 */
final class Throttle extends ThrottleRequests
{
    /** @var ?array{who: string, signature: string, ofAddress: string} Of a throttle that has no named limiter. */
    private ?array $visitor = null;
    private ?int $retryAfter = null;

    /** One serves the whole application, since Laravel asks for it again as each request ends. */
    public function __construct()
    {
    }

    /**
     * @param Request $request
     * @mago-expect analysis:incompatible-parameter-count Laravel goes by how many parameters there are.
     */
    public function handle(mixed $request, Closure $next, mixed ...$parameters): mixed
    {
        /** @var LaravelsLimiter $limiter */
        $limiter = app(LaravelsLimiter::class);
        $this->limiter = $limiter;
        $this->visitor = $this->retryAfter = null;
        return parent::handle($request, $next, ...$parameters);
    }

    /**
     * A guest on IPv6 can choose any address in a whole network, and so is known by the network.
     *
     * @param Request $request
     */
    protected function resolveRequestSignature(mixed $request): string
    {
        /** @var ?Authenticatable $user */
        $user = $request->user();
        /** @var ?Route $route */
        $route = $request->route();
        if ($user) {
            $who = (string) $user->getAuthIdentifier();
            $signature = $ofAddress = self::hash($who);
        } elseif ($route) {
            $address = (string) $request->ip();
            $isIpv6 = str_contains($address, ':') && function_exists('tally_client');
            $who = $isIpv6 ? tally_client(['REMOTE_ADDR' => $address]) : $address;
            $signature = self::hash("{$route->getDomain()}|$who");
            $ofAddress = $isIpv6 ? self::hash("{$route->getDomain()}|$address") : $signature;
        } else {
            return parent::resolveRequestSignature($request);
        }
        $this->visitor = ['who' => $who, 'signature' => $signature, 'ofAddress' => $ofAddress];
        return $signature;
    }

    /**
     * @param Request $request
     * @param array<array-key, mixed> $limits
     */
    protected function handleRequest(mixed $request, Closure $next, array $limits): mixed
    {
        // Any other is the application's own, or a mock.
        $windows = $this->limiter::class === RateLimiter::class ? $this->limiter->windows() : null;
        $given = array_map(self::read(...), array_filter($limits, is_object(...)));
        if ($windows !== null && $this->visitor !== null) {
            $this->introduce($windows, $given[0]['key'], ...$this->visitor);
        }
        if ($windows === null || !$windows->isInCharge()) {
            return parent::handleRequest($request, $next, $limits);
        }

        $counts = $this->admit($windows, $request, $given);
        $writes = $windows->writes;
        /** @var Response $response */
        $response = $next($request);
        foreach ($given as $limit) {
            if ($limit['counts'] !== null && !empty(($limit['counts'])($response))) {
                $this->limiter->hit($limit['key'], $limit['period']);
            }
            // Asking again may cost a query, so it is done only if the page may have changed the count.
            $remaining = $windows->writes === $writes && isset($counts[$limit['key']])
                ? max(0, $limit['max'] - $counts[$limit['key']])
                : $this->calculateRemainingAttempts($limit['key'], $limit['max']);
            $response = $this->addHeaders($response, $limit['max'], $remaining);
        }
        return $response;
    }

    /** @param string $key */
    protected function getTimeUntilNextRetry(mixed $key): int
    {
        return $this->retryAfter ?? parent::getTimeUntilNextRetry($key);
    }

    /**
     * Counts the request against all the limits, or against none and throws.
     *
     * @param array<array-key, Limit> $limits
     * @return array<array-key, ?int> The count of each key, if it is Tally's.
     */
    private function admit(Windows $windows, Request $request, array $limits): array
    {
        foreach ($limits as $limit) {
            if (count($limits) > 1 || $limit['counts'] !== null) {
                $this->attempt($windows, $request, $limit, by: 0);
            }
        }
        $counts = [];
        $counted = [];
        try {
            foreach ($limits as $limit) {
                if ($limit['counts'] === null) {
                    // Two limits may have one key, which each of them counts against.
                    $own = $limit['isCheckedFirst'] ? count(array_keys($counted, $limit['key'], true)) : 0;
                    $counts[$limit['key']] = $this->attempt($windows, $request, $limit, by: 1, beyond: $own);
                    $counted[] = $limit['key'];
                }
            }
        } catch (\RuntimeException $refusal) {
            // Another request has taken the last of a limit since the check.
            foreach ($counted as $key) {
                $windows->hit($key, by: -1);
            }
            throw $refusal;
        }
        return $counts;
    }

    /**
     * @param Limit $limit
     * @param int $beyond Hits that this request has made itself.
     * @return ?int The count, if it is Tally's.
     */
    private function attempt(Windows $windows, Request $request, array $limit, int $by, int $beyond = 0): ?int
    {
        ['key' => $key, 'max' => $max, 'period' => $period] = $limit;
        $room = min($max, PHP_INT_MAX - $beyond) + $beyond;
        $window = $windows->hit($key, $by, $period, $room);
        if ($window['refused'] ?? $this->limiter->tooManyAttempts($key, $room)) {
            // A limit of 0 has no window.
            $this->retryAfter = $window === null ? null : ($window['seconds'] ?: $period);
            throw $this->buildException($request, $key, $max, $limit['respond']);
        }
        if ($window === null && $by !== 0) {
            $this->limiter->hit($key, $period);
        }
        return $window['count'] ?? null;
    }

    /** The page may pass the facade the key that Laravel would have made. */
    private function introduce(Windows $windows, string $key, string $who, string $signature, string $ofAddress): void
    {
        $windows->label($key, 'throttle', $who);
        if ($ofAddress !== $signature) {
            $windows->alias(substr($key, 0, -strlen($signature)) . $ofAddress, $key);
        }
    }

    /**
     * @param object $limit As ThrottleRequests hands it on. Its period is in minutes up to Laravel 10.
     * @return Limit
     */
    private static function read(object $limit): array
    {
        /**
         * @var array{key: string, maxAttempts: int, decaySeconds?: numeric, decayMinutes?: numeric,
         *     responseCallback: ?callable, afterCallback?: ?callable} $fields
         */
        $fields = get_object_vars($limit);
        return [
            'key' => $fields['key'],
            'max' => Windows::limitOf($fields['maxAttempts']),
            'period' => (int) ($fields['decaySeconds'] ?? 60 * (float) ($fields['decayMinutes'] ?? 1)),
            'respond' => $fields['responseCallback'],
            'counts' => $fields['afterCallback'] ?? null,
            // Since it has had after(), Laravel checks all the limits before it counts any.
            'isCheckedFirst' => array_key_exists('afterCallback', $fields),
        ];
    }

    private static function hash(string $value): string
    {
        // Laravel has the setting from 10.
        $shouldHash = (get_class_vars(self::class)['shouldHashKeys'] ?? true) === true;
        return $shouldHash ? sha1($value) : $value;
    }
}
