<?php

namespace Tests\Frameworks;

use Tests\Support\Machine;
use Tests\Support\RedisServer;
use Tests\Support\Site;
use Tests\Support\Symfony;
use Tests\Support\TestCase;

/** Tally\Symfony\Limiter and its factory, in the place of Symfony's own. */
final class SymfonyLimiterTest extends TestCase
{
    private const TOO_LONG = 'Symfony\Component\RateLimiter\Exception\MaxWaitDurationExceededException';

    /** The YAML that puts Tally's factory in the place of a configured limiter. */
    private static function factory(string $name, int $limit, int $period, string $settings = ''): string
    {
        $own = "{policy: fixed_window, limit: $limit, interval: '$period seconds', lock_factory: ~, $settings}";
        $tallys = "{class: Tally\Symfony\LimiterFactory, arguments: [$name, $limit, $period], public: true}";
        return "{framework: {rate_limiter: {{$name}: $own}}, services: {limiter.$name: $tallys}}";
    }

    /**
     * @testWith [true]
     *           [false]
     */
    public function testReservationsQueueAndOneThatWouldWaitTooLongBooksNothing(bool $hasTally): void
    {
        $site = Symfony::install($this->site());
        $site->hasTally = $hasTally;
        [$fake, $noon] = [Machine::ROOT . '/php/fake.php', self::NOON];
        $seen = $site->run(static function () use ($fake, $noon) {
            require $fake;
            $limiter = new \Tally\Symfony\Limiter('k', 3, 60);
            $turn = fn(...$arguments) => (int) $limiter->reserve(...$arguments)->getTimeToAct() - $noon;
            $takeAt = fn(int $seconds) => tally_freeze_time($noon + $seconds) ?? $limiter->consume()->isAccepted();
            return [
                'taken' => [$takeAt(0), $takeAt(10), $takeAt(20)],
                'first' => $turn(),
                'too long' => strtok(attempt(fn() => $turn(2, 59.9)), ':'),
                'next' => [$turn(2, 60), $turn(3)],
                'too many' => strtok(attempt(fn() => $turn(4)), ':'),
                'later' => [$takeAt(139), $takeAt(199), $takeAt(200)],
            ];
        });
        $this->assertSame([
            'taken' => [true, true, true],
            'first' => 60,
            'too long' => self::TOO_LONG,
            'next' => [80, 140],
            'too many' => 'InvalidArgumentException',
            'later' => [false, false, true],
        ], $seen);
    }

    /**
     * @testWith [0, 5, 1]
     *           [0, 50000, 10000]
     *           [1, 5, 1]
     *           [1, 50000, 10000]
     */
    public function testRacingReservationsFillEachPeriodAndNoMore(int $cluster, int $limit, int $tokens): void
    {
        $site = Symfony::install($this->site($cluster ? 'mysql' : 'sqlite', ['cluster' => $cluster, 'timeout' => 30]));
        $sites = $cluster ? Symfony::hosts($site) : [$site, $site, $site];
        $times = array_merge(...Site::race($sites, 1, static function () use ($limit, $tokens) {
            $limiter = new \Tally\Symfony\Limiter('k', $limit, 3600);
            return times(10, fn() => $limiter->reserve($tokens)->getTimeToAct());
        }));
        sort($times);
        foreach (array_slice($times, 5) as $n => $time) {
            // The first five act when they have been answered, a moment after they were counted.
            $this->assertBetween($n < 5 ? 3599 : 3599.9, 3700, $time - $times[$n], "reservation $n");
        }
        $this->assertFalse($sites[2]->run(static function () use ($limit) {
            return (new \Tally\Symfony\Limiter('k', $limit, 3600))->consume()->isAccepted();
        }));
    }

