<?php

namespace Tests\Frameworks;

use Tests\Support\Machine;
use Tests\Support\RedisServer;
use Tests\Support\Site;
use Tests\Support\Symfony;
use Tests\Support\TestCase;

/** A firewall with Tally's limiter lets no more through than with Symfony's own. */
final class SymfonyFirewallTest extends TestCase
{
    private const THREE_IN_15 = "max_attempts: 3, interval: '15 minutes'";
    private const THREE_ANSWERED = ['wrong', 'wrong', 'wrong', 15, 15];
    private const NOTICE = "Symfony's own rate limiters have taken over";

    private static function guess(Site $site, int $count = 5, string $name = 'ann', string $path = '/login'): array
    {
        return $site->run(static function () use ($count, $name, $path) {
            $kernel = kernel();
            return times($count, fn() => $kernel->logIn($name, path: $path));
        });
    }

    /** Symfony 6.4's own limiter rounds 15 minutes up to 16. */
    private function assertThreeAnsweredBySymfonysOwn(array $answers): void
    {
        $this->assertSame(self::THREE_ANSWERED, array_map(fn($answer) => $answer === 16 ? 15 : $answer, $answers));
    }

    /** How many of four guesses on each host have their password checked. */
    private static function answeredBy(array $hosts, string $path = '/login'): int
    {
        $answers = array_merge(...array_map(fn($host) => self::guess($host, 4, path: $path), $hosts));
        return count(array_keys($answers, 'wrong', true));
    }

    /** Three that remember no refusal. */
    private static function newHosts(Site $site, string $name): array
    {
        return array_map(fn(int $number) => $site->with(['site' => "$name-$number"]), [1, 2, 3]);
    }

    public function testTheFirewallsFiguresHoldForEachNameForTheAddressAndForTheOwnersBrowser(): void
    {
        $site = Symfony::install($this->site(), Symfony::throttling(self::THREE_IN_15));
        [$owner, $byAnother, $names, $later] = $site->run(static function () {
            $kernel = kernel(debug: true);
            tally_freeze_time($start = time());
            $cookies = [];
            $owner = [$kernel->logIn('ann', 'right', cookies: $cookies), array_keys($cookies)];
            $owner[] = times(5, fn() => $kernel->logIn('ann', cookies: $cookies));
            $byAnother = $kernel->logIn('ann', from: '203.0.113.10');
            $names = times(13, fn($n) => $kernel->logIn("name $n"));
            $later = fn(int $seconds) => tally_freeze_time($start + $seconds) ?? $kernel->logIn('ann');
            return [$owner, $byAnother, $names, [$later(899), $later(900)]];
        });
        $this->assertSame(['in', ['tally_device'], self::THREE_ANSWERED], $owner);
        $this->assertSame('wrong', $byAnother);
        $this->assertSame(['wrong' => 12, 15 => 1], array_count_values($names));
        $this->assertSame([1, 'wrong'], $later);
    }

    public function testEachFirewallHasItsOwnFiguresAndCountsHoweverTheyAreWritten(): void
    {
        $site = Symfony::install(
            $this->site(),
            Symfony::throttling("max_attempts: '%env(int:UNSET)%', interval: '%pause%'"),
            "parameters: {pause: '15 minutes'}",
            "when@tally: {security: {firewalls: {main: {login_throttling: {max_attempts: 3}}}}}",
            "when@other: {security: {firewalls: {main: {login_throttling: {max_attempts: 9}}}}}",
            Symfony::throttling("max_attempts: '%env(int:TRIES)%', interval: '%env(HOURS)% hours'", 'admin'),
        );
        $site->environment = ['TRIES' => '2', 'HOURS' => '2'];
        $this->assertSame(self::THREE_ANSWERED, self::guess($site));
        $this->assertSame(['wrong', 'wrong', 120], self::guess($site, 3, path: '/admin'));

        $site->environment['HOURS'] = 'some';
        $answers = $site->run(static fn() => attempt(fn() => kernel()->logIn('ann', path: '/admin')));
        $this->assertHas('needs an interval such as', $answers . $site->log());
    }

    public function testALoginElsewhereClearsNoFailures(): void
    {
        $site = $this->site();
        $firewalls = [Symfony::throttling(self::THREE_IN_15), Symfony::throttling(self::THREE_IN_15, 'admin')];
        $other = Symfony::install(clone $site, 'framework: {secret: other}', ...$firewalls);
        $site = Symfony::install($site, ...$firewalls);
        $this->assertSame(self::THREE_ANSWERED, self::guess($site));
        $this->assertSame('in', $other->run(static fn() => kernel()->logIn('ann', 'right')), 'another application');
        $this->assertSame(['in', 15], $site->run(static function () {
            return [kernel()->logIn('ann', 'right', '/admin'), kernel()->logIn('ann', 'right')];
        }));
    }

