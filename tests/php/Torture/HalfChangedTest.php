<?php

namespace Tests\Torture;

use Tests\Support\Machine;
use Tests\Support\Site;
use Tests\Support\StoreFile;
use Tests\Support\TestCase;

/** Cuts the power after each word that one call writes, with its undo list on the disk and without. */
final class HalfChangedTest extends TestCase
{
    /** The seconds at which a limit of 9 in 100 s was used, the second of the attempt that is cut, and what was live. */
    public static function logs(): array
    {
        return [
            'an item is added' => [[0, 1], 2, 2],
            'items move to a new segment' => [range(0, 3), 4, 4],
            'items move to a segment that is there' => [range(0, 7), 8, 8],
            'items move up in place of lapsed ones' => [[0, 1, 50, 51], 102, 2],
            'a segment lapses' => [[0, 1, 2, 3, 50, 51], 104, 2],
            'a lapsed log starts again' => [range(0, 5), 200, 0]
        ];
    }

    /** @dataProvider logs */
    public function testALogHasTheAttemptOrLacksIt(array $earlier, int $second, int $live): void
    {
        $noon = self::NOON;
        $now = $noon + $second;
        $site = $this->site();
        $site->run(static fn() => array_map(
            fn($second) => tally_freeze_time($noon + $second) ?? tally_allow('k', 9, 100),
            $earlier
        ));
        $read = static function () use ($now) {
            $shown = fn() => tally_admin('limits')[0]['used'] ?? 0;
            tally_freeze_time($now);
            $used = [$shown(), 9 - tally_limit('k', 9, 100, 0)->remaining];
            // It must also go on as a log does: every millisecond is full, and then all of it lapses.
            $allowed = array_sum(times(12, fn() => tally_allow('k', 9, 100)));
            $full = $shown();
            tally_freeze_time($now + 100);
            return [...$used, 9 - $allowed, $full, tally_limit('k', 9, 100, 0)->remaining];
        };
        $attempt = static fn() => tally_freeze_time($now) ?? tally_allow('k', 9, 100);
        $states = array_map(fn($used) => [$used, $used, $used, 9, 9], [$live, $live + 1]);
        $this->assertEachCutLeavesOneOf($states, $site, $attempt, $read);
    }

    public function testALogTakesNoItemsFromASegmentOfAnotherAge(): void
    {
        $noon = self::NOON;
        $site = $this->site();
        $file = StoreFile::of($site);
        $use = fn($from, $cost) => $site->run(static fn() => times(
            6,
            fn($n) => tally_freeze_time($noon + $from + $n) ?? tally_allow('k', 900, 100, $cost)
        ));
        $use(0, 1);
        $earlier = $file->bytes();
        $site->run(static fn() => tally_limit_reset('k'));
        $use(10, 100);
        // The segment is the later one and the log the earlier, as if they were on two pages.
        $log = ( StoreFile::PAGE * array_key_first($file->layout()) ) + 32;
        $file->put(substr_replace($file->bytes(), substr($earlier, $log, 96), $log, 96))->reboot();
        $read = fn($second) => $site->run(static fn() => tally_freeze_time($noon + $second) ?? [
            tally_admin('limits')[0]['used'] ?? 0,
            900 - tally_limit('k', 900, 100, 0)->remaining
        ]);
        $this->assertSame([[6, 6], [2, 2]], [$read(20), $read(103)]);
    }

    public function testABucketNeitherRefillsTwiceNorMissesARefill(): void
    {
        $now = self::NOON + 30;
        $site = $this->site();
        $site->run(static fn() => tally_freeze_time($now - 30) ?? tally_bucket('k', 100, 1, 80)->allowed);
        $this->assertEachCutLeavesOneOf(
            [50, 45],
            $site,
            static fn() => tally_freeze_time($now) ?? tally_bucket('k', 100, 1, 5)->allowed,
            static fn() => tally_freeze_time($now) ?? tally_bucket('k', 100, 1, 0)->remaining
        );
    }

    /**
     * @testWith ["word-written"]
     *           ["word-restored"]
     */
    public function testACounterKeepsItsEarlierHits(string $point): void
    {
        $site = $this->site();
        $site->run(static fn() => tally_hit('k', 1000));
        if ($point === 'word-restored') {
            $this->assertKilled($site->crashingAt('word-written')->start(static fn() => tally_hit('k')));
        }
        $this->assertEachCutLeavesOneOf(
            [1000, 1001],
            $site,
            static fn() => tally_hit('k'),
            static fn() => tally_hits('k'),
            $point
        );
    }

