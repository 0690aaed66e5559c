<?php

/**
 * The fake's functions. php/stubs/tally.php describes them.
 */

declare(strict_types=1);

use Tally\Fake\Check;
use Tally\Fake\Days;
use Tally\Fake\Request;
use Tally\Fake\Settings;
use Tally\Fake\Site;
use Tally\Verdict;

/** @param array<array-key, mixed> $settings */
function tally_configure(array $settings): void
{
    Settings::supply($settings);
}

function tally_hit(string $key = '', int $by = 1): bool
{
    Check::that($by >= 0, '$by must be 0 or more');
    return Site::current()->hit($key, $by);
}

function tally_hits(string $key = '', ?string $from = null, ?string $to = null): int
{
    return Site::current()->hits->sum($key, new Days($from, $to));
}

/**
 * @param array<array-key, mixed> $keys
 * @return array<array-key, int>
 */
function tally_hits_many(array $keys, ?string $from = null, ?string $to = null): array
{
    Check::that(count($keys) <= 10_000, '$keys must have at most 10,000 keys');
    $days = new Days($from, $to);
    $sum = static function (mixed $key, int|string $place) use ($days): int {
        if (!is_string($key) && !is_int($key)) {
            throw new ValueError("\$keys[\"$place\"] must be a string or an int");
        }
        return Site::current()->hits->sum((string) $key, $days);
    };
    return array_combine(array_keys($keys), array_map($sum, $keys, array_keys($keys)));
}

/** @return list<array{key: string, hits: int}> */
function tally_top(int $n = 10, ?string $from = null, ?string $to = null, string $prefix = ''): array
{
    return Site::current()->hits->top($n, new Days($from, $to), $prefix);
}

function tally_recent_hits(int $seconds = 3600): int
{
    Check::that($seconds >= 1 && $seconds <= 172_800, '$seconds must be from 1 to 172800 (48 hours)');
    return Site::current()->recentHits($seconds);
}

function tally_forget(string $key): void
{
    Site::current()->forget($key);
}

/** @param array<array-key, mixed>|null $server */
function tally_view(?string $key = null, ?array $server = null): bool
{
    return Site::current()->view($key, new Request($server ?? $_SERVER));
}

function tally_page(?string $path = null): string
{
    return Tally\Fake\Page::key($path ?? (new Request($_SERVER))->target());
}

function tally_visitors(string $key = '', ?string $from = null, ?string $to = null): int
{
    return Site::current()->visitors->sum($key, new Days($from, $to));
}

/** @return list<array{host: string, hits: int}> */
function tally_referrers(int $n = 10, ?string $from = null, ?string $to = null): array
{
    $referrers = [];
    foreach (Site::current()->referrers->top($n, new Days($from, $to), '') as $leader) {
        $referrers[] = ['host' => $leader['key'], 'hits' => $leader['hits']];
    }
    return $referrers;
}

function tally_is_bot(string $userAgent): bool
{
    return Request::isBot($userAgent);
}

/** @param array<array-key, mixed>|null $server */
function tally_client(?array $server = null, bool $cloudflare = false): string
{
    return (new Request($server ?? $_SERVER))->client();
}

function tally_allow(string $key, int $limit, int $period, int $cost = 1, ?bool $cluster = null): bool
{
    return tally_limit($key, $limit, $period, $cost, $cluster)->allowed;
}

function tally_limit(string $key, int $limit, int $period, int $cost = 1, ?bool $cluster = null): Verdict
{
    Check::rule($limit, $period);
    Check::that($cost >= 0 && $cost <= $limit, '$cost must be from 0 to $limit');
    $site = Site::current();
    return $site->log($key, $period)->decide($limit, $period, max(1, $cost), $cost === 0, $site->clock->millis());
}

function tally_bucket(string $key, int $burst, float $perSecond, int $cost = 1): Verdict
{
    Check::that($burst >= 1 && $burst <= 2 ** 50, '$burst must be from 1 to 2^50');
    Check::that($perSecond >= 1e-9 && $perSecond <= 1e15, '$perSecond must be from 1e-9 to 1e15');
    Check::that($cost >= 0 && $cost <= $burst, '$cost must be from 0 to $burst');
    $site = Site::current();
    return $site->bucket($key)->take($burst, $perSecond, $cost, $site->clock->millis());
}

function tally_limit_reset(string $key, ?bool $cluster = null): void
{
    Site::current()->resetLimits($key);
}

function tally_notify(
    string $key,
    int $limit,
    int $period,
    string $to,
    string $subject,
    string $body = '',
    ?bool $cluster = null,
    bool $digest = false
): bool {
    Check::rule($limit, $period);
    $call = new Tally\Fake\Notification($limit, $period, $to, $subject, $body);
    return Site::current()->outbox->notify($key, $call, $digest);
}

/** @return array<string, mixed> */
function tally_flush(): array
{
    tally_tick();
    return [
        'written' => [],
        'batches' => 0,
        'rejected' => 0,
        'dropped' => 0,
        'warnings' => [],
        'mail' => ['sent' => 0, 'deferred' => 0, 'refused' => 0, 'error' => null],
        'seconds' => 0.0,
    ];
}

function tally_degraded(): bool
{
    return Site::current()->isDegraded;
}

function tally_tick(): void
{
    Site::current()->outbox->releaseDigests();
    Site::current()->isDegraded = false;
}

function tally_freeze_time(?int $unixTime): void
{
    Check::that($unixTime === null || ($unixTime >= 1 && $unixTime < 2 ** 32), '$unixTime must be from 1 to 2^32 - 1');
    Site::current()->clock->frozenAt = $unixTime;
}

/** @return array{count: int, seconds: int, refused: bool, unsure: bool} */
function tally_window(
    string $application,
    string $key,
    int $by,
    int $period,
    ?int $limit,
    string $name,
    string $label,
    bool $hasLooked,
    ?int $now,
    ?bool $cluster = null,
): ?array {
    $site = Site::current();
    $window = $site->windows[$application][$key] ??= new Tally\Fake\Window();
    return $window->hit($by, $period, $limit, $now ?? $site->clock->millis());
}

function tally_window_clear(string $application, string $key, ?bool $cluster = null): void
{
    unset(Site::current()->windows[$application][$key]);
}
