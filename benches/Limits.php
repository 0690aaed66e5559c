<?php

declare(strict_types=1);

namespace Tests\Bench;

use Tests\Support\MysqlServer;
use Tests\Support\RedisServer;
use Tests\Support\Site;

/** Limits under a flood of keys, and one busy key in a cluster. */
final class Limits
{
    private const FLOOD = 10_000_000;
    private const NEWCOMERS = 100_000;
    private const HOSTS = 4;

    public static function run(): void
    {
        self::flood();
        self::showing();
        self::busyKey();
    }

    private static function flood(): void
    {
        [$flood, $newcomers] = [self::FLOOD, self::NEWCOMERS];
        $seen = (new Site(['testing' => 0]))->start(static function () use ($flood, $newcomers) {
            $next = 0;
            // Returns the share that passed, the share that was exact, and the seconds of a call.
            $visit = function (\Tally\Limit $limit, int $count) use (&$next): array {
                $passed = $exact = 0;
                $started = microtime(true);
                for ($end = $next + $count; $next < $end; $next++) {
                    $verdict = $limit->attempt(long2ip($next));
                    $passed += (int) $verdict->allowed;
                    $exact += (int) ($verdict->allowed && !$verdict->degraded);
                }
                return [$passed / $count, $exact / $count, (microtime(true) - $started) / $count];
            };
            $flooded = new \Tally\Limit('login', 5, 86400);
            $usual = $visit($flooded, $newcomers);
            $visit($flooded, $flood - $newcomers);
            return [$usual, $visit($flooded, $newcomers), $visit(new \Tally\Limit('api', 1, 86400), $newcomers)];
        })->result(seconds: 300);
        [[, , $usualTime], [$passed, , $time], [, $othersPassed]] = $seen;

        $percent = fn(float $share): string => sprintf('%.3f%%', 100 * $share);
        $measure = 'newcomers who pass, after 10 million one-off keys at 5 a day';
        Table::row($measure, $percent($passed), target: '99.9%', isMet: $passed >= 0.999);
        Table::row('those who pass another limit', $percent($othersPassed), target: 'all', isMet: $othersPassed >= 1);
        Table::atMost("a newcomer's call", $time, 'before the flood', $usualTime, target: 3);
    }

    private static function showing(): void
    {
        $site = new Site(['testing' => 0, 'max_size' => '512M']);
        $site->run(static function () {
            $limit = new \Tally\Limit('login', 1, 86400);
            for ($n = 0; $n < 1_000_000; $n++) {
                $limit->attempt(long2ip($n));
            }
        });
        $panel = static fn() => tally_admin('limits_refused', ['', 0, 25])['count'];
        $jobs = [
            '`tally limits show`' => fn() => $site->command('limits', 'show'),
            '`tally limits stats`' => fn() => $site->command('limits', 'stats'),
            "the dashboard's panel" => fn() => $site->run($panel)
        ];
        foreach ($jobs as $name => $job) {
            $started = microtime(true);
            $job();
            $seconds = microtime(true) - $started;
            Table::row("$name, on a million keys", Table::time($seconds), target: 'under 1 s', isMet: $seconds < 1);
        }
    }

    private static function busyKey(): void
    {
        $database = MysqlServer::shared()->create();
        $hosts = array_map(fn() => new Site(['testing' => 0, 'cluster' => 1], $database), range(1, self::HOSTS));
        foreach ($hosts as $host) {
            $host->extensions = RedisServer::EXTENSIONS;
            $host->run(static fn() => (new \Tally\Limit('warm', 9, 9))->attempt('k')->allowed);
        }
        $socket = (new RedisServer(isRedis: true))->socket;
        // Each returns how many it admitted, when it began and when it ended.
        $race = fn(string $way): array => Site::race($hosts, 1, static function () use ($way, $socket) {
            $limit = new \Tally\Limit($way, $way === 'blocks' ? 1_000_000 : 1000, 3600);
            $redis = new \Redis();
            $redis->connect($socket);
            $window = $redis->script('load', '
                local count = redis.call("incr", KEYS[1])
                if count == 1 then redis.call("expire", KEYS[1], 3600) end
                return count <= 100000');
            $started = microtime(true);
            for ($admitted = 0; true; $admitted++) {
                if (!($way === 'redis' ? $redis->evalSha($window, ['k'], 1) : $limit->attempt('k')->allowed)) {
                    return [$admitted, $started, microtime(true)];
                }
                // A request's time for the database is for all its calls, so this loop is many requests.
                $way === 'redis' || $admitted % ($way === 'blocks' ? 1000 : 10) !== 0 || tally_tick();
            }
        });
        $admitted = [];
        $seconds = [];
        foreach (['blocks', 'commits', 'redis'] as $way) {
            $hostsDid = $race($way);
            $admitted[$way] = array_sum(array_column($hostsDid, 0));
            $seconds[$way] = (max(array_column($hostsDid, 2)) - min(array_column($hostsDid, 1))) / $admitted[$way];
        }
        $measure = 'an admission of one key at 1,000,000 an hour, on 4 hosts';
        Table::faster($measure, $seconds['blocks'], 'a commit each', $seconds['commits'], target: 100);
        Table::faster($measure, $seconds['blocks'], 'a Redis Lua window', $seconds['redis'], target: 1);
        Table::row(
            'admitted until each host was refused',
            number_format($admitted['blocks']),
            target: '950,000 to 1,000,000',
            isMet: $admitted['blocks'] >= 950_000 && $admitted['blocks'] <= 1_000_000
        );
    }
}
