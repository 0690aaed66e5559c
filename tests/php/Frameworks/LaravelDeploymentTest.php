<?php

namespace Tests\Frameworks;

use Tests\Support\Deployment;
use Tests\Support\Laravel;
use Tests\Support\TestCase;

/** Laravel in three containers that share a cache. The routes are in tests/apps/laravel/fleet. */
final class LaravelDeploymentTest extends TestCase
{
    private const ANN = '198.51.100.1';
    private const BOB = '198.51.100.2';
    private const CY = '198.51.100.3';
    private const NUMBERS = ['/fleet/numbers'];
    private const NAMED = ['/fleet/named'];
    private const GUESS = ['/fleet/login', ['email' => 'ann@example.org', 'password' => 'guess']];
    private const LOGIN = ['/fleet/login', ['email' => 'ann@example.org', 'password' => 'secret']];

    /** How often each status comes, at each step of `visit`. */
    private const RIGHT_ANSWERS = [
        'a throttle of 10' => [200 => 10, 429 => 23],
        'part of a named limiter of 10' => [200 => 4],
        'a few guesses' => [403 => 4],
        'the right password' => [200 => 1],
        'more guesses' => [403 => 5, 429 => 4],
        'the throttle, on new containers' => [429 => 3],
        'the named limiter, on new containers' => [200 => 6, 429 => 3],
        'the right password, on new containers' => [429 => 3],
        'another visitor' => [200 => 3],
    ];

    private static function deploy(Laravel $app): Deployment
    {
        return new Deployment($app->site, "$app->folder/fleet");
    }

    private static function statuses(array $responses): array
    {
        $counts = array_count_values(array_column($responses, 'status'));
        ksort($counts);
        return $counts;
    }

    /** One request at a time, since Laravel's own limiter is exact only then. The containers take turns. */
    private static function visit(Deployment $deployment, string $from): array
    {
        $send = function (int $times, array $request, ?string $other = null) use ($deployment, $from) {
            $once = fn() => $deployment->send($other ?? $from, ...$request)();
            return self::statuses(array_map($once, range(1, $times)));
        };
        $answers = [];
        $answers['a throttle of 10'] = $send(33, self::NUMBERS);
        $answers['part of a named limiter of 10'] = $send(4, self::NAMED);
        $answers['a few guesses'] = $send(4, self::GUESS);
        $answers['the right password'] = $send(1, self::LOGIN);
        $answers['more guesses'] = $send(9, self::GUESS);
        foreach ([SIGQUIT, SIGTERM, SIGINT] as $number => $signal) {
            $deployment->replace($number, $signal);
        }
        $answers['the throttle, on new containers'] = $send(3, self::NUMBERS);
        $answers['the named limiter, on new containers'] = $send(9, self::NAMED);
        $answers['the right password, on new containers'] = $send(3, self::LOGIN);
        $answers['another visitor'] = $send(3, self::NUMBERS, other: "{$from}0");
        return $answers;
    }

    private function assertExactUnderRacingRequests(Deployment $deployment): void
    {
        foreach ([self::NUMBERS, self::NAMED] as $request) {
            $pending = array_map(fn() => $deployment->send(self::CY, ...$request), range(1, 60));
            $responses = array_map(fn($response) => $response(), $pending);
            $this->assertSame([200 => 10, 429 => 50], self::statuses($responses));
        }
    }

    /**
     * @testWith ["redis", true]
     *           ["database", true]
     *           ["file", false]
     */
    public function testWithNoSettingsNoLimitLetsMoreThroughThanWithoutTally(string $cache, bool $isTallys): void
    {
        $app = (new Laravel($this->site('mysql', ['database' => ''])))->useCache($cache);
        $deployment = self::deploy($app);
        if ($isTallys) {
            $this->assertExactUnderRacingRequests($deployment);
        }
        $this->assertSame(self::RIGHT_ANSWERS, self::visit($deployment, self::ANN));
        $this->assertSame(0, $app->cacheEntries());
        $this->assertSame('', $app->site->log());

        $app->site->hasTally = false;
        $this->assertSame(self::RIGHT_ANSWERS, self::visit(self::deploy($app), self::BOB));
        $this->assertSame($isTallys, $app->cacheEntries() > 0);
    }

    public function testInAClusterTallyIsInChargeOfAnyCache(): void
    {
        $app = new Laravel($this->site('mysql', ['cluster' => 1]));
        $this->assertExactUnderRacingRequests(self::deploy($app));
        $this->assertSame([], glob("$app->folder/storage/cache/*"));
        $this->assertSame('', $app->site->log());
    }
}
