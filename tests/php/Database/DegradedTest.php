<?php

namespace Tests\Database;

use Tests\Support\TestCase;

/** A count is right, or tally_degraded() says that it is not. */
final class DegradedTest extends TestCase
{
    /**
     * @dataProvider databases
     * @group quick
     */
    public function testASoundSiteIsNotDegradedEvenWhenALimitRefuses(string $database): void
    {
        $this->assertSame([false, false], $this->site($database)->run(static function () {
            $before = tally_degraded();
            tally_hit('k');
            tally_hits('k');
            tally_top();
            times(2, fn() => tally_allow('k', 1, 9));
            return [$before, tally_degraded()];
        }));
    }

    /** @group quick */
    public function testEachCallThatDoesWithoutTheDatabaseSaysSoUntilTheNextTick(): void
    {
        $site = $this->site(settings: ['database' => $this->deadDatabase()]);
        $seen = $site->run(static function () {
            $calls = [
                'hits' => fn() => tally_hits('k'),
                'hits, from the cache' => fn() => tally_hits('k'),
                'top' => fn() => tally_top(),
                'recent' => fn() => tally_recent_hits(),
                'member' => fn() => tally_member(1),
                'online' => fn() => tally_members_online(),
                'limit' => fn() => tally_allow('k', 1, 9, cluster: true),
                'reset' => fn() => tally_limit_reset('k', cluster: true),
                'notify' => fn() => tally_notify('k', 1, 9, 'a@example.org', 's', cluster: true),
                'event' => fn() => InitCEvent(1, 'e', 1, 9),
                'event, from the copy' => fn() => CEventLimitReached(1, 'e'),
                'long key' => fn() => tally_hit(str_repeat('k', 513)),
                'limit, on a host that could not look for others' => fn() => tally_allow('k', 1, 9),
                'hit' => fn() => tally_hit('k'),
                'local limit' => fn() => tally_allow('k', 1, 9, cluster: false)
            ];
            return array_map(function ($call) {
                tally_tick();
                $call();
                return tally_degraded();
            }, $calls);
        });
        $this->assertSame(['hit', 'local limit'], array_keys($seen, false, true));
    }

    public function testAFieldThatIsNotKeptAndAMissingStoreAreDegraded(): void
    {
        $site = $this->site(settings: ['members_fields' => 'page']);
        $longField = static fn() => [tally_member_hit(1, ['page' => str_repeat('x', 4000)]), tally_degraded()];
        $this->assertSame([true, true], $site->run($longField));

        $storeless = $site->with(['dir' => '/nonexistent/a/b', 'fail_open' => 0]);
        $this->assertSame([false, true], $storeless->run(static fn() => [tally_hit(), tally_degraded()]));
    }

    public function testAPanicInAClusterDecisionFallsBackOnThisHostsLog(): void
    {
        $site = $this->site('server', ['cluster' => 1]);
        $allowed = $site->crashingAt('cluster-row-asked:1:panic')->run(static fn() => [
            ...times(2, fn() => tally_allow('k', 1, 99)),
            tally_degraded()
        ]);
        $this->assertSame([true, false, true], $allowed);
        $this->assertHas('internal error', $site->status()['database_error']);
    }

    /**
     * @testWith ["flush-sealed"]
     *           ["flush-committing"]
     */
    public function testAPanicInAFlushCountsAsAFailedFlush(string $point): void
    {
        $site = $this->site('server');
        $site->crashingAt("$point:1:panic")->run(static fn() => tally_hit() && saveHitsToDb());
        $flush = $site->status()['flush'];
        $this->assertSame(1, $flush['failures']);
        $this->assertHas('internal error', $flush['error']);
        $site->flush();
        $this->assertSame(1, $site->database->siteHits());
    }
}