    public function testTwoApplicationsUnderOnePhpIniAreApart(): void
    {
        $site = $this->site();
        $use = static function () {
            $kernel = kernel();
            $logins = array_count_values(times(6, fn($n) => $kernel->logIn("name $n")));
            $limiter = new \Tally\Symfony\Limiter('alice', 1, 60);
            return [$logins, $limiter->consume()->isAccepted(), $limiter->consume()->isAccepted()];
        };
        $install = fn($secret) => Symfony::install(clone $site, $secret, Symfony::throttling('max_attempts: 1'));
        $applications = array_map($install, ['framework: {secret: one}', 'framework: {secret: two}']);
        foreach ($applications as $application) {
            $this->assertSame([['wrong' => 5, 1 => 1], true, false], $application->run($use));
        }
        $this->assertExit(0, $site->command('limits', 'reset', '--name', 'login, address', '203.0.113.9'));
        $this->assertExit(0, $site->command('limits', 'reset', '--name', 'login', '--prefix', '203.0.113.9 '));
        $this->assertExit(0, $site->command('limits', 'reset', 'alice'));
        $this->assertSame([['wrong' => 5, 1 => 1], true, false], $applications[0]->run($use));
    }

    /** @group since-trixie */
    public function testWrongTokensCountThoughTheyGetNoPassport(): void
    {
        $seen = Symfony::install($this->site())->run(static function () {
            $answers = [];
            foreach (['own', 'tally'] as $environment) {
                $kernel = kernel($environment);
                $request = fn($owner) => Symfony\Component\HttpFoundation\Request::create('/login', server: [
                    'HTTP_X_TOKEN_OF' => $owner,
                ]);
                $status = fn($owner) => $kernel->serve($request($owner))->getStatusCode();
                times(24, fn() => $status(''));
                $answers[] = [$status('ann'), ...array_unique(times(25, fn() => $status(''))), $status('ann')];
            }
            return $answers;
        });
        $this->assertSame([[200, 401, 401], [200, 401, 401]], $seen);
    }

    public function testTheServicesArgumentsHoldAndOfTwoFiguresTheStricter(): void
    {
        $site = Symfony::install(
            $this->site(),
            'services: {Tally\Symfony\LoginLimiter: {arguments: {$maxAttempts: 7, $interval: 600}}}',
            Symfony::throttling("max_attempts: 2, interval: '1 minute'", 'admin'),
        );
        $this->assertSame(['wrong' => 7, 10 => 1], array_count_values(self::guess($site, 8)));
        $this->assertSame(['wrong', 'wrong', 10], self::guess($site, 3, path: '/admin'));
    }

    public function testHostsThatShareACacheOnRedisShareTheLimit(): void
    {
        $redis = new RedisServer();
        $settings = [Symfony::throttling(self::THREE_IN_15), Symfony::cacheOn($redis)];
        $site = Symfony::install($this->site('mysql'), ...$settings);
        $site->extensions = [...$site->extensions, ...RedisServer::EXTENSIONS];
        $this->assertSame(3, self::answeredBy(Symfony::hosts($site)));
        $this->assertSame([], preg_grep('/^tally:\w{12}:/', $redis->keys(), PREG_GREP_INVERT), 'Tally alone counts');
        $this->assertSame(['in'], array_unique($site->run(static function () {
            $kernel = kernel();
            return times(16, fn() => $kernel->logIn('bob', 'right', from: '203.0.113.10'));
        })), 'logins that succeed use nothing up');

        $redis->client()->flushAll();
        $this->assertSame(['wrong', 'wrong'], self::guess($site->with(['site' => 'before', 'cluster' => 0]), 2));
        $this->assertSame(1, self::answeredBy(self::newHosts($site, 'after')), 'what Symfony has counted holds');
        $this->assertStringNotContainsString(self::NOTICE, $site->log());

        // Each host learns from its first guess that Tally's server is away.
        $redis->client()->flushAll();
        $hosts = self::newHosts($site->with(['cluster_store' => 'redis://127.0.0.1:' . Machine::port()]), 'alone');
        array_map(fn($host) => self::guess($host, 1, 'cy'), $hosts);
        $this->assertSame(3, self::answeredBy($hosts), 'Symfony counts again');
    }