    /** Within one window, Symfony's fixed one and Tally's sliding one are the same. */
    public function testRandomCallsAreAnsweredAsBySymfonysOwn(): void
    {
        $seed = Machine::seed();
        [$own, $tallys] = Symfony::install($this->site())->run(static function () use ($seed) {
            $storage = new \Symfony\Component\RateLimiter\Storage\InMemoryStorage();
            $settings = ['policy' => 'fixed_window', 'interval' => '1 hour'];
            $factories = [
                fn($id, $limit) => new \Symfony\Component\RateLimiter\RateLimiterFactory(
                    compact('id', 'limit') + $settings,
                    $storage
                ),
                fn($id, $limit) => new \Tally\Symfony\LimiterFactory($id, $limit, 3600),
            ];
            // Symfony 5.4 tells nobody who is accepted to wait, and can owe tokens.
            $isOld = \App\Kernel::MAJOR_VERSION < 6;
            $minutes = fn($limit) => (int) round(($limit->getRetryAfter()->getTimestamp() - time()) / 60);
            $describe = fn($limit) => [
                $limit->isAccepted(),
                $limit->getRemainingTokens(),
                $limit->getLimit(),
                $isOld && $limit->isAccepted() ? 0 : $minutes($limit),
            ];
            return array_map(function ($factory) use ($seed, $describe, $isOld) {
                mt_srand($seed);
                $any = fn(...$choices) => $choices[mt_rand(0, count($choices) - 1)];
                [$small, $large] = [$factory('small', 4), $factory('large', 9)];
                return times(1500, function () use ($any, $small, $large, $describe, $isOld) {
                    [$key, $tokens] = [$any(null, '', 'ann', '7'), $any(0, 1, 1, 2, 3, 5, $isOld ? 1 : -2)];
                    $limiter = $any($small, $large)->create($key);
                    $parts = [$large->create($key), $small->create($key)];
                    $both = new \Symfony\Component\RateLimiter\CompoundLimiter($parts);
                    $answer = attempt(fn() => match (mt_rand(0, 9)) {
                        0 => $any($limiter, $both)->reset(),
                        1, 2 => $describe($both->consume($tokens)),
                        3, 4 => $describe($limiter->reserve(max($tokens, 1), 30)->getRateLimit()),
                        default => $describe($limiter->consume($tokens)),
                    });
                    return is_string($answer) ? strtok($answer, ':') : $answer;
                });
            }, $factories);
        });
        foreach ($own as $n => $answer) {
            $this->assertSame($answer, $tallys[$n], "call $n of seed $seed");
        }
        $this->assertContains(self::TOO_LONG, $own);
        $this->assertContains([false, 0, 4, 60], $own);
    }

    public function testALimitMayBeLargerThanALog(): void
    {
        $this->assertSame([true, false, true], Symfony::install($this->site())->run(static function () {
            $limiter = new \Tally\Symfony\Limiter('k', 50_000, 86400);
            $accepted = [$limiter->consume(50_000)->isAccepted(), $limiter->consume()->isAccepted()];
            $limiter->reset();
            return [...$accepted, $limiter->consume()->isAccepted()];
        }));
    }

    public function testTheFactoryKeepsIdsAndKeysApartAndSupportFindsAKeyByItsValue(): void
    {
        $site = Symfony::install($this->site());
        $take = static fn() => array_map(
            fn($one) => (new \Tally\Symfony\LimiterFactory($one[0], 1, 60))->create($one[1])->consume()->isAccepted(),
            [['export', 'alice'], ['api', 'a:b'], ['api:a', 'b'], ['api', null], ['', 'b'], [str_repeat('i', 101), 'b']]
        );
        $this->assertSame([true], array_unique($site->run($take)));
        $this->assertMatchesRegularExpression('/export +alice/', $site->command('limits', 'show', 'alice')->output());
        $this->assertExit(0, $site->command('limits', 'reset', 'alice'));
        $this->assertSame([true, false, false, false, false, false], $site->run($take));
    }

    public function testHostsShareALimitWhoseStorageTheyWouldHaveShared(): void
    {
        $redis = new RedisServer();
        $locks = Machine::folder('locks');
        $site = Symfony::install(
            $this->site(settings: ['cluster' => 0]),
            Symfony::cacheOn($redis),
            "framework: {lock: 'flock://$locks'}",
            'framework: {cache: {pools: {local: {adapter: cache.adapter.array}}}}',
            self::factory('shared', 2, 60),
            'framework: {rate_limiter: {shared: {policy: sliding_window}}}',
            self::factory('local', 2, 60, 'cache_pool: local'),
        );
        $site->extensions = [...$site->extensions, ...RedisServer::EXTENSIONS];
        $take = static function () {
            require_once 'Symfony/Component/Lock/autoload.php';
            $container = kernel()->getContainer();
            $limiters = [
                $container->get('limiter.shared')->create('k'),
                $container->get('limiter.local')->create('k'),
                new \Tally\Symfony\Limiter('made with new', 2, 60),
                new \Tally\Symfony\Limiter('for each host', 2, 60, cluster: false),
            ];
            $accepted = fn($limiter) => array_sum(times(3, fn() => (int) $limiter->consume()->isAccepted()));
            $reserving = new \Tally\Symfony\Limiter('reserved', 1, 60);
            return [...array_map($accepted, $limiters), $reserving->reserve()->getWaitDuration() > 50];
        };
        $this->assertSame(
            [[2, 2, 2, 2, false], [0, 2, 0, 2, true], [0, 2, 0, 2, true]],
            array_map(fn($host) => $host->run($take), Symfony::hosts($site))
        );
        $socket = $redis->socket;
        $stored = static function () use ($socket) {
            $client = new \Redis();
            $client->connect($socket);
            return implode($client->mGet($client->keys('*')));
        };
        $this->assertHas('SlidingWindow', $site->run($stored));
        $this->assertNotEmpty(glob("$locks/*"), "Symfony's limiter takes the application's lock");

        // Once Tally has that Redis, Symfony finishes its windows and begins no more.
        $symfonys = $redis->keys();
        $handedOver = Symfony::hosts($site->with(['cluster' => 'auto', 'dir' => Machine::folder('stores')]));
        $this->assertSame([0, 2, 0, 2, true], $handedOver[0]->run($take));
        $takeAnother = static function () {
            $limiter = kernel()->getContainer()->get('limiter.shared')->create('another');
            return $limiter->consume()->isAccepted();
        };
        $this->assertSame([true, true, false], array_map(fn($host) => $host->run($takeAnother), $handedOver));
        $this->assertSame([], array_diff(preg_grep('/^tally:/', $redis->keys(), PREG_GREP_INVERT), $symfonys));
    }