    /**
     * @testWith ["ShiftCEvent", [9, 3, 2, 1, 0]]
     *           ["ResetCEvent", [0, 0, 0, 0, 0]]
     */
    public function testAnEventIsWrittenWithAllOfAChangeOrNone(string $function, array $changed): void
    {
        $noon = self::NOON;
        $site = $this->site();
        $site->run(static function () use ($noon) {
            tally_freeze_time($noon + 1);
            InitCEvent(1, 'e', 3, 600);
            ShiftCEvent(1, 'e');
            tally_flush();
            times(2, fn($n) => tally_freeze_time($noon + 2 + $n) ?? ShiftCEvent(1, 'e'));
        });
        $this->assertEachCutLeavesOneOf(
            [[3, 2, 1, 0, 0], $changed, 'as flushed' => [1, 0, 0, 0, 0]],
            $site,
            static fn() => tally_freeze_time($noon + 9) ?? $function(1, 'e'),
            static function () use ($noon) {
                tally_freeze_time($noon + 9);
                tally_flush();
                return array_map(fn($time) => max(0, $time - $noon), tally_admin('events')[0]['times']);
            }
        );
    }

    public function testAMembersHitNeverCountsWithoutItsTime(): void
    {
        $noon = self::NOON;
        $site = $this->site();
        $site->run(static fn() => tally_freeze_time($noon) ?? tally_member_hit(7));
        $this->assertEachCutLeavesOneOf(
            [[1, $noon], [1, $noon + 9], [2, $noon + 9]],
            $site,
            static fn() => tally_freeze_time($noon + 9) ?? tally_member_hit(7),
            static fn() => [tally_member(7)['hits'], tally_member(7)['seen']]
        );
    }

    public function testTheMarkOfAnUnfinishedMoveStillKeepsItsHitsFromMovingTwice(): void
    {
        $sessions = Machine::folder('sessions');
        $site = $this->site(settings: ['session.save_path' => $sessions]);
        $session = "$sessions/sess_a";
        file_put_contents($session, 'memberid|i:7;hits|i:5;');
        $this->assertKilled($site->crashingAt('session-marked')->start(static fn() => tally_session_flush('a')));
        $site->flush();
        $move = static function () use ($session) {
            file_put_contents($session, 'memberid|i:7;hits|i:8;');
            tally_session_flush('a');
            return tally_member(7)['hits'];
        };
        $this->assertEachCutLeavesOneOf([8], $site, $move, $move);
    }

    public function testAnUndoListOfAnotherMomentWritesIntoNoRecord(): void
    {
        $site = $this->site();
        $file = StoreFile::of($site);
        $noon = self::NOON;
        $site->run(static fn() => times(5, fn($n) => tally_freeze_time($noon + $n) ?? tally_allow('k', 9, 100)));
        $shard = ord($file->bytes()[( StoreFile::PAGE * array_key_first($file->layout()) ) + 1]) % 64;
        // The list names the log's second granule, where some other record might once have started.
        $place = ( 128 * array_key_first($file->layout()) ) + 2;
        $page = StoreFile::PAGE * ( 2 + $shard );
        $bytes = substr_replace($file->bytes(), pack('P', 1), $page + ( 8 * 2 ), 8);
        $file->put(substr_replace($bytes, pack('VVPP', $place, 2, 7, 7), $page + ( 8 * 320 ), 24))->reboot();
        $remaining = static fn() => tally_freeze_time($noon + 9) ?? tally_limit('k', 9, 100, 0)->remaining;
        $this->assertSame(4, $site->run($remaining));
    }

    /** A state named `as flushed` is right only where the undo list is lost. */
    private function assertEachCutLeavesOneOf(
        array $states,
        Site $site,
        \Closure $change,
        \Closure $read,
        string $point = 'word-written'
    ): void {
        $file = StoreFile::of($site);
        $before = $file->bytes();
        $restore = $this->snapshotOfTheDatabase($site);
        for ($visit = 1; $site->crashingAt("$point:$visit")->start($change)->wait() === -SIGKILL; $visit++) {
            $cut = $file->bytes();
            $file->reboot();
            $this->assertContains($site->run($read), array_diff_key($states, ['as flushed' => 1]), "word $visit");
            $restore();
            $file->put($cut)->revertShards($before)->reboot();
            $this->assertContains($site->run($read), $states, "word $visit, with no undo list");
            $restore();
            $file->put($before);
        }
        $this->assertGreaterThan(1, $visit, 'the call was never cut');
        $this->assertSame('', $site->log());
    }

    /** Returns what puts the database back as it is now. */
    private function snapshotOfTheDatabase(Site $site): \Closure
    {
        $files = fn() => glob(dirname($site->store()) . '/tally.sqlite*');
        $contents = array_combine($files(), array_map(file_get_contents(...), $files()));
        return function () use ($files, $contents): void {
            array_map(unlink(...), $files());
            array_map(file_put_contents(...), array_keys($contents), $contents);
        };
    }
}
