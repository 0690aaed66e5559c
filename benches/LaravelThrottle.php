<?php

declare(strict_types=1);

namespace Tests\Bench;

use Tests\Support\Laravel;
use Tests\Support\PostgresServer;
use Tests\Support\Process;
use Tests\Support\WebServer;

/**
 * What a throttle adds to a route of Laravel's `api` group.
 *
 * Each set-up is an application of its own. A round asks them all for each page, so that they meet the same noise.
 */
final class LaravelThrottle
{
    private const ROUNDS = 500;
    private const USERS = 200;
    private const NONE = '';
    private const PLAIN = 'throttle:1000000,1';
    private const NAMED = 'throttle:roomy';
    private const NEW_KEYS = 'throttle:ten';
    private const BY_USER = 'throttle:hourly';
    private const FLOOR = 'App\FindsTheKey';
    private const ON_REDIS = "Laravel's own on Redis";

    public static function onOneHost(): void
    {
        $added = self::addedTimes([
            'theirs' => self::serve('redis', throttle: false),
            'socket' => self::serve('redis on a socket', throttle: false),
            'always' => self::serve('redis', throttle: 'always'),
            'file' => self::serve('file', throttle: true),
            'left' => self::serve('redis', throttle: true, settings: ['cluster' => 0]),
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
    }

    /** Users take turns, each under the limit, and so do the hosts. The first pass begins their windows. */
    public static function onThreeHosts(int $passes = 5): void
    {
        foreach (['Valkey', 'MariaDB', 'PostgreSQL'] as $server) {
            $ours = self::sharing($server, throttle: true);
            $theirs = self::sharing($server, throttle: false);
            $fleets = ['ours' => self::threeHosts($ours), 'theirs' => self::threeHosts($theirs)];
            $first = self::addedByUsersInTurn($fleets, from: 0, passes: 1);
            $later = self::addedByUsersInTurn($fleets, from: self::USERS, passes: $passes);
            if (str_contains($ours->site->log(), 'taken over')) {
                throw new \RuntimeException($ours->site->log());
            }
            $peer = "Laravel's own on $server";
            Table::atMost("added on three hosts that share $server", $later['ours'], $peer, $later['theirs'], 0.5);
            Table::atMost('the same, as a window begins', $first['ours'], $peer, $first['theirs'], null);
        }
    }

    /** An application whose cache is on this server, and that has no setting of Tally's. */
    private static function sharing(string $server, bool $throttle): Laravel
    {
        $app = self::application($server === 'Valkey' ? 'redis' : 'database', $throttle, ['database' => '']);
        if ($server === 'PostgreSQL') {
            $database = PostgresServer::shared()->create();
            $database->pdo()->exec('CREATE TABLE cache (key VARCHAR(255) PRIMARY KEY, value TEXT, expiration INT)');
            $connection = ['driver' => 'pgsql', 'url' => $database->url, 'charset' => 'utf8'];
            $app->configure('database', ['default' => 'own', 'connections' => ['own' => $connection]]);
            $app->site->extensions[] = 'pdo_pgsql';
        }
        return $app;
    }

    /** @return list<WebServer> */
    private static function threeHosts(Laravel $app): array
    {
        return array_map(fn() => self::start($app->onAnotherHost()), range(1, 3));
    }

    /** By fleet, the median of the seconds that the throttle added. */
    private static function addedByUsersInTurn(array $fleets, int $from, int $passes): array
    {
        $added = [];
        $order = [self::NONE, self::BY_USER];
        for ($turn = $from; $turn < $from + $passes * self::USERS; $turn++) {
            $user = $turn % self::USERS;
            foreach ($fleets as $name => $hosts) {
                $web = $hosts[$turn % count($hosts)];
                self::time($web, self::NONE, $user);
                shuffle($order);
                $times = array_combine($order, array_map(fn($one) => self::time($web, $one, $user), $order));
                $added[$name][] = $times[self::BY_USER] - $times[self::NONE];
            }
        }
        return array_map(Table::median(...), $added);
    }

    private static function serve(string $cache, bool|string $throttle, array $settings = []): WebServer
    {
        return self::start(self::application($cache, $throttle, $settings));
    }

    private static function start(Laravel $app): WebServer
    {
        return Frameworks::serveAsInProduction($app->site, $app->serve(workers: 1));
    }

    /** Redis is on loopback, as Laravel's settings have it, unless a socket is asked for. */
    private static function application(string $cache, bool|string $throttle, array $settings): Laravel
    {
        $site = Frameworks::site();
        $site->settings = $settings + $site->settings;
        $app = (new Laravel($site))->useCache(strtok($cache, ' '));
        if ($cache === 'redis') {
            $address = ['REDIS_SOCKET' => '127.0.0.1', 'REDIS_PORT' => (string) $app->redis->port];
            $site->environment = $address + $site->environment;
        }
        $app->setThrottle($throttle);
        Process::run(['composer', 'dump-autoload', '--optimize', '--no-interaction'], cwd: $app->folder);
        return $app;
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

    private static function time(WebServer $web, string $middleware, int $user): float
    {
        $path = '/timed?' . http_build_query(['through' => array_filter([$middleware])]);
        $headers = in_array($middleware, [self::NEW_KEYS, self::BY_USER], true) ? ["X-User: $user"] : [];
        $started = hrtime(true);
        $web->body($path, $headers);
        return (hrtime(true) - $started) / 1e9;
    }
}
