<?php

namespace Tests\Torture;

use Tests\Support\Machine;
use Tests\Support\StoreFile;
use Tests\Support\TestCase;
use Tests\Support\Workload;

final class PowerLossTest extends TestCase
{
    public static function plans(): \Generator
    {
        mt_srand(Machine::seed());
        // Each crash point, with a number of visits that the workload is sure to make.
        $points = [
            'flush-record-sealed' => 800,
            'flush-sealed' => 8,
            'flush-synced' => 8,
            'flush-id-inserted' => 8,
            'flush-committing' => 8,
            'flush-written' => 8,
            'flush-record-acknowledged' => 800,
            'flush-acknowledged' => 8,
            'flush-finished' => 2,
            'flush-written-through' => 2,
            'sketches-merged' => 2,
            'mail-sent' => 4,
            'page-claimed' => 400,
            'page-stamped' => 300,
            'file-extended' => 3,
            'file-tables-marked' => 3,
            'index-cleared' => 60,
            'record-expired' => 800,
            'word-written' => 2000
        ];
        foreach ($points as $point => $most) {
            for ($n = 0; $n < Machine::scale(1, 20); $n++) {
                yield "$point #$n" => ["$point:" . mt_rand(1, $most), mt_rand()];
            }
        }
    }

    /** @dataProvider plans */
    public function testAnyMixOfPagesSinceTheLastSyncOpensAndDoublesNothing(string $plan, int $seed): void
    {
        $site = $this->site();
        $workload = new Workload($site);
        $file = StoreFile::of($site)->create($seed);
        $site->flush();
        $synced = "$site->folder/synced";
        $midway = "$site->folder/midway";
        copy($site->store(), $synced);
        $this->assertKilled($workload->start($plan, environment: ['TALLY_SYNCED' => $synced], midway: $midway));

        $versions = [];
        foreach ([$synced, $midway, $site->store()] as $path) {
            if (is_file($path)) {
                $versions[] = file_get_contents($path);
            }
        }
        mt_srand($seed);
        $file->put(self::mixOfPages($versions))->reboot();

        $counts = $workload->cachedCounts();
        $totals = $workload->totals();
        foreach ($counts as $thing => $count) {
            $this->assertSame($totals[$thing] ?? 0, $count, "the cached count of $thing");
        }
        foreach ($workload->bounds() as $thing => $bounds) {
            $this->assertBetween($bounds->flushed, $bounds->begun, $totals[$thing] ?? 0, $thing);
        }
        $this->assertSound($site);
        $this->assertNull($workload->start()->result());
        $this->assertSound($site);
    }

    /** What a power cut may leave: the file's length is of any version, and so is each page. */
    private static function mixOfPages(array $versions): string
    {
        $anyVersion = fn() => $versions[mt_rand(0, count($versions) - 1)];
        $length = strlen($anyVersion());
        $mix = '';
        for ($offset = 0; $offset < $length; $offset += StoreFile::PAGE) {
            $page = substr($anyVersion(), $offset, StoreFile::PAGE);
            $mix .= str_pad($page, StoreFile::PAGE, "\0");
        }
        return $mix;
    }

    public function testASeedPutsTheSameRecordsInTheSamePlaces(): void
    {
        $layout = function (int $seed): string {
            $workload = new Workload($this->site());
            $file = StoreFile::of($workload->site)->create($seed);
            $this->assertKilled($workload->start('flush-record-sealed:700'));
            return md5(serialize($file->layout()));
        };
        $first = $layout(Machine::seed());
        $this->assertSame($first, $layout(Machine::seed()));
        $this->assertNotSame($first, $layout(Machine::seed() + 1));
    }
}
