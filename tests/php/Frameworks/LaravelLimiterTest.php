<?php

namespace Tests\Frameworks;

use Tests\Support\Frameworks;
use Tests\Support\Laravel;
use Tests\Support\Machine;
use Tests\Support\TestCase;

/** Where Tally's limiter is in charge, Laravel's own calls go on working. */
final class LaravelLimiterTest extends TestCase
{
    private const ALIASES = 'class_alias(Illuminate\Support\Facades\RateLimiter::class, "RateLimiter");
        class_alias(Illuminate\Support\Facades\Route::class, "Route");
        class_alias(Illuminate\Cache\RateLimiting\Limit::class, "Limit");';

    private Laravel $app;

    protected function setUp(): void
    {
        parent::setUp();
        $this->app = new Laravel($this->site('mysql'));
    }

    protected function assertPostConditions(): void
    {
        $this->assertSame('', $this->app->site->log());
    }

    private function inTheApp(\Closure $closure, string $prelude = '')
    {
        return $this->app->run($closure, "$prelude require_once 'Illuminate/autoload.php';" . self::ALIASES);
    }

    private function listed(string ...$words): array
    {
        $lines = $this->app->site->command('limits', 'show', '--json', ...$words)->json();
        return array_map(fn($line) => [$line['name'] ?? null, $line['key'], $line['used'], $line['limit']], $lines);
    }

    public function testTheFacadesHitsCountAgainstTheMiddleware(): void
    {
        $status = $this->inTheApp(static function () {
            array_map(fn() => RateLimiter::hit(md5('loginann@example.org|127.0.0.1')), range(1, 5));
            return App\Visit::status('/login?email=ann@example.org');
        });
        $this->assertSame(429, $status);
        $this->assertSame([['throttle:login', 'ann@example.org|127.0.0.1', 5, 5]], $this->listed());
    }

    /** @group since-trixie */
    public function testIncrementLocksALoginAsTheStarterKitsTestsExpect(): void
    {
        $this->app->useCache('array')->site->environment['APP_ENV'] = 'testing';
        $this->assertSame([429, 1], $this->inTheApp(static function () {
            RateLimiter::increment(md5('login' . implode('|', ['ann@example.org', '127.0.0.1'])), amount: 5);
            return [App\Visit::status('/login?email=ann@example.org'), count(tally_admin('limits'))];
        }));
    }

    /**
     * @testWith ["file"]
     *           ["sqlite"]
     */
    public function testTheFacadeSeesAndClearsWhatTheMiddlewareCounted(string $cache): void
    {
        $web = $this->app->useCache($cache)->serve();
        $get = fn() => $web->get('/ten', ['X-User: 7'])['status'];
        $this->assertSame([200 => 10, 429 => 1], array_count_values(array_map($get, range(1, 11))));
        $this->assertSame([['throttle:ten', '7', 10, 10]], $this->listed());

        [$seen, $seconds] = $this->inTheApp(static function () {
            $key = md5('ten7');
            $seen = [RateLimiter::remaining($key, 10), RateLimiter::attempts($key)];
            $seen[] = RateLimiter::tooManyAttempts($key, 10);
            $seconds = RateLimiter::availableIn($key);
            RateLimiter::clear($key);
            return [$seen, $seconds];
        });
        $this->assertSame([0, 10, true], $seen);
        $this->assertBetween(30, 60, $seconds);
        $this->assertSame(200, $get());
    }

    /**
     * @testWith [true]
     *           [false]
     */
    public function testTwoApplicationsUnderOnePhpIniAreApart(bool $isACopy): void
    {
        $visit = static fn() => App\Visit::statuses(2, '/own');
        $other = $this->app->on(clone $this->app->site);
        if ($isACopy) {
            $other->site->environment['CACHE_PATH'] = Machine::folder('cache');
        } else {
            $this->app->useCache('array');
            $other->useCache('array')->site->environment['APP_KEY'] = str_repeat('o', 32);
        }
        $this->assertSame([200, 420], $this->app->run($visit));
        $this->assertSame([200, 420], $other->run($visit));
        $this->assertSame([420, 420], $this->app->run($visit));
    }

    public function testANewReleaseThatLinksToTheSameCacheKeepsItsLimits(): void
    {
        $shared = Machine::folder('shared');
        $statuses = [];
        foreach (['1', '2'] as $release) {
            symlink($shared, "{$this->app->folder}/$release");
            $this->app->site->environment['CACHE_PATH'] = "{$this->app->folder}/$release";
            $statuses[] = $this->app->run(static fn() => App\Visit::status('/own'));
        }
        $this->assertSame([200, 420], $statuses);
        $this->assertCount(1, $this->listed());
    }

