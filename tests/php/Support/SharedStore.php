<?php

namespace Tests\Support;

/** Makes hosts that share their limits. */
final class SharedStore
{
    /** A data provider. It has both database servers, whatever TALLY_SERVER says. */
    public static function kinds(): array
    {
        return ['mysql' => ['mysql'], 'postgresql' => ['postgresql'], 'valkey' => ['valkey']];
    }

    /**
     * On a new, empty store. Their wait is long, because many processes share the machine's cores.
     *
     * @param string $kind `mysql`, `postgresql` or `valkey`.
     * @return list<Site>
     */
    public static function hosts(string $kind, int $count): array
    {
        if ($kind === 'valkey') {
            return self::hostsOn((new RedisServer())->url() . '?timeout=15', $count);
        }
        $database = ($kind === 'mysql' ? MysqlServer::shared() : PostgresServer::shared())->create();
        $settings = ['cluster' => 1, 'database' => "$database->url?timeout=15"];
        return array_map(fn() => new Site($settings, $database), range(1, $count));
    }

    /** @return list<Site> Each has a SQLite file of its own, so Valkey is all that they share. */
    public static function hostsOn(string $url, int $count): array
    {
        return array_map(fn() => new Site(['cluster_store' => $url]), range(1, $count));
    }
}
