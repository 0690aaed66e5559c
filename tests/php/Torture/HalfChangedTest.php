<?php

namespace Tests\Torture;

use Tests\Support\Machine;
use Tests\Support\Site;
use Tests\Support\StoreFile;
use Tests\Support\TestCase;

/** Cuts the power after each word that one call writes, with its undo list on the disk and without. */
final class HalfChangedTest extends TestCase
{
    /** Words of a shard's page. */
    private const UNDO_COUNT_WORD = 2;
    private const UNDO_LIST_WORD = 320;

    /** The seconds at which a limit of 9 in 100 s was used, the second of the attempt that is cut, and what was live. */
    public static function logs(): array
    {
        return [
            'an item is added' => [[0, 1], 2, 2],
            'items move to a new segment' => [range(0, 3), 4, 4],
            'items move to a segment that is there' => [range(0, 7), 8, 8],
            'items move up in place of expired ones' => [[0, 1, 50, 51], 102, 2],
            'a segment expires' => [[0, 1, 2, 3, 50, 51], 104, 2],
            'an expired log starts again' => [range(0, 5), 200, 0]
        ];
    }

    /** @dataProvider logs */
    public function testALogHasTheAttemptOrLacksIt(array $earlier, int $second, int $live): void
    {
        $noon = self::NOON;
        $now = $noon + $second;
        $site = $this->site();
        $site->run(static function () use ($noon, $earlier) {
            foreach ($earlier as $second) {
                tally_freeze_time($noon + $second);
                tally_allow('k', 9, 100);
            }
        });
        $attempt = static function () use ($now) {
            tally_freeze_time($now);
            tally_allow('k', 9, 100);
        };
        $read = static function () use ($now) {
            $shown = fn() => tally_admin('limits')[0]['used'] ?? 0;
            tally_freeze_time($now);
            $state = ['shown' => $shown(), 'used' => 9 - tally_limit('k', 9, 100, 0)->remaining];
            // It must also go on as a log does: it allows just what is left, and then all of it expires.
            $state['not allowed'] = 9 - array_sum(times(12, fn() => tally_allow('k', 9, 100)));
            $state['shown when full'] = $shown();
            tally_freeze_time($now + 100);
            $state['left when expired'] = tally_limit('k', 9, 100, 0)->remaining;
            return $state;
        };
        $stateWith = fn($used) => [
            'shown' => $used,
            'used' => $used,
            'not allowed' => $used,
            'shown when full' => 9,
            'left when expired' => 9
        ];
        $this->assertEachCutLeavesOneOf([$stateWith($live), $stateWith($live + 1)], $site, $attempt, $read);
    }

    public function testALogTakesNoItemsFromASegmentOfAnotherAge(): void
    {
        $site = $this->site();
        $file = StoreFile::of($site);
        $useSixTimes = fn($start, $cost) => $site->run(static function () use ($start, $cost) {
            for ($second = 0; $second < 6; $second++) {
                tally_freeze_time($start + $second);
                tally_allow('k', 900, 100, $cost);
            }
        });
        $useSixTimes(self::NOON, cost: 1);
        $earlier = $file->bytes();
        $site->run(static fn() => tally_limit_reset('k'));
        $useSixTimes(self::NOON + 10, cost: 100);
        // The segment is the later one and the log the earlier, as if they were on two pages.
        $log = ( StoreFile::PAGE * array_key_first($file->layout()) ) + StoreFile::GRANULE;
        $file->patch($log, substr($earlier, $log, 3 * StoreFile::GRANULE))->reboot();
        $readAt = fn($now) => $site->run(static function () use ($now) {
            tally_freeze_time($now);
            $shown = tally_admin('limits')[0]['used'] ?? 0;
            return [$shown, 900 - tally_limit('k', 900, 100, 0)->remaining];
        });
        $this->assertSame([[6, 6], [2, 2]], [$readAt(self::NOON + 20), $readAt(self::NOON + 103)]);
    }

    public function testABucketNeitherRefillsTwiceNorMissesARefill(): void
    {
        $take = fn($now, $tokens) => static function () use ($now, $tokens) {
            tally_freeze_time($now);
            return tally_bucket('k', 100, 1, $tokens)->remaining;
        };
        $site = $this->site();
        $site->run($take(self::NOON, 80));
        $this->assertEachCutLeavesOneOf([50, 45], $site, $take(self::NOON + 30, 5), $take(self::NOON + 30, 0));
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
            foreach ([2, 3] as $second) {
                tally_freeze_time($noon + $second);
                ShiftCEvent(1, 'e');
            }
        });
        $change = static function () use ($noon, $function) {
            tally_freeze_time($noon + 9);
            $function(1, 'e');
        };
        $secondsInTheRow = static function () use ($noon) {
            tally_freeze_time($noon + 9);
            tally_flush();
            return array_map(fn($time) => max(0, $time - $noon), tally_admin('events')[0]['times']);
        };
        $states = [[3, 2, 1, 0, 0], $changed, 'as flushed' => [1, 0, 0, 0, 0]];
        $this->assertEachCutLeavesOneOf($states, $site, $change, $secondsInTheRow);
    }

    public function testAMembersHitNeverCountsWithoutItsTime(): void
    {
        $noon = self::NOON;
        $hitAt = fn($now) => static function () use ($now) {
            tally_freeze_time($now);
            tally_member_hit(7);
        };
        $site = $this->site();
        $site->run($hitAt($noon));
        $this->assertEachCutLeavesOneOf(
            [[1, $noon], [1, $noon + 9], [2, $noon + 9]],
            $site,
            $hitAt($noon + 9),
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
        $site->run(static function () use ($noon) {
            for ($second = 0; $second < 5; $second++) {
                tally_freeze_time($noon + $second);
                tally_allow('k', 9, 100);
            }
        });
        $recordPage = array_key_first($file->layout());
        // The second byte of a page's stamp holds the number of its shard.
        $shard = ord($file->bytes()[( StoreFile::PAGE * $recordPage ) + 1]) % StoreFile::SHARDS;
        $shardPage = StoreFile::PAGE * ( StoreFile::FIRST_SHARD_PAGE + $shard );
        // The list names the log's second granule, where some other record might once have started.
        $place = intdiv(StoreFile::PAGE * $recordPage, StoreFile::GRANULE) + 2;
        $undo = ['place' => $place, 'word' => 2, 'value' => 7, 'check' => 7];
        $file->patch($shardPage + ( StoreFile::WORD * self::UNDO_COUNT_WORD ), pack('P', 1));
        $file->patch($shardPage + ( StoreFile::WORD * self::UNDO_LIST_WORD ), pack('VVPP', ...array_values($undo)));
        $file->reboot();

        $remaining = $site->run(static function () use ($noon) {
            tally_freeze_time($noon + 9);
            return tally_limit('k', 9, 100, 0)->remaining;
        });
        $this->assertSame(4, $remaining);
    }

    /**
     * Kills `$change` at each visit to the crash point in turn. After a reboot, `$read` must return one of the states.
     * A state named `as flushed` is right only where the undo list is lost.
     */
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
        $contents = [];
        foreach ($files() as $path) {
            $contents[$path] = file_get_contents($path);
        }
        return function () use ($files, $contents): void {
            foreach ($files() as $path) {
                unlink($path);
            }
            foreach ($contents as $path => $bytes) {
                file_put_contents($path, $bytes);
            }
        };
    }
}
