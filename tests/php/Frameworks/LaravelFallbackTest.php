<?php

namespace Tests\Frameworks;

use Tests\Support\Laravel;
use Tests\Support\Machine;
use Tests\Support\TestCase;

/** Laravel's own limiter counts wherever Tally's would let more through. */
final class LaravelFallbackTest extends TestCase
{
    private const TAKEN_OVER = "Laravel's own rate limiter has taken over";

    private function application(string $cache, array $settings = []): Laravel
    {
        return (new Laravel($this->site('mysql', $settings)))->useCache($cache);
    }

    /** Of 60 requests that take turns among the hosts, for a limit of 10. */
    private static function admitted(Laravel ...$hosts): int
    {
        $servers = array_map(fn($host) => $host->serve(workers: 1), $hosts);
        $get = fn($number) => $servers[$number % count($servers)]->get('/ten')['status'];
        return array_count_values(array_map($get, range(1, 60)))[200];
    }

    /**
     * @testWith ["redis", {"cluster": 0}, false]
     *           ["database", {"cluster": 0, "database": ""}, false]
     *           ["database", {}, false]
     *           ["redis", {}, true]
     */
    public function testThreeHostsThatShareACacheShareALimit(string $cache, array $settings, bool $isTallys): void
    {
        $app = $this->application($cache, $settings);
        $this->assertSame(10, self::admitted($app, $app->onAnotherHost(), $app->onAnotherHost()));
        $statistics = $app->artisan('tally', 'limits', 'stats', '--json')->json();
        $this->assertSame($isTallys ? ['throttle:ten'] : [], array_column($statistics, 'name'));
        $this->assertSame('', $app->site->log());
    }

    public function testAFileCacheOnAVolumeMayBeSharedToo(): void
    {
        $app = $this->application('file');
        $volume = $app->site->environment['CACHE_PATH'] = '/dev/shm/tally-test-' . bin2hex(random_bytes(8));
        try {
            $this->assertSame(10, self::admitted($app, $app->onAnotherHost(), $app->onAnotherHost()));
        } finally {
            exec('rm -r ' . escapeshellarg($volume));
        }
    }

    /**
     * @testWith ["redis"]
     *           ["database"]
     */
    public function testASharedCountIsClearedFromAnyHostAndItsServerIsSparedAFlood(string $cache): void
    {
        $app = $this->application($cache, ['database' => '']);
        $web = $app->serve();
        $useUp = fn() => array_map(fn() => $web->get('/ten', ['X-User: 7'])['status'], range(1, 11));
        $tenAndARefusal = [...array_fill(0, 10, 200), 429];
        $this->assertSame($tenAndARefusal, $useUp());

        $elsewhere = $app->onAnotherHost();
        $elsewhere->run(static fn() => Illuminate\Support\Facades\RateLimiter::clear(md5('ten7')));
        $this->assertSame($tenAndARefusal, $useUp());
        $limits = fn(string ...$words) => $elsewhere->artisan('tally', 'limits', '--json', ...$words)->json();
        $this->assertSame([10], array_column($limits('show', '7'), 'used'));
        $this->assertSame([], $limits('show', '7', '--name', 'throttle:api'));
        $this->assertSame(['reset' => true], $limits('reset', '7'));
        $this->assertSame($tenAndARefusal, $useUp());
        $this->assertExit(0, $elsewhere->artisan('cache:clear'));
        $this->assertSame($tenAndARefusal, $useUp());

        $commands = fn() => $cache === 'redis'
            ? $app->redis->count('total_commands_processed')
            : $app->site->database->rows("SHOW GLOBAL STATUS LIKE 'Questions'")[0][1];
        $before = $commands();
        $flood = $app->run(static fn() => App\Visit::statuses(300, '/ten', user: '7'));
        $this->assertSame([429 => 300], array_count_values($flood));
        $this->assertBetween(10, 150, $commands() - $before);
        $this->assertSame(0, $app->cacheEntries());
    }

    public function testWithTheClustersDatabaseAwayTheSharedCacheCounts(): void
    {
        $app = $this->application('redis', ['cluster' => 1]);
        $app->configure('tally', ['settings' => ['cluster_store' => '']]);
        $app->site->settings['database'] = $this->deadDatabase();
        $hosts = [$app->onAnotherHost(), $app->onAnotherHost(), $app->onAnotherHost()];
        $this->assertSame(10, self::admitted(...$hosts));
        $this->assertSame(1, substr_count($app->site->log(), self::TAKEN_OVER));
    }

    public function testHitsThatLaravelCountedDuringAnOutageStillCountAfterIt(): void
    {
        $app = $this->application('redis');
        $admit = fn(int $count) => $app->run(static function () use ($count) {
            return count(array_keys(App\Visit::statuses($count, '/ten'), 200));
        });
        $this->assertSame(2, $admit(2));
        $allowKeys = fn(string $keys) => $app->redis->client()->acl('SETUSER', 'default', 'resetkeys', $keys);
        $allowKeys('~[^t]*');
        $this->assertSame(5, $admit(5));
        $this->assertHas(self::TAKEN_OVER, $app->site->log());
        $allowKeys('~*');
        $isBack = static fn() => !tally_limit('any', 1000, 1)->degraded;
        Machine::waitFor('the host to ask the server again', fn() => $app->run($isBack));
        $this->assertSame(3, $admit(10));
    }

