<?php

namespace Tests\Api;

use Tests\Support\Machine;
use Tests\Support\Site;
use Tests\Support\StoreFile;
use Tests\Support\TestCase;

/** What is forgotten or reset cannot be found in Tally's files. */
final class ErasureTest extends TestCase
{
    private const KEY = 'user:ann@example.org';

    /** The files of the store's folder that hold the text. */
    private function holders(Site $site, string $text = 'ann@example'): array
    {
        $files = glob(dirname($site->store()) . '/*');
        $holders = array_filter($files, fn($file) => str_contains(file_get_contents($file), $text));
        return array_values(array_map(basename(...), $holders));
    }

    /** @dataProvider databases */
    public function testAForgottenKeyIsInNoFileEvenAfterItIsAskedFor(string $database): void
    {
        $site = $this->site($database);
        $key = self::KEY;
        $site->run(static function () use ($key) {
            tally_hit($key);
            tally_hit('user:bob@example.org', 7);
            tally_flush();
            tally_hit($key);
            tally_hits($key);
            tally_top(5);
            tally_top(5, prefix: $key);
        });
        // While another process has SQLite open, nobody's leaving removes its log.
        $other = $site->start(static fn() => [tally_flush(), print 'open', sleep(60)]);
        Machine::waitFor('the other process', fn() => $other->output() !== '');
        $this->assertContains('store', $this->holders($site));
        $left = $site->run(static fn() => tally_forget($key) ?? [tally_hits($key), tally_top(5)]);
        $this->assertSame([0, [['key' => 'user:bob@example.org', 'hits' => 7]]], $left);
        $this->assertSame([], $this->holders($site));
        $this->assertSound($site);
    }

    /**
     * A list reads its leaders first, and then their totals.
     *
     * @testWith [1]
     *           [2]
     */
    public function testAListThatWasReadBeforeTheKeyWasForgottenIsNotCached(int $read): void
    {
        $site = $this->site();
        $key = self::KEY;
        $site->run(static fn() => tally_hit($key) && tally_flush());
        $reader = $site->crashingAt("read-answered:$read:stop")->start(static fn() => count(tally_top(5)));
        $reader->waitUntilStopped();
        $site->run(static fn() => tally_forget($key));
        $this->assertSame(0, $reader->signal(SIGCONT)->result());
        $this->assertSame([], $this->holders($site));
    }

    public function testAResetLeavesNothingOfLogsBucketsAndNotifications(): void
    {
        $site = $this->site();
        $key = self::KEY;
        $noon = self::NOON;
        $site->run(static function () use ($key, $noon) {
            foreach (range(0, 400) as $second) {
                tally_freeze_time($noon + $second);
                tally_allow($key, 1000, 100);
                tally_allow($key, 1000, 600);
                tally_bucket($key, 5, 0.001);
                tally_allow("other$second", 1, 600);
            }
            times(2, fn() => tally_notify($key, 1, 600, 'ops@example.org', 'A login', 'It failed'));
        });
        $this->assertSame(['store'], $this->holders($site));
        $othersLeft = $site->run(static fn() => tally_freeze_time($noon + 400) ?? tally_limit_reset($key) ?? count(
            tally_admin('limits')
        ));
        $this->assertSame([401, []], [$othersLeft, $this->holders($site)]);
    }

    /**
     * @testWith ["step-committed"]
     *           ["record-unlisted"]
     */
    public function testWhatAKilledResetHasLeftIsErasedByTheNext(string $point): void
    {
        $site = $this->site();
        $key = self::KEY;
        $site->run(static fn() => tally_allow($key, 5, 600));
        $reset = static fn() => tally_limit_reset($key);
        $this->assertKilled($site->crashingAt($point)->start($reset));
        $this->assertSame(['store'], $this->holders($site));
        $site->run($reset);
        $this->assertSame([], $this->holders($site));
    }

    /**
     * @testWith ["tally_forget"]
     *           ["tally_limit_reset"]
     */
    public function testTheLastFaultLosesTheKeyAndKeepsItsCause(string $function): void
    {
        $site = $this->site();
        $key = str_pad('a"b ' . self::KEY, 600, '/');
        $site->run(static fn() => tally_hit($key));
        $site->run(static fn() => $function('user:bob@example.org'));
        $this->assertSame(['store'], $this->holders($site));
        $site->run(static fn() => $function($key));
        $this->assertSame([], $this->holders($site));
        $this->assertSame(['store'], $this->holders($site, 'over 512 bytes was not counted: "…'));
    }

    /** Puts a word of the key wherever the first release could have left one. Returns the limits in use. */
    private function leaveTraces(Site $site): array
    {
        $site->run(static fn() => tally_allow('other', 5, 600));
        $file = StoreFile::of($site);
        $records = StoreFile::PAGE * array_key_first($file->layout());
        $bytes = $file->bytes();
        $places = [
            'the end of a text' => 8 * ( 128 + ( 3 * 76 ) + 40 ),
            'an undo list' => ( StoreFile::PAGE * 9 ) + ( 8 * 400 ),
            'the rest of a granule' => $records + 32 + 88,
            'the room of a record' => $records + 2000,
            'a free page' => strlen($bytes) - 2000
        ];
        foreach ($places as $offset) {
            $bytes = substr_replace($bytes, 'ann@exam', $offset, 8);
        }
        $file->put($bytes);
        return $site->run(static fn() => tally_admin('limits'));
    }

    public function testWhatTheFirstReleaseLeftInFreeRoomIsErasedToo(): void
    {
        $key = self::KEY;
        $erasers = [
            fn($site) => $site->run(static fn() => tally_forget($key)),
            fn($site) => $site->command('limits', 'reset', $key)
        ];
        foreach ($erasers as $erase) {
            $records = $this->leaveTraces($site = $this->site());
            $erase($site);
            $this->assertSame([], $this->holders($site, 'ann@exam'));
            $this->assertSame([$records, ''], [$site->run(static fn() => tally_admin('limits')), $site->log()]);
            $this->assertSound($site);
        }
    }

    public function testAKillWhileAFreePageIsErasedLeaksNoRoom(): void
    {
        $this->leaveTraces($site = $this->site());
        $key = self::KEY;
        $forget = static fn() => tally_forget($key);
        $this->assertKilled($site->crashingAt('page-borrowed')->start($forget));
        $site->run($forget);
        $this->assertSame([], $this->holders($site, 'ann@exam'));
        $this->assertSound($site);
    }

    public function testARecordWhoseRoomIsWronglyMarkedFreeIsNotErased(): void
    {
        $site = $this->site();
        $site->run(static fn() => tally_allow('other', 1, 600));
        $file = StoreFile::of($site);
        $map = ( StoreFile::PAGE * array_key_first($file->layout()) ) + 8;
        $file->put(substr_replace($file->bytes(), pack('P', 1), $map, 8));
        $this->assertFalse($site->run(static fn() => tally_forget('k') ?? tally_allow('other', 1, 600)));
    }
}