    /** @group since-forky */
    public function testAnAfterLimitCountsNoRequestThatIsStillInFlight(): void
    {
        $this->assertSame([[200, 200, 200], [404, 404, 429]], $this->inTheApp(static function () {
            $isMissing = fn($response) => $response->getStatusCode() === 404;
            RateLimiter::for('misses', fn() => Limit::perMinute(2)->after($isMissing));
            $within = fn($depth) => $depth > 0 ? json_decode(App\Visit::response("/nest/$depth")->getContent()) : [];
            Route::get('/nest/{depth}', fn($depth) => [200, ...$within($depth - 1)])->middleware('throttle:misses');
            Route::get('/missing', fn() => abort(404))->middleware('throttle:misses');
            return [$within(3), App\Visit::statuses(3, '/missing')];
        }));
        $this->assertSame([['throttle:misses', '', 2, 2]], $this->listed());
    }

    /**
     * @testWith ["file"]
     *           ["database"]
     */
    public function testAGuestOnIpv6IsKnownByTheNetwork(string $cache): void
    {
        $this->app->useCache($cache);
        $this->assertSame([[200, 200, 429, 429, 429], 200, [200, 200, 200]], $this->inTheApp(static function () {
            $forgive = fn() => RateLimiter::clear('own' . sha1('|' . request()->ip()));
            Route::get('/forgives', $forgive)->middleware('throttle:1,1,own');
            return [
                array_map(fn($host) => App\Visit::status('/bare', "2001:db8:1:2::$host"), range(1, 5)),
                App\Visit::status('/bare', '2001:db8:2:2::1'),
                App\Visit::statuses(3, '/forgives', '2001:db8:1:2::1'),
            ];
        }));
    }

    public function testSupportFindsAndUnblocksACustomerByTheApplicationsOwnValue(): void
    {
        $token = '12|' . 'dJ8sK2mQx7Lp0Zr4Vt9Bn3Wc6Hy1Fa5Ge8Ui2Oo4';
        $visit = static fn() => [
            '7' => App\Visit::statuses(11, '/ten', user: '7')[10],
            '77' => App\Visit::statuses(3, '/bare', user: '77')[2],
            '203.0.113.9' => App\Visit::statuses(3, '/bare', '203.0.113.9')[2],
            '2001:db8:1:2::5' => App\Visit::statuses(3, '/bare', '2001:db8:1:2::5')[2],
            'ann@example.org' => App\Visit::statuses(6, '/login?email=ann@example.org')[5],
            $token => App\Visit::statuses(2, '/token', server: ['HTTP_AUTHORIZATION' => "Bearer $token"])[1],
            'invite:9' => array_map(fn() => RateLimiter::attempt('invite:9', 1, fn() => 200) ?: 429, [1, 2])[1],
        ];
        $blocked = $this->inTheApp($visit);
        $this->assertSame([429], array_values(array_unique($blocked)));

        $web = $this->app->serve();
        $search = fn($text) => $web->body("/tally?tally_show=limits&tally_find=$text", ['X-Gate: 1', 'X-User: owner']);
        $this->assertHas('Refused or banned now: 7', $search(''));
        $this->assertStringNotContainsString(substr($token, 10), $search('') . json_encode($this->listed()));
        foreach (array_slice(array_keys($blocked), 1) as $value) {
            $this->assertHas('Refused or banned now: 1<', $search(urlencode($value)));
        }
        foreach (array_keys($blocked) as $position => $value) {
            $this->assertCount(1, $this->listed($value), $value);
            $this->assertTrue($this->app->site->command('limits', 'reset', $value, '--json')->json()['reset']);
            $this->assertCount(count($blocked) - $position - 1, $this->listed());
        }
        $this->assertSame(200, $web->get('/ten', ['X-User: 7'])['status']);
    }

    public function testTheFacadeCanBeMockedInPart(): void
    {
        $this->assertSame(429, $this->inTheApp(static function () {
            require 'Mockery/autoload.php';
            RateLimiter::partialMock()->shouldReceive(['tooManyAttempts' => true, 'availableIn' => 5]);
            RateLimiter::for('api', fn() => Limit::perMinute(9));
            return App\Visit::status('/api');
        }));
    }

