<?php

namespace Tests\Torture;

use Tests\Support\Machine;
use Tests\Support\StoreFile;
use Tests\Support\TestCase;
use Tests\Support\Workload;

final class DamageTest extends TestCase
{
    public function testADamagedStoreIsSalvagedOrSetAsideWithAMessage(): void
    {
        $workload = new Workload($site = $this->site());
        StoreFile::of($site)->create(Machine::seed());
        $workload->start(flushes: 0)->result();
        [$whole, $losses] = [file_get_contents($site->store()), 0];
        $filled = array_keys(array_filter(str_split($whole, 8), fn($word) => $word !== "\0\0\0\0\0\0\0\0"));
        $checked = $workload->site->crashingAt('nowhere'); // This build also checks for overflow.
        for ($case = 0; $case < Machine::scale(45, 900); $case++) {
            $bytes = ( $case % 3 ) === 2 ? substr($whole, 0, mt_rand(1, strlen($whole))) : $whole;
            for ($n = [1, 3, 200][mt_rand(0, 2)]; ( $case % 3 ) < 2 && $n > 0; $n--) {
                $at = ( $case % 3 ) === 0
                    ? ( 8 * $filled[mt_rand(0, 1) ? mt_rand(0, 5000) : array_rand($filled)] ) + mt_rand(0, 7)
                    : 4096 * mt_rand(0, mt_rand(0, 1) ? 70 : ( strlen($whole) / 4096 ) - 1);
                ( $case % 3 ) === 0
                    ? ( $bytes[$at] = chr(ord($bytes[$at]) ^ mt_rand(1, 255)) )
                    : ( $bytes = substr_replace($bytes, str_repeat("\0", 4096), $at, 4096) );
            }
            // The first file comes back, since any other would be taken for a copy and rebuilt.
            array_map(fn($aside) => rename($aside, $site->store()), glob($site->store() . '.damaged-*'));
            array_map(unlink(...), glob(dirname($site->store()) . '/tally.sqlite'));
            $site->database->close();
            file_put_contents($site->store(), $bytes);
            ( $case % 2 ) && $workload->reboot();
            file_put_contents("$site->folder/log", '');
            $checked->start(static function () {
                tally_freeze_time(1781697600 + 150);
                times(400, fn($n) => [
                    tally_hit("new$n"),
                    tally_limit('limit', 99, 9999999),
                    tally_allow("l$n", 1, 9),
                    tally_member_hit($n % 7),
                    ShiftCEvent(( $n % 2 ) * 30, 'e')
                ]);
                return [
                    tally_status(),
                    tally_top(),
                    tally_members_online(),
                    tally_bucket('bucket', 5, 0.01),
                    tally_admin('limits'),
                    attempt('tally_flush')
                ];
            })->result(30);
            $told = $site->log() . $checked->command('verify')->errors();
            $this->assertExit(0, $checked->command('verify', '--repair'));
            $checked->command('move');
            $kept = array_sum(array_filter(
                $site->database->hitsByKey(),
                fn($key) => $key[0] === 'k',
                ARRAY_FILTER_USE_KEY
            ));
            $this->assertStringNotContainsString('internal error', $site->log(), "case $case, seed " . Machine::seed());
            $this->assertBetween($told === '' ? 600 : 0, 600, $kept, "case $case");
            $losses += (int) ( $kept < 600 );
        }
        $this->assertGreaterThan(5, $losses, 'the damage never touched a record');
    }
}
