<?php

namespace Tests\Database;

use Tests\Support\Machine;
use Tests\Support\SharedStore;
use Tests\Support\Site;
use Tests\Support\TestCase;

/** Named limits do the same on each kind of shared store. */
final class SharedStoresTest extends TestCase
{
    /** @dataProvider \Tests\Support\SharedStore::kinds */
    public function testLimitsWorkAlike(string $kind): void
    {
        [$one, $other, $operator] = SharedStore::hosts($kind, 3);
        $this->assertBansAreShared($one, $other);
        $this->assertRefundsAreShared($one, $other);
        $this->assertReservationsQueue($one, $other);
        $this->assertShadowModeCountsForAll($one, $other);
        $this->assertStatisticsAreEachHostsOwn($one, $other);
        $this->assertTheDashboardShowsTheBan($one);
        $this->assertTheCommandShowsAndResets($operator, $one);
        $this->assertTrue($operator->status()['cluster']);
        $this->assertSame('', $one->log() . $other->log() . $operator->log());
    }

    private function assertBansAreShared(Site $one, Site $other): void
    {
        $attempt = fn(int $cost) => static function () use ($cost) {
            return (array) (new \Tally\Limit('login', 3, 60, ban: [900]))->attempt('ann', $cost);
        };
        $this->assertSame(1, $other->run($attempt(2))['remaining']);
        $this->assertSame(900, $one->run($attempt(2))['retryAfter']);
        // The limit itself has room for this.
        $banned = $other->run($attempt(1));
        $this->assertFalse($banned['allowed']);
        $this->assertBetween(870, 900, $banned['retryAfter']);
    }

    private function assertRefundsAreShared(Site $one, Site $other): void
    {
        foreach ([10, 100_000] as $size) {
            $one->run(static fn() => (new \Tally\Limit("api $size", $size, 600))->attempt('bob', $size - 1)->allowed);
            $other->run(static fn() => (new \Tally\Limit("api $size", $size, 600))->refund('bob', 4));
            $remaining = $one->run(static function () use ($size) {
                $limit = new \Tally\Limit("api $size", $size, 600);
                return [$limit->peek('bob')->remaining, $limit->attempt('bob', 5)->remaining];
            });
            $this->assertSame([5, 0], $remaining, "of $size");
        }
    }

    private function assertReservationsQueue(Site $one, Site $other): void
    {
        $reserve = static fn() => (new \Tally\Limit('export', 1, 60))->reserve('carol', maxWait: 150);
        [$first, $second, $third, $fourth] = array_map(fn($host) => $host->run($reserve), [$one, $other, $one, $other]);
        $this->assertEqualsWithDelta(1000 * time(), $first, 30_000);
        $this->assertEqualsWithDelta([60_000, 120_000], [$second - $first, $third - $first], 100);
        $this->assertNull($fourth);
    }

    private function assertShadowModeCountsForAll(Site $one, Site $other): void
    {
        $twice = static function () {
            $limit = new \Tally\Limit('trial', 3, 600, shadow: true);
            return times(2, fn() => $limit->attempt('dave')->allowed);
        };
        $this->assertSame([true, true, true, true], [...$one->run($twice), ...$other->run($twice)]);
        $this->assertFalse($one->run(static fn() => (new \Tally\Limit('trial', 3, 600))->peek('dave')->allowed));
    }

    private function assertStatisticsAreEachHostsOwn(Site $one, Site $other): void
    {
        $figures = function (Site $host, string $name) {
            $of = array_column($host->command('limits', 'stats', '--json')->json(), null, 'name')[$name];
            return [$of['allowed'], $of['refused'], $of['would_have_refused'], $of['bans']];
        };
        $this->assertSame([[0, 1, 0, 1], [1, 1, 0, 0]], [$figures($one, 'login'), $figures($other, 'login')]);
        $this->assertSame([[2, 0, 0, 0], [1, 0, 1, 0]], [$figures($one, 'trial'), $figures($other, 'trial')]);
    }

    private function assertTheDashboardShowsTheBan(Site $host): void
    {
        $library = Machine::ROOT . '/php/src/autoload.php';
        $page = $host->run(static function () use ($library) {
            require $library;
            return (new \Tally\Dashboard(prefix: ''))->respond(['show' => 'limits'])->body;
        });
        $text = preg_replace('/(\s|<[^>]*>)+/', ' ', strstr($page, '<main>'));
        $this->assertHas(' login 0 1 0 1 ', $text);
        $this->assertHas(' ann login Banned ', $text);
    }

    /** `$host` has decided none of it. The store has only hashes, so to choose by prefix takes one that has. */
    private function assertTheCommandShowsAndResets(Site $host, Site $decider): void
    {
        $host->run(static fn() => tally_hit());
        $shown = function (string ...$words) use ($host) {
            $describe = fn($line) => "$line[name] $line[kind] $line[key] $line[used]";
            return array_map($describe, $host->command('limits', 'show', '--json', ...$words)->json());
        };
        $this->assertSame(['login cluster ann 2'], $shown('ann', '--name', 'login'));
        $this->assertSame(['api 10 cluster bob 10'], $shown('bob', '--name', 'api 10'));
        $this->assertSame(['trial cluster dave 3'], $shown('dave', '--name', 'trial'));

        $this->assertExit(0, $host->command('limits', 'reset', 'ann', '--name', 'login'));
        $this->assertExit(0, $decider->command('limits', 'reset', '--name', 'api 10'));
        $this->assertExit(0, $decider->command('limits', 'reset', '--prefix', 'da'));
        $allowed = $host->run(static fn() => [
            (new \Tally\Limit('login', 3, 60, ban: [900]))->attempt('ann', 3)->allowed,
            (new \Tally\Limit('api 10', 10, 600))->attempt('bob', 10)->allowed,
            (new \Tally\Limit('trial', 3, 600))->attempt('dave', 3)->allowed,
            (new \Tally\Limit('api 100000', 100_000, 600))->attempt('bob')->allowed
        ]);
        $this->assertSame([true, true, true, false], $allowed);
    }
}