    /**
     * @testWith ["not loaded"]
     *           ["a stand-in"]
     *           ["no store"]
     */
    public function testWithoutTheExtensionOrItsStoreLaravelCountsAndSaysSoOnce(string $fault): void
    {
        $app = $this->application('file');
        $app->site->hasTally = $fault !== 'not loaded';
        $app->site->settings['dir'] = Machine::folder('roots');
        $app->site->settings['fail_open'] = (int) ($fault !== 'no store');
        $this->assertExit(0, $app->site->with(['dir' => Machine::folder('build')])->php(["$app->folder/artisan.php"]));
        $this->assertSame('', $app->site->log(), 'a build has nothing to say');

        $this->assertSame(10, self::admitted($app));
        $lines = preg_grep('/' . self::TAKEN_OVER . '/', explode("\n", $app->site->log()));
        $this->assertCount(1, $lines);
        $this->assertHas($fault === 'not loaded' ? 'not loaded' : $app->site->settings['dir'], reset($lines));
        $app->useOwnThrottle();
        $count = $app->run(static fn() => Illuminate\Support\Facades\RateLimiter::attempts(md5('ten127.0.0.1')));
        $this->assertSame(10, $count);
    }

    public function testALimitThatWasUsedBeforeTallyCameStaysUsed(): void
    {
        $app = $this->application('file');
        $app->run(static function () {
            tally_freeze_time(time() - 3600);
            App\Visit::status('/own');
        });
        $app->useOwnThrottle();
        $this->assertSame([200], $app->run(static fn() => App\Visit::statuses(1, '/api')));
        $app->useOwnThrottle(false);
        $this->assertSame([[200, 429], 2, [200, 200, 429], 1], $app->run(static function () {
            $limiter = app(Illuminate\Cache\RateLimiter::class);
            $seen = [App\Visit::statuses(2, '/api'), $limiter->attempts(md5('api127.0.0.1'))];
            $limiter->clear(md5('api127.0.0.1'));
            return [...$seen, App\Visit::statuses(3, '/api'), count(tally_admin('limits'))];
        }));
    }

    public function testTenantsWhoseRedisOrDatabaseIsTheirOwnStayApart(): void
    {
        $app = $this->application('database', ['database' => '']);
        $app->site->database->pdo()->exec('CREATE TABLE ann_cache LIKE cache');
        $this->assertSame([[200, 420], [200, 420]], $app->run(static function () {
            $central = App\Visit::statuses(2, '/own');
            app('db')->connection()->setTablePrefix('ann_');
            return [$central, App\Visit::statuses(2, '/own')];
        }));
        $this->assertSame(0, $app->site->database->number('SELECT COUNT(*) FROM ann_cache'));

        $app->useCache('redis');
        $this->assertSame([[200, 420], [200, 420]], $app->run(static function () {
            $central = App\Visit::statuses(2, '/own');
            app('redis')->connection()->client()->setOption(Redis::OPT_PREFIX, 'ann:');
            return [$central, App\Visit::statuses(2, '/own')];
        }));
        $this->assertSame([200, 420], $app->run(static function () {
            config(['database.redis.default.database' => 2]);
            return App\Visit::statuses(2, '/own');
        }));
    }

    public function testKeysThatFindNoRoomAreCountedInTheCache(): void
    {
        $app = $this->application('array', ['max_size' => '4M']);
        [$kept, $statuses] = $app->run(static function () {
            $limiter = app(Illuminate\Cache\RateLimiter::class);
            for ($n = 0; $n < 12_000; $n++) {
                $limiter->hit("a flood of keys that are each of them rather long, and that go on and on: $n");
            }
            $visit = fn($host) => implode(' ', App\Visit::statuses(3, '/api', "203.0.113.$host"));
            return [count(tally_admin('limits')), array_count_values(array_map($visit, range(1, 100)))];
        });
        $this->assertBetween(1000, 11_000, $kept);
        $this->assertSame(['200 200 429' => 100], $statuses);
        $this->assertSame(1, substr_count($app->site->log(), self::TAKEN_OVER));
    }

    /** @group since-trixie */
    public function testArtisanSaysWhoCounts(): void
    {
        $app = $this->application('file');
        $about = ["$app->folder/artisan.php", 'about', '--only=tally', '--json'];
        $who = fn() => $this->assertExit(0, $app->site->php($about))->json();
        $this->assertSame(['tally' => ['rate_limiter' => 'Tally']], $who());
        $app->useCache('database');
        $this->assertSame(['tally' => ['rate_limiter' => 'Laravel']], $who());
        $app->setThrottle('always');
        $this->assertSame(['tally' => ['rate_limiter' => 'Tally']], $who());
        $app->setThrottle(true);
        $app->site->settings['database'] = '';
        $this->assertSame(['tally' => ['rate_limiter' => 'Tally']], $who());
    }
}