    public function testAKeyWithAnApostropheIsLikeAnyOther(): void
    {
        $this->assertSame([true, 0, false, 2], $this->inTheApp(static function () {
            $ask = fn() => [RateLimiter::tooManyAttempts("o'brien", 2), RateLimiter::remaining("o'brien", 2)];
            array_map(fn() => RateLimiter::hit("o'brien"), [1, 2]);
            $before = $ask();
            RateLimiter::clear("o'brien");
            return [...$before, ...$ask()];
        }));
    }

    public function testAQueuedJobSharesANamedLimiterWithItsRoute(): void
    {
        $this->assertSame([1, 429, 63], $this->inTheApp(static function () {
            Illuminate\Support\Carbon::setTestNow(now());
            RateLimiter::for('mail', fn() => Limit::perMinute(1)->by('tenant 3'));
            Route::get('/mail', fn() => 'ok')->middleware('throttle:mail');
            $job = new class {
                public function release($seconds)
                {
                    return $seconds;
                }
            };
            $run = fn() => (new Illuminate\Queue\Middleware\RateLimited('mail'))->handle($job, fn() => 1);
            return [$run(), App\Visit::status('/mail'), $run()];
        }));
        $this->assertSame([['throttle:mail', 'tenant 3', 1, 1]], $this->listed());
    }

    public function testClearingTheCacheEndsOnlyItsOwnLimits(): void
    {
        $visit = static fn() => App\Visit::statuses(2, '/own');
        $other = $this->app->on(clone $this->app->site);
        $other->site->environment['APP_KEY'] = str_repeat('o', 32);
        mkdir("{$this->app->folder}/storage/cache");
        $this->assertSame([[200, 420], [200, 420]], [$this->app->run($visit), $other->run($visit)]);
        $artisan = fn(string ...$words) => $this->app->site->php(["{$this->app->folder}/artisan.php", ...$words]);

        $this->assertExit(0, $artisan('cache:clear', 'array'));
        $this->assertSame([420, 420], $this->app->run($visit));
        $this->assertExit(0, $artisan('cache:clear'));
        $this->assertSame([[200, 420], [420, 420]], [$this->app->run($visit), $other->run($visit)]);
    }

    public function testAnApplicationsOwnClassesAndMocksStay(): void
    {
        $this->assertSame([[200, 429], 429, 429], $this->inTheApp(static function () {
            require 'Mockery/autoload.php';
            $limiter = Illuminate\Cache\RateLimiter::class;
            $subclass = new class (app($limiter)) extends Illuminate\Routing\Middleware\ThrottleRequests {
            };
            app()->instance('subclass', $subclass);
            Route::get('/subclass', fn() => 'ok')->middleware('subclass:2');
            $seen = [[App\Visit::status('/bare'), App\Visit::statuses(2, '/subclass')[1]]];

            app()->singleton($limiter, fn() => new class (app('cache.store')) extends Illuminate\Cache\RateLimiter {
                public function tooManyAttempts($key, $maxAttempts)
                {
                    return true;
                }
            });
            $seen[] = App\Visit::status('/many');

            app()->singleton($limiter, fn() => new $limiter(app('cache.store')));
            RateLimiter::shouldReceive(['tooManyAttempts' => true, 'availableIn' => 5, 'clear' => null]);
            RateLimiter::clear('key');
            return [...$seen, App\Visit::status('/many')];
        }));
    }

    /**
     * @testWith ["the extension", "array"]
     *           ["the extension", "file"]
     *           ["the fake", "array"]
     *           ["neither", "array"]
     */
    public function testAnApplicationsTestsStartAfreshAndCanTravelAndFlush(string $tally, string $cache): void
    {
        $site = $this->app->useCache($cache)->site;
        $site->environment['APP_ENV'] = 'testing';
        $site->hasTally = $tally === 'the extension';
        $prelude = $tally === 'the fake' ? "require '" . Frameworks::library() . "/fake.php';" : '';
        $test = static function () {
            $seen = [App\Visit::statuses(3, '/api')];
            app('cache')->flush();
            $seen[] = App\Visit::statuses(3, '/api');
            Illuminate\Support\Carbon::setTestNow(now()->addSeconds(62));
            $seen[] = App\Visit::statuses(3, '/api');
            if (function_exists('tally_freeze_time')) {
                Illuminate\Support\Carbon::setTestNow();
                tally_freeze_time(time() + 200);
                $seen[] = App\Visit::statuses(3, '/api');
            }
            return $seen;
        };
        $expected = array_fill(0, $tally === 'neither' ? 3 : 4, [200, 200, 429]);
        $this->assertSame($expected, $this->app->run($test, $prelude));
        $this->assertSame($expected, $this->app->run($test, $prelude));
    }
}
