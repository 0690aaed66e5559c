<?php

declare(strict_types=1);

namespace Tests\Bench;

use Tests\Support\Browser;
use Tests\Support\History;
use Tests\Support\Machine;
use Tests\Support\RedisServer;
use Tests\Support\Site;
use Tests\Support\WebServer;

/** A page with a view, a limit, ten counts and a top list, beside the same from constants and from Redis. */
final class RealPage
{
    private const ROUNDS = 15;
    /** The pages view and count this many of the history's keys. */
    private const KEYS = 500;

    private const SETTINGS = [
        'zend_extension' => 'opcache',
        'opcache.file_update_protection' => 0,
        'auto_flush' => 60,
        'busy_load' => 1000
    ];

    /** Each way of making the page takes `$own` and `$keys`, and gives `$isAllowed`, `$counts` and `$top`. */
    private const PAGE = <<<'PHP'
        <?php
        $_SERVER['REMOTE_ADDR'] = long2ip(0xc6120000 + mt_rand(1, 100000));
        $own = sprintf('/page/%06d', mt_rand(1, KEYS));
        $keys = [];
        for ($n = 0; $n < 10; $n++) {
            $keys[] = sprintf('/page/%06d', mt_rand(1, KEYS));
        }
        FIGURES
        if (!$isAllowed || count($counts) !== 10 || min($counts) < 1 || count($top) !== 10) {
            http_response_code(500);
        }
        echo '<h1>', htmlspecialchars($own), '</h1>';
        foreach ($keys as $n => $key) {
            echo '<li>', htmlspecialchars($key), ': ', number_format($counts[$n]);
        }
        foreach ($top as $key => $hits) {
            echo '<li>', htmlspecialchars($key), ': ', number_format($hits);
        }
        PHP;

    private const FROM_TALLY = <<<'PHP'
        $isViewed = tally_view($own);
        $isAllowed = (new Tally\Limit('page', 60, 60))->attempt(tally_client())->allowed;
        $counts = tally_hits_many($keys);
        $top = array_column(tally_top(10), 'hits', 'key');
        if (!$isViewed || tally_degraded()) {
            http_response_code(500);
        }
        PHP;

    /** One round trip on a connection that the worker keeps. It has no filter for bots, and its window is a fixed one. */
    private const FROM_REDIS = <<<'PHP'
        $redis = new Redis();
        $redis->pconnect('SOCKET');
        $window = "limit:{$_SERVER['REMOTE_ADDR']}:" . intdiv(time(), 60);
        $pipeline = $redis->pipeline()
            ->incr($window)
            ->expire($window, 60)
            ->zIncrBy('hits', 1, $own)
            ->pfAdd("visitors:$own", [$_SERVER['REMOTE_ADDR'] . $_SERVER['HTTP_USER_AGENT']])
            ->rawCommand('ZMSCORE', 'hits', ...$keys)
            ->zRevRange('hits', 0, 9, true);
        [$attempts, , , , $counts, $top] = $pipeline->exec();
        $isAllowed = $attempts <= 60;
        $counts = array_map(intval(...), $counts);
        PHP;

    public static function run(): void
    {
        $history = History::ofRows(10_000_000);
        $site = Peers::site(self::SETTINGS, OldSite::server());
        $history->loadInto($site)->startCommand('rebuild')->wait(seconds: 900);
        $pages = self::pages($site, $history->totals());
        $web = WebServer::fpm($site, $pages, ['' => 'pm.max_children=4']);
        self::warmUp($web);
        $onPostgres = self::webOnPostgres($history, $pages['tally.php']);

        $rounds = [];
        for ($round = 0; $round < self::ROUNDS; $round++) {
            foreach (array_keys($pages) as $page) {
                $rounds[$page][] = Requests::requestsASecond($web, $page);
            }
            $rounds['postgresql'][] = Requests::requestsASecond($onPostgres, 'tally.php');
        }
        $rates = array_map(Table::median(...), $rounds);
        self::compare($rates['tally.php'], 'from constants', $rates['constants.php'], target: 0.85);
        self::compare($rates['tally.php'], 'on Redis, pipelined', $rates['redis.php'], target: 1.5);
        $seconds = array_map(fn(float $rate): float => 1 / $rate, $rates);
        $measure = 'a real page on PostgreSQL';
        Table::atMost($measure, $seconds['postgresql'], 'on MariaDB', $seconds['tally.php'], OnPostgres::TARGET);
    }

    private static function webOnPostgres(History $history, string $page): WebServer
    {
        $site = Peers::site(self::SETTINGS, OnPostgres::server(isLarge: true));
        $history->loadInto($site)->startCommand('rebuild')->wait(seconds: 900);
        $web = WebServer::fpm($site, ['tally.php' => $page], ['' => 'pm.max_children=4']);
        self::warmUp($web);
        return $web;
    }

    /** @param array<string, int> $totals */
    private static function pages(Site $site, array $totals): array
    {
        $constants = sprintf(
            '$isAllowed = true; $counts = %s; $top = %s;',
            var_export(array_values(array_slice($totals, self::KEYS / 2, 10)), true),
            var_export(History::top($totals), true)
        );
        $page = fn(string $figures): string => strtr(self::PAGE, ['KEYS' => self::KEYS, 'FIGURES' => $figures]);
        return [
            'tally.php' => $page(self::FROM_TALLY),
            'constants.php' => $page($constants),
            'redis.php' => $page(str_replace('SOCKET', self::redisWith($site, $totals), self::FROM_REDIS))
        ];
    }

    /** Starts a Redis that has each key's total, and returns its socket. */
    private static function redisWith(Site $site, array $totals): string
    {
        $socket = (new RedisServer(isRedis: true))->socket;
        $site->run(static function () use ($socket, $totals) {
            $redis = new \Redis();
            $redis->connect($socket);
            foreach ($totals as $key => $hits) {
                $redis->zAdd('hits', $hits, $key);
            }
        });
        return $socket;
    }

    /** Until every count is cached, a page may be degraded. */
    private static function warmUp(WebServer $web): void
    {
        $isWhole = fn(): bool => $web->send('/tally.php', ['User-Agent: ' . Browser::PERSON])()['status'] === 200;
        for ($page = 0; $page < self::KEYS; $page++) {
            Machine::waitFor('a whole page', $isWhole);
        }
    }

    private static function compare(float $ours, string $peer, float $theirs, float $target): void
    {
        Table::row(
            'real pages a second, on 10 million rows',
            number_format($ours),
            beside: "$peer, " . number_format($theirs),
            result: sprintf('%.2f× as many', $ours / $theirs),
            target: "at least {$target}×",
            isMet: $ours >= $target * $theirs
        );
    }
}
