<?php

declare(strict_types=1);

namespace Tally\Laravel;

use Illuminate\Support\ConfigurationUrlParser;
use Tally\Supply\Redis;

/**
 * Reads a connection of `database.redis` as Laravel's connectors for phpredis and Predis do.
 *
 * @internal
 */
final class RedisConnection
{
    /** @param non-empty-list<string> $prefixes All that are set, the likeliest first. Laravel's versions differ. */
    private function __construct(public readonly Redis $redis, public readonly array $prefixes)
    {
    }

    /**
     * Null for another client, for Sentinel, and for servers that the client itself divides the keys among.
     *
     * @param array<string, mixed> $settings From LimitersRedis.
     */
    public static function of(#[\SensitiveParameter] array $settings, string $laravelVersion): ?self
    {
        $isCluster = $settings['server'] === null;
        $entries = $isCluster ? self::arrayAt($settings, 'nodes') : [$settings['server']];
        $own = self::arrayAt($isCluster ? $entries : self::arrayAt($settings, 'server'), 'options');
        $ofClusters = $isCluster ? self::arrayAt($settings, 'clusterOptions') : [];
        $options = $own + $ofClusters + self::arrayAt($settings, 'options');
        $nodes = array_values(array_map(self::withItsUrl(...), array_diff_key($entries, ['options' => null])));
        if ($nodes === []) {
            return null;
        }
        $redis = match ($settings['client']) {
            'phpredis' => self::ofPhpredis($nodes, $options, $isCluster, $laravelVersion),
            'predis' => self::ofPredis($nodes, $options, $isCluster),
            default => null,
        };
        $prefixes = [$isCluster ? null : $nodes[0]['prefix'] ?? null, $options['prefix'] ?? null];
        return $redis === null ? null : new self($redis, [...array_filter($prefixes, is_string(...)), '']);
    }

    /**
     * @param non-empty-list<array<mixed>> $nodes
     * @param array<mixed> $options
     */
    private static function ofPhpredis(array $nodes, array $options, bool $isCluster, string $laravelVersion): ?Redis
    {
        $config = $isCluster ? $options : $options + $nodes[0];
        $nodes = $isCluster ? $nodes : [$config];
        $context = self::arrayAt($config, 'context');
        $ssl = self::arrayAt($context, 'stream') ?: self::arrayAt($context, 'ssl') ?: $context;
        unset($ssl['auth'], $ssl['stream'], $ssl['ssl']);

        /** @var scalar|array<scalar>|null $password */
        $password = $config['password'] ?? null;
        $sendsTheUser = version_compare($laravelVersion, '9', '>=');
        /** @var mixed $login */
        $login = match (true) {
            empty($password) => $context['auth'] ?? null,
            is_array($password) || !$sendsTheUser => $password,
            default => [$config['username'] ?? '', $password],
        };
        $database = $isCluster ? 0 : (int) ($config['database'] ?? 0);
        return self::at($nodes, $ssl === [] ? 'tcp' : 'tls', $login, $database, $ssl);
    }

    /**
     * @param non-empty-list<array<mixed>> $nodes
     * @param array<mixed> $options
     */
    private static function ofPredis(array $nodes, array $options, bool $isCluster): ?Redis
    {
        $isSharded = $isCluster && !in_array($options['cluster'] ?? null, ['redis', 'redis-cluster'], true);
        if ($isSharded || isset($options['replication']) || isset($options['aggregate']) || isset($nodes[0][0])) {
            return null;
        }
        $defaults = self::arrayAt($options, 'parameters') + ['host' => '127.0.0.1'];
        $nodes = array_map(static fn (array $node): array => array_filter($node, self::isSet(...)) + $defaults, $nodes);
        $config = $nodes[0];
        $login = [$config['username'] ?? '', $config['password'] ?? ''];
        $database = $isCluster ? 0 : (int) ($config['database'] ?? 0);
        return self::at($nodes, 'tcp', $login, $database, self::arrayAt($config, 'ssl'));
    }

    /**
     * @param non-empty-list<array<mixed>> $nodes
     * @param string $scheme For a node that names none.
     * @param array<mixed> $ssl
     */
    private static function at(array $nodes, string $scheme, mixed $login, int $database, array $ssl): ?Redis
    {
        $places = [];
        foreach ($nodes as $node) {
            $parts = explode('://', (string) ($node['host'] ?? ''), 2);
            $host = array_pop($parts);
            $scheme = strtolower((string) ($node['scheme'] ?? $parts[0] ?? $scheme));
            $places[] = $scheme === 'unix'
                ? (string) ($node['path'] ?? $host)
                : Redis::place($host, (int) ($node['port'] ?? 0));
        }
        return match ($scheme) {
            'tcp', 'redis', 'unix' => Redis::at($places, $login, $database, ssl: null),
            'tls', 'ssl', 'rediss' => Redis::at($places, $login, $database, $ssl),
            default => null,
        };
    }

    /** @return array<mixed> */
    private static function withItsUrl(mixed $node): array
    {
        $node = is_array($node) ? $node : ['url' => $node];
        if (empty($node['url'])) {
            return $node;
        }
        try {
            $node = (new ConfigurationUrlParser())->parseConfiguration($node);
        } catch (\InvalidArgumentException) {
            return ['scheme' => 'unknown'];
        }
        $driver = strtolower((string) ($node['driver'] ?? ''));
        return in_array($driver, ['tcp', 'tls'], true) ? ['scheme' => $driver] + $node : $node;
    }

    private static function isSet(mixed $value): bool
    {
        return $value !== null && $value !== '';
    }

    /**
     * @param array<mixed> $config
     * @return array<mixed> Empty if there is no such array.
     */
    private static function arrayAt(array $config, string $name): array
    {
        /** @var mixed $value */
        $value = $config[$name] ?? null;
        return is_array($value) ? $value : [];
    }
}