    public function testSymfonysOwnIsAskedOnlyIfItsStorageMayBeShared(): void
    {
        $volume = '/dev/shm/' . basename(Machine::folder('volume')) . '-' . getmypid();
        $pool = fn(string $settings) => "services: {cache.rate_limiter: $settings}";
        $adapter = 'class: Symfony\Component\Cache\Adapter';
        $sqlite = 'sqlite:' . Machine::folder('cache') . '/cache.sqlite';
        $answered = fn(string ...$settings) => self::answeredBy(array_slice(Symfony::hosts(
            Symfony::install($this->site(), Symfony::throttling(self::THREE_IN_15), ...$settings),
        ), 1));
        try {
            $this->assertSame(3, $answered("framework: {cache: {directory: $volume}}"), 'a volume');
        } finally {
            exec('rm -rf ' . escapeshellarg($volume));
        }
        $this->assertSame(3, $answered($pool("{{$adapter}\PdoAdapter, arguments: ['$sqlite']}")), 'PDO');
        $this->assertSame(6, $answered(), "the host's own disk");
    }

    /** @group since-forky */
    public function testEachFirewallGoesByItsOwnPoolOrStorage(): void
    {
        $redis = new RedisServer();
        $site = Symfony::install(
            $this->site(),
            "framework: {cache: {pools: {shared: {adapter: cache.adapter.redis, provider: 'redis://$redis->socket'}}}}",
            "services: {storage: {class: Symfony\Component\RateLimiter\Storage\CacheStorage, arguments: ['@shared']}}",
            Symfony::throttling(self::THREE_IN_15 . ', cache_pool: shared'),
            Symfony::throttling('max_attempts: 2, storage_service: storage', 'admin'),
        );
        $site->extensions = [...$site->extensions, ...RedisServer::EXTENSIONS];
        $this->assertSame(3, self::answeredBy(Symfony::hosts($site)));
        $this->assertSame(2, self::answeredBy(Symfony::hosts($site), '/admin'));
    }

    /**
     * @testWith [true]
     *           [false]
     */
    public function testSymfonysOwnTakesOverWhereTallyIsMissingWhereverItWasCompiled(bool $isCompiledWithTally): void
    {
        $with = Symfony::install($this->site(), Symfony::throttling(self::THREE_IN_15));
        $without = clone $with;
        $without->hasTally = false;
        foreach ($isCompiledWithTally ? [$with, $without] : [$without, $with] as $site) {
            $this->assertThreeAnsweredBySymfonysOwn(self::guess($site));
        }
        $this->assertSame('in', $without->run(static fn() => kernel()->logIn('bob', 'right')));
        $this->assertSame(1, substr_count($with->log(), self::NOTICE), $with->log());
        $this->assertHas('extension is not loaded', $with->log());
    }

    public function testSymfonysOwnTakesOverWhereTheStoreIsUnusable(): void
    {
        $site = Symfony::install($this->site(), Symfony::throttling(self::THREE_IN_15));
        $site = $site->with(['dir' => $site->write('not a folder', '') . '/stores', 'fail_open' => 0]);
        $this->assertThreeAnsweredBySymfonysOwn(self::guess($site));
        $this->assertThreeAnsweredBySymfonysOwn(self::guess($site, name: 'bob'));
        $this->assertSame(1, substr_count($site->log(), self::NOTICE), $site->log());
    }

    public function testATestThatLoadsTheFakeCanClearItsLimits(): void
    {
        $site = Symfony::install($this->site(), Symfony::throttling('max_attempts: 1'));
        $site->hasTally = false;
        $fake = Machine::ROOT . '/php/fake.php';
        $this->assertSame(['wrong', 1, 'wrong'], $site->run(static function () use ($fake) {
            require $fake;
            $kernel = kernel();
            return [$kernel->logIn('ann'), $kernel->logIn('ann'), \Tally\Testing::reset() ?? $kernel->logIn('ann')];
        }));
    }

    public function testSupportUnlocksAnAddressOrANameWithOneCommand(): void
    {
        $site = Symfony::install($this->site(), Symfony::throttling(self::THREE_IN_15));
        $lock = static function () {
            $kernel = kernel();
            $lock = fn(string $name, string $from) => times(4, fn() => $kernel->logIn($name, from: $from));
            times(5, fn($n) => $lock("name $n", '203.0.113.9'));
            $lock('Änn', '203.0.113.90');
            $lock('bob', '203.0.113.90');
        };
        $try = static fn() => [
            kernel()->logIn('name 0'),
            kernel()->logIn('änn', 'right', from: '203.0.113.90'),
            kernel()->logIn('bob', 'right', from: '203.0.113.90'),
        ];
        $site->run($lock);
        $this->assertSame([15, 15, 15], $site->run($try));
        $this->assertHas('203.0.113.90 ', $site->command('limits', 'show', 'bob', '--reached')->output());
        $this->assertExit(0, $site->command('limits', 'reset', '203.0.113.9'));
        $this->assertSame(['wrong', 15, 15], $site->run($try));
        $this->assertExit(0, $site->command('limits', 'reset', 'Änn'));
        $this->assertSame(['wrong', 'in', 15], $site->run($try));
    }
}
