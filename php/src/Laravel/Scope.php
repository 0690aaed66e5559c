<?php

declare(strict_types=1);

namespace Tally\Laravel;

use Illuminate\Cache\ApcStore;
use Illuminate\Cache\ArrayStore;
use Illuminate\Cache\DatabaseStore;
use Illuminate\Cache\FileStore;
use Illuminate\Contracts\Cache\Store;
use Illuminate\Contracts\Config\Repository as Config;
use Illuminate\Contracts\Foundation\Application;
use Illuminate\Database\Connection;
use Illuminate\Database\SQLiteConnection;
use Illuminate\Support\Facades\Log;
use Tally\Fallback\Notice;
use Tally\Fallback\Reach;

/**
 * Decides whether Tally may count in the place of a cache, and under which name, so that applications stay apart.
 *
 * A place whose `cluster` is true is in the database even for one host. Any other goes by the site's settings.
 *
 * @psalm-type Place = array{name: string, cluster: ?true}
 * @internal
 */
final class Scope
{
    private const IN_MEMORY = ':memory:';
    private const ON_A_DATABASE_SERVER = ':server:';
    private const ELSEWHERE = '';
    private const OCTANE_STORE = 'Laravel\Octane\Cache\OctaneStore';
    private const ID_IN_THE_CACHE = 'tally:limiter';

    /** @var array<string, Place|false|null> By the cache's location, which a package for tenants may change. */
    private array $places = [];
    /** Each test has an application of its own, and starts with its limits unused. */
    private readonly ?string $testId;
    /** The application has said that no other host shares its cache. */
    private readonly bool $isOneHost;
    private readonly string $appKey;
    private readonly ?LimitersRedis $handedRedis;

    public function __construct()
    {
        /** @var Application $app */
        $app = app();
        /** @var Config $config */
        $config = $app->make('config');
        $this->isOneHost = $config->get('tally.throttle') === 'always';
        $this->appKey = (string) $config->get('app.key');
        /** @var ?LimitersRedis $redis */
        $redis = $app->bound(LimitersRedis::class) ? $app->make(LimitersRedis::class) : null;
        $this->handedRedis = $redis;
        $isATest = $app->runningInConsole() && $app->runningUnitTests();
        $this->testId = $isATest ? bin2hex(random_bytes(8)) : null;
    }

    /** @return ?Place Null if Laravel's own limiter is in charge. */
    public function of(Store $cache): ?array
    {
        $location = self::locationOf($cache);
        if ($this->testId !== null && function_exists('tally_window')) {
            $isLaravels = self::isRemote($location) && !$this->isOneHost;
            return $isLaravels ? null : ['name' => $this->testId . self::idIn($cache), 'cluster' => null];
        }
        if ($this->handedRedis?->isBehind($cache) === false) {
            return null;
        }
        $place = $this->places[$location] ??= $this->placeAt($location);
        if (!is_array($place)) {
            return null;
        }
        $place['name'] .= ($place['cluster'] === true ? self::tenantOf($cache) : '') . $cache->getPrefix();
        return $place;
    }

    /** Says once in the application's log that Laravel's own limiter has taken over. */
    public function report(string $fault): void
    {
        if ($this->testId === null && Notice::isDue(storage_path('framework'))) {
            $warn = static fn () => Log::warning("Laravel's own rate limiter has taken over from Tally's: $fault");
            rescue($warn, report: false);
        }
    }

    /** @return Place|false|null False if the cache is shared more widely. Null if Tally cannot be used just now. */
    private function placeAt(string $location): array|false|null
    {
        $place = ['name' => "$this->appKey\0", 'cluster' => null];
        $isSettled = $location === self::IN_MEMORY || (self::isRemote($location) && $this->isOneHost);
        if ($isSettled && extension_loaded('tally') && function_exists('tally_window')) {
            return $place;
        }
        $reach = Reach::now();
        if ($reach->fault !== null) {
            $this->report($reach->fault);
            return null;
        }
        if ($reach->isCluster) {
            return $place;
        }
        // Laravel's counts would outlive a lone container, and would hold on a new host from its first request.
        if ($location === self::ON_A_DATABASE_SERVER && $reach->canShare && $reach->isApplications) {
            return ['cluster' => true] + $place;
        }
        if (self::isRemote($location)) {
            return false;
        }
        $path = realpath($location) ?: $location;
        if (!$this->isOneHost && !$reach->covers($path)) {
            return false;
        }
        // A copy of an application has its key and a cache of its own, while its releases reach one cache by a link.
        // With its own database, the store tells it from a copy, and the release's folder may change.
        $release = base_path();
        $isInRelease = $reach->isApplications && str_starts_with($location, "$release/");
        $place['name'] .= ($isInRelease ? substr($location, strlen($release)) : $path) . "\0";
        return $place;
    }

    private static function isRemote(string $location): bool
    {
        return $location === self::ELSEWHERE || $location === self::ON_A_DATABASE_SERVER;
    }

    /** A package for tenants may give each a database, a schema or tables of its own, with a cache in them. */
    private static function tenantOf(Store $cache): string
    {
        $database = $cache instanceof DatabaseStore ? $cache->getConnection() : null;
        if (!$database instanceof Connection) {
            return '';
        }
        /** @var mixed $schema */
        $schema = $database->getConfig('search_path') ?? $database->getConfig('schema');
        return serialize([$database->getDatabaseName(), $schema, $database->getTablePrefix()]);
    }

    /** A subclass may keep its entries anywhere. */
    private static function locationOf(Store $cache): string
    {
        return match ($cache::class) {
            ArrayStore::class, ApcStore::class, self::OCTANE_STORE => self::IN_MEMORY,
            FileStore::class => $cache->getDirectory(),
            DatabaseStore::class => self::fileOf($cache->getConnection()),
            default => self::ELSEWHERE,
        };
    }

    private static function fileOf(object $database): string
    {
        if (!$database instanceof SQLiteConnection) {
            return self::ON_A_DATABASE_SERVER;
        }
        $name = $database->getDatabaseName();
        return $name === self::IN_MEMORY || str_starts_with($name, '/') ? $name : base_path($name);
    }

    /** It goes with `Cache::flush()`, by which tests end their limits. */
    private static function idIn(Store $cache): string
    {
        if ($cache->get(self::ID_IN_THE_CACHE) === null) {
            $cache->forever(self::ID_IN_THE_CACHE, bin2hex(random_bytes(8)));
        }
        return (string) $cache->get(self::ID_IN_THE_CACHE);
    }
}
