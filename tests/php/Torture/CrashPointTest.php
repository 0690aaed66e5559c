<?php

namespace Tests\Torture;

use Tests\Support\Bounds;
use Tests\Support\Machine;
use Tests\Support\Process;
use Tests\Support\StoreFile;
use Tests\Support\TestCase;
use Tests\Support\Workload;

final class CrashPointTest extends TestCase
{
    /** The crash points, by how often a run of the workload comes to them. */
    private const ONCE = [
        'create-file-empty',
        'create-header-written',
        'recover-table-mended',
        'recover-finished',
        'repair-word-restored',
        'migration-begun'
    ];
    private const FEW = [
        'create-drafted',
        'file-extended',
        'file-tables-marked',
        'flush-finished',
        'mail-queued',
        'mail-sending',
        'mail-sent',
        'flush-sealed',
        'flush-synced',
        'flush-id-inserted',
        'flush-committing',
        'flush-written',
        'flush-written-through',
        'flush-acknowledged',
        'read-answered',
        'sketches-merged',
        'view-begun',
        'repair-chains-cleared',
        'repair-pages-adopted',
        'repair-finished'
    ];
    private const MANY = [
        'page-claimed',
        'page-stamped',
        'page-unstamped',
        'index-cleared',
        'index-slot-moved',
        'record-allocated',
        'record-written',
        'record-published',
        'record-removed',
        'record-unlisted',
        'record-expired',
        'undo-noted',
        'word-written',
        'step-committed',
        'flush-record-sealed',
        'flush-record-acknowledged'
    ];

    public static function plans(): \Generator
    {
        mt_srand(Machine::seed());
        foreach ([...self::ONCE, ...self::FEW, ...self::MANY] as $point) {
            $visits = [];
            for ($n = 0; $n < Machine::scale(1, 12); $n++) {
                $visits[] = mt_rand(1, self::certainVisits($point));
            }
            foreach (array_unique($visits) as $visit) {
                yield "$point:$visit" => ["$point:$visit"];
            }
        }
    }

    /** How many visits to a crash point the workload is sure to make. */
    private static function certainVisits(string $point): int
    {
        return match (true) {
            in_array($point, self::ONCE, true) => 1,
            in_array($point, self::FEW, true) => 2,
            str_starts_with($point, 'index') => 20,
            default => 150
        };
    }

    /** @dataProvider plans */
    public function testAKillLosesNothingAcknowledgedAndDoublesNothing(string $plan): void
    {
        $workload = new Workload($this->site());
        if (!str_starts_with($plan, 'create')) {
            StoreFile::of($workload->site)->create(Machine::seed());
        }
        if (preg_match('/^(recover|repair)/', $plan)) {
            // These are reached only where there is something to repair.
            $this->assertKilled($workload->start('word-written:' . mt_rand(100, 999)));
            // A word is put back only after a kill: no undo list is trusted after a reboot.
            if ($plan !== 'repair-word-restored:1') {
                $workload->reboot();
            }
        }
        $this->assertKilled($workload->start($plan));
        $boundsAtTheKill = $workload->bounds();
        foreach ($workload->cachedCounts() as $thing => $count) {
            $bounds = $boundsAtTheKill[$thing] ?? new Bounds();
            $this->assertBetween($bounds->acknowledged, $bounds->begun, $count, "the cached count of $thing");
        }
        $workload->start(flushes: 0)->result();
        $totals = $workload->totals();
        foreach ($workload->bounds() as $thing => $bounds) {
            $this->assertBetween($bounds->acknowledged, $bounds->begun, $totals[$thing] ?? 0, $thing);
        }
        $this->assertLessThanOrEqual(Workload::LIMIT, $totals['limit']);
        $this->assertSame($totals['mail decided'], $totals['mail']);
        $this->assertSame(0, $workload->errorOfTotalsTable());
        $this->assertSound($workload->site);
    }

    public function testEveryCrashPointHasATestAndNoneIsInTheRelease(): void
    {
        $found = Process::run(['grep', '-rhoP', '(?<=crash_point!\(")[a-z-]+', Machine::ROOT . '/src']);
        $points = explode("\n", trim($found));
        $tests = implode(array_map(file_get_contents(...), glob(Machine::ROOT . '/tests/php/*/*Test.php')));
        $untested = array_filter($points, fn($point) => !preg_match("/['\"]{$point}['\":]/", $tests));
        $this->assertSame([], $untested);
        $this->assertHas('TALLY_CRASH', file_get_contents(Machine::extension(withCrashPoints: true)));
        $release = file_get_contents(Machine::ROOT . '/target/release/libtally.so');
        $this->assertFalse(str_contains($release, 'TALLY_CRASH'));
    }
}
