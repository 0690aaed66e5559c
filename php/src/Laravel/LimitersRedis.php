<?php

declare(strict_types=1);

namespace Tally\Laravel;

use Illuminate\Cache\RedisStore;
use Illuminate\Contracts\Cache\Store;
use Illuminate\Contracts\Config\Repository as Config;

/**
 * The Redis that Laravel's limiter had as the application booted, and that Tally was handed.
 *
 * @internal
 */
final class LimitersRedis
{
    private const MANAGER = 'Illuminate\Redis\RedisManager';

    /** @param array<string, mixed> $settings */
    private function __construct(
        private readonly string $name,
        private readonly array $settings,
        public readonly RedisConnection $connection,
    ) {
    }

    /** Null if the limiter has another cache, or a Redis that Tally cannot speak to. */
    public static function find(Config $config, string $laravelVersion): ?self
    {
        $name = self::nameIn($config);
        if ($name === null) {
            return null;
        }
        $settings = self::settingsIn($config, $name);
        $connection = RedisConnection::of($settings, $laravelVersion);
        return $connection === null ? null : new self($name, $settings, $connection);
    }

    /** A package for tenants may since have changed the cache, its connection, or that connection's prefix. */
    public function isBehind(Store $cache): bool
    {
        if ($cache::class !== RedisStore::class || !self::isLaravels($cache->getRedis())) {
            return false;
        }
        /** @var Config $config */
        $config = app('config');
        if (self::nameIn($config) !== $this->name || self::settingsIn($config, $this->name) !== $this->settings) {
            return false;
        }
        $prefix = $this->presentPrefix($cache);
        return $prefix === null || in_array($prefix, $this->connection->prefixes, true);
    }

    private static function isLaravels(object $manager): bool
    {
        return $manager::class === self::MANAGER;
    }

    /** Null unless phpredis has connected already. */
    private function presentPrefix(RedisStore $cache): ?string
    {
        /**
         * @var ?array<string, object> $open
         * @mago-expect analysis:non-existent-method The manager has it.
         */
        $open = $cache->getRedis()->connections();
        $connection = $open[$this->name] ?? null;
        /** @var ?object $client */
        $client = $connection !== null && method_exists($connection, 'client') ? $connection->client() : null;
        return $client !== null && method_exists($client, '_prefix') ? (string) $client->_prefix('') : null;
    }

    private static function nameIn(Config $config): ?string
    {
        $storeName = (string) ($config->get('cache.limiter') ?? $config->get('cache.default'));
        /** @var array{driver?: string, connection?: mixed} $store */
        $store = $config->get("cache.stores.$storeName") ?? [];
        /** @var mixed $name */
        $name = $store['connection'] ?? 'default';
        return ($store['driver'] ?? null) === 'redis' && is_string($name) ? $name : null;
    }

    /** @return array<string, mixed> All that Laravel reads for this connection. */
    private static function settingsIn(Config $config, string $name): array
    {
        /** @var array{client?: string, options?: array<mixed>, clusters?: array<mixed>, ...} $redis */
        $redis = $config->get('database.redis') ?? [];
        return [
            'client' => $redis['client'] ?? 'phpredis',
            'options' => $redis['options'] ?? [],
            'server' => $redis[$name] ?? null,
            'nodes' => $redis['clusters'][$name] ?? null,
            'clusterOptions' => $redis['clusters']['options'] ?? [],
        ];
    }
}
