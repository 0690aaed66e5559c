<?php

declare(strict_types=1);

namespace Tally\Symfony;

use Tally\Supply\Redis;

/**
 * Reads a cache's DSN as Symfony's RedisTrait::createConnection() does.
 *
 * @internal
 */
final class RedisDsn
{
    /** Those of createConnection() that say where the server is, and how to get in. */
    public const OPTIONS = [
        'auth', 'class', 'dbindex', 'ssl', 'cluster', 'redis_cluster', 'sentinel', 'sentinel_master', 'redis_sentinel',
    ];

    private const OF_SENTINEL = ['sentinel', 'sentinel_master', 'redis_sentinel'];
    private const SCHEME = '(?:redis|valkey)(?<tls>s?):(?<slashes>//)?';
    /** With no colon, it is a password. */
    private const LOGIN = '(?:(?:(?<user>[^:@]*+):)?(?<password>[^@]*+)@)?';

    /**
     * Null for Sentinel, and for servers that the client itself divides the keys among.
     *
     * @param array<mixed> $options
     * @param bool $sendsTheUser Symfony 5.4 logs in with the DSN's password alone.
     */
    public static function read(#[\SensitiveParameter] string $dsn, array $options, bool $sendsTheUser = true): ?Redis
    {
        $start = [];
        if (preg_match('{^' . self::SCHEME . self::LOGIN . '}', $dsn, $start) !== 1) {
            return null;
        }
        $parts = parse_url('file:' . ($start['slashes'] ?? '') . substr($dsn, strlen($start[0])));
        if ($parts === false) {
            return null;
        }
        $query = [];
        parse_str($parts['query'] ?? '', $query);
        $options = $query + $options;

        $path = $parts['path'] ?? '';
        $end = [];
        if (preg_match('{/(\d*)$}D', $path, $end) === 1) {
            $path = substr($path, 0, -strlen($end[0]));
        }
        $first = isset($parts['host']) ? Redis::place($parts['host'], $parts['port'] ?? 0) : $path;
        $places = [...($first === '' ? [] : [$first]), ...self::listed($query['host'] ?? [])];
        if (!self::isOneServerOrCluster($places, $options)) {
            return null;
        }

        $user = $sendsTheUser ? rawurldecode($start['user'] ?? '') : '';
        /** @var mixed $login */
        $login = $options['auth'] ?? [$user, rawurldecode($start['password'] ?? '')];
        $database = (int) (($end[1] ?? '') === '' ? $options['dbindex'] ?? 0 : $end[1]);
        $ssl = is_array($options['ssl'] ?? null) ? $options['ssl'] : [];
        // Given options for it, phpredis uses TLS whatever the scheme.
        $isTls = $start['tls'] === 's' || $ssl !== [];
        return Redis::at($places, $login, self::isCluster($options) ? 0 : $database, $isTls ? $ssl : null);
    }

    /** @return list<string> Of `host[a:6379]&host[/a/socket:]`. */
    private static function listed(mixed $hosts): array
    {
        $places = [];
        /** @var array<string|array<mixed>> $listed */
        $listed = is_array($hosts) ? $hosts : [];
        foreach ($listed as $host => $ownOptions) {
            // A login or a database for one host is more than Tally's URL can say.
            $isPlain = in_array($ownOptions, ['', '1'], true);
            $places[] = $isPlain ? Redis::place(rtrim((string) $host, ':'), 0) : '';
        }
        return $places;
    }

    /**
     * @param list<string> $places
     * @param array<mixed> $options
     */
    private static function isOneServerOrCluster(array $places, array $options): bool
    {
        $hasSentinel = array_intersect(self::OF_SENTINEL, array_keys(array_filter($options))) !== [];
        return !$hasSentinel && (count($places) === 1 || self::isCluster($options));
    }

    /** @param array<mixed> $options */
    private static function isCluster(array $options): bool
    {
        $isSaid = filter_var($options['cluster'] ?? $options['redis_cluster'] ?? false, FILTER_VALIDATE_BOOL) === true;
        return $isSaid || ltrim((string) ($options['class'] ?? ''), '\\') === 'RedisCluster';
    }
}
