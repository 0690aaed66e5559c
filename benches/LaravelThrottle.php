<?php

declare(strict_types=1);

namespace Tests\Bench;

use Tests\Support\Laravel;
use Tests\Support\Process;
use Tests\Support\RedisServer;
use Tests\Support\WebServer;

/**
 * What a throttle adds to a route of Laravel's `api` group.
 *
 * Each set-up is an application of its own. A round asks them all for each page, so that they meet the same noise.
 */
final class LaravelThrottle
{
    private const ROUNDS = 500;
    private const NONE = '';
    private const PLAIN = 'throttle:1000000,1';
    private const NAMED = 'throttle:roomy';
    private const NEW_KEYS = 'throttle:ten';
    private const FLOOR = 'App\FindsTheKey';
    private const ON_REDIS = "Laravel's own on Redis";

    public static function run(): void
    {
        $added = self::addedTimes([
            'theirs' => self::serve('redis', throttle: false),
            'socket' => self::serve('redis on a socket', throttle: false),
            'database' => self::serve('database', throttle: false),
            'always' => self::serve('redis', throttle: 'always'),
            'file' => self::serve('file', throttle: true),
            'left' => self::serve('redis', throttle: true),
            'cluster' => self::serve('database', throttle: true, settings: ['cluster' => 1]),
        ]);
        $titles = [
            self::PLAIN => '`' . self::PLAIN . '`',
            self::NAMED => 'a named limiter',
            self::NEW_KEYS => 'a named limiter, with a new user each time',
        ];
        foreach ($titles as $middleware => $title) {
            $times = $added[$middleware];
            Table::atMost("added by $title", $times['always'], self::ON_REDIS, $times['theirs'], 0.2);
            Table::atMost('the same, with a file cache', $times['file'], self::ON_REDIS, $times['theirs'], 0.2);
        }
        $times = $added[self::FLOOR];
        $theirs = $added[self::PLAIN]['theirs'];
        Table::atMost('the floor: a middleware that finds the user', $times['always'], self::ON_REDIS, $theirs, null);

        $times = $added[self::NAMED];
        Table::atMost('added by a named limiter', $times['always'], "Laravel's on a socket", $times['socket'], null);
        Table::atMost('the same, when Laravel counts', $times['left'], self::ON_REDIS, $times['theirs'], null);
        Table::atMost('the same, in a cluster', $times['cluster'], "Laravel's on MariaDB", $times['database'], null);
        Table::atMost('the same, in a cluster', $times['cluster'], self::ON_REDIS, $times['theirs'], null);
    }

    /** Redis is on loopback, as Laravel's settings have it, unless a socket is asked for. */
    private static function serve(string $cache, bool|string $throttle, array $settings = []): WebServer
    {
        $site = Frameworks::site();
        $site->settings = $settings + $site->settings;
        $app = (new Laravel($site))->useCache(strtok($cache, ' '));
        if ($cache === 'redis') {
            $address = ['REDIS_SOCKET' => '127.0.0.1', 'REDIS_PORT' => (string) (new RedisServer())->port];
            $site->environment = $address + $site->environment;
        }
        $app->setThrottle($throttle);
        Process::run(['composer', 'dump-autoload', '--optimize', '--no-interaction'], cwd: $app->folder);
        return Frameworks::serveAsInProduction($site, $app->serve(workers: 1));
    }

    /** By middleware and set-up, the median of the seconds that it added in each round. */
    private static function addedTimes(array $servers): array
    {
        $added = [];
        $order = [self::NONE, self::PLAIN, self::NAMED, self::NEW_KEYS, self::FLOOR];
        for ($round = 0; $round < self::ROUNDS; $round++) {
            foreach ($servers as $setUp => $web) {
                // The first page after another server's finds the processor's caches cold.
                self::time($web, self::NONE, $round);
                shuffle($order);
                $times = array_combine($order, array_map(fn($one) => self::time($web, $one, $round), $order));
                foreach ($times as $middleware => $seconds) {
                    $added[$middleware][$setUp][] = $seconds - $times[self::NONE];
                }
            }
        }
        return array_map(fn($bySetUp) => array_map(Table::median(...), $bySetUp), $added);
    }

    private static function time(WebServer $web, string $middleware, int $round): float
    {
        $path = '/timed?' . http_build_query(['through' => array_filter([$middleware])]);
        $headers = $middleware === self::NEW_KEYS ? ["X-User: $round"] : [];
        $started = hrtime(true);
        $web->body($path, $headers);
        return (hrtime(true) - $started) / 1e9;
    }
}
