<?php

namespace Tests\Upgrade;

use Tests\Support\Machine;
use Tests\Support\Site;
use Tests\Support\TestCase;

/** The days after an upgrade, when workers of the first release still run beside today's. */
final class SideBySideTest extends TestCase
{
    private const KILLS = 500;
    private const SPELLS = 10;

    /** @dataProvider databases */
    public function testBothReleasesShareAStoreAndRepairEachOthersDeaths(string $database): void
    {
        $crew = new Crew($this->site($database));
        $new = $crew->site;
        $old = $crew->site->onTheFirstRelease();
        $flushers = [];
        $writers = [];
        foreach (['old' => $old, 'new' => $new] as $release => $site) {
            $writers[$release] = $crew->hire($site, 'write');
            // The store is the first release's, as it is at an upgrade.
            $crew->waitForProgress($writers[$release]);
            $crew->hire($site, 'write');
            $flushers[$release] = $crew->hire($site, 'flush');
        }
        for ($spell = 0; $spell < self::SPELLS; $spell++) {
            $crew->killAndReplace(self::KILLS / self::SPELLS);
            // On a fast machine the kills follow too closely for any flush to get through its mail and report.
            array_map($crew->waitForProgress(...), $flushers);
        }
        $crew->killAll();

        // Either release must be able to finish alone what both have left.
        $crew->assertTotalsAreExact(mt_rand(0, 1) === 0 ? $old : $new);
        $this->assertSoundToTheFirstRelease($old);
        $this->assertSound($new);
        $this->assertDoesNotMatchRegularExpression('/damaged|internal error/', $new->log());
        $store = $new->status()['store'];
        $this->assertSame(1, $store['format']);

        $this->assertGreaterThan(self::KILLS / 100, $store['repairs'], 'too few died holding a lock');
        $figures = "$database: " . self::KILLS . " kills, {$store['repairs']} takeovers";
        foreach (['old', 'new'] as $release) {
            foreach (['shared hit', 'member', 'event', 'limit', 'bucket', 'cluster limit', 'mail'] as $thing) {
                $acknowledged = $crew->sum($writers[$release], "$thing acknowledged");
                $this->assertGreaterThan(0, $acknowledged, "no $thing by the $release release");
            }
            foreach (['batches landed', 'mails sent'] as $work) {
                $done = $crew->sum($flushers[$release], $work);
                $this->assertGreaterThan(0, $done, "no $work by the $release release");
                $figures .= ", $done $work by the $release";
            }
        }
        Machine::report($figures);
    }

    private function assertSoundToTheFirstRelease(Site $old): void
    {
        $verified = $old->run(static fn() => tally_admin('verify'));
        $this->assertSame([], [...$verified['faults'], ...$verified['repaired']]);
    }
}
