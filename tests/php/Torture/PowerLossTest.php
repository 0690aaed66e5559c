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
            'mail-sent' => 4,
            'page-claimed' => 400,
            'page-stamped' => 300,
            'file-extended' => 3,
            'file-tables-marked' => 3,
            'index-cleared' => 60,
            'record-lapsed' => 800,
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
        $workload = new Workload($site = $this->site());
        StoreFile::of($site)->create($seed);
        $site->flush();
        copy($site->store(), $synced = "$site->folder/synced");
        $this->assertKilled($workload->start(
            $plan,
            environment: ['TALLY_SYNCED' => $synced],
            midway: "$site->folder/midway"
        ));
        mt_srand($seed);
        $ages = array_map(
            file_get_contents(...),
            array_values(array_filter([$synced, "$site->folder/midway", $site->store()], is_file(...)))
        );
        $pages = range(0, ( strlen($ages[mt_rand(0, count($ages) - 1)]) / 4096 ) - 1);
        $mix = array_map(fn($page) => str_pad(
            substr($ages[mt_rand(0, count($ages) - 1)], 4096 * $page, 4096),
            4096,
            "\0"
        ), $pages);
        file_put_contents($site->store(), implode($mix));
        $workload->reboot();

        $totals = $workload->totals();
        foreach ($workload->bounds() as $what => [$flushed, , $begun]) {
            $this->assertBetween($flushed, $begun, $totals[$what] ?? 0, $what);
        }
        $this->assertSound($site);
        $this->assertNull($workload->start()->result());
        $this->assertSound($site);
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