    public function testWithoutTallySymfonysOwnTakesOverOrTheErrorSaysWhy(): void
    {
        $missing = Symfony::install($this->site());
        $unusable = $missing->with(['dir' => $missing->write('not a folder', '') . '/stores']);
        $missing->hasTally = false;
        foreach ([$missing, $unusable] as $site) {
            $this->assertSame([true, false, true, null], $site->run(static function () {
                kernel();
                $limiter = new \Tally\Symfony\Limiter('k', 1, 60);
                $accepted = times(2, fn() => $limiter->consume()->isAccepted());
                return [...$accepted, $limiter->reserve()->getWaitDuration() > 50, $limiter->reset()];
            }));
        }
        $this->assertSame(1, substr_count($missing->log(), 'have taken over'), $missing->log());
        $withoutTheBundle = static fn() => attempt(fn() => (new \Tally\Symfony\Limiter('k', 1, 60))->consume());
        $this->assertHas("Tally's extension is not loaded", $missing->run($withoutTheBundle));
    }

    /** @group since-trixie */
    public function testMessengerWaitsForItsTransportsLimiter(): void
    {
        $site = Symfony::install(
            $this->site(),
            self::factory('mail', 2, 1),
            "framework: {messenger: {enabled: true, transports: {mail: {dsn: 'in-memory://', rate_limiter: mail}}}}",
            'services: {transport: {alias: messenger.transport.mail, public: true}}',
        );
        $times = $site->run(static function () {
            require_once 'Symfony/Component/Console/autoload.php';
            $kernel = kernel();
            $message = new \Symfony\Component\Messenger\Envelope(new \stdClass());
            times(4, fn() => $kernel->getContainer()->get('transport')->send($message));
            $times = [];
            $kernel->getContainer()->get('event_dispatcher')->addListener(
                \Symfony\Component\Messenger\Event\WorkerMessageFailedEvent::class,
                function () use (&$times) {
                    $times[] = microtime(true);
                }
            );
            $command = ['messenger:consume', 'receivers' => ['mail'], '--limit' => 4, '--no-reset' => true];
            (new \Symfony\Bundle\FrameworkBundle\Console\Application($kernel))->doRun(
                new \Symfony\Component\Console\Input\ArrayInput($command),
                new \Symfony\Component\Console\Output\NullOutput()
            );
            return $times;
        });
        $this->assertCount(4, $times);
        // The first message is slow to handle, since its classes are loaded.
        $this->assertGreaterThan(0.8, $times[2] - $times[0]);
        $this->assertGreaterThan(0.95, $times[3] - $times[1]);
    }

    /** @group since-forky */
    public function testTheHttpClientPausesEachRequestUntilItsTurn(): void
    {
        $pauses = Symfony::install($this->site())->run(static function () {
            $pauses = [];
            $pause = function (float $seconds) use (&$pauses) {
                $pauses[] = (int) round($seconds / 60);
            };
            $info = ['pause_handler' => $pause];
            $response = fn() => new \Symfony\Component\HttpClient\Response\MockResponse('', $info);
            $client = new \Symfony\Component\HttpClient\ThrottlingHttpClient(
                new \Symfony\Component\HttpClient\MockHttpClient($response),
                new \Tally\Symfony\Limiter('api', 2, 600)
            );
            times(7, fn() => $client->request('GET', 'https://example.org/'));
            return $pauses;
        });
        $this->assertSame([10, 10, 20, 20, 30], $pauses);
    }

    /** @group since-forky */
    public function testTheFactoryIsAutowiredAndMayBePartOfACompoundOne(): void
    {
        $site = Symfony::install(
            $this->site(),
            self::factory('export', 2, 60),
            self::factory('daily', 3, 86400),
            'framework: {rate_limiter: {both: {policy: compound, limiters: [export, daily]}}}',
            'services: {Exports: {class: Exports, autowire: true, public: true}}',
        );
        $this->assertSame([true, true, false, false, 0], $site->run(static function () {
            eval('use Symfony\Component\RateLimiter\RateLimiterFactoryInterface as Factory;
                class Exports { function __construct(public Factory $exportLimiter, public Factory $bothLimiter) {} }');
            $exports = kernel()->getContainer()->get('Exports');
            return [
                ...times(3, fn() => $exports->bothLimiter->create('ann')->consume()->isAccepted()),
                $exports->exportLimiter->create('ann')->consume()->isAccepted(),
                (new \Tally\Symfony\LimiterFactory('daily', 3, 86400))->create('ann')->consume(0)->getRemainingTokens(),
            ];
        }));
    }
}
