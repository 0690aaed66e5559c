<?php

namespace Tests\Torture;

use Tests\Support\MoreCalls;
use Tests\Support\Machine;
use Tests\Support\Site;
use Tests\Support\StoredRecord;
use Tests\Support\StoreFile;
use Tests\Support\TestCase;
use Tests\Support\Workload;

/** Damage may cost the records whose bytes it changed, and those of a page that it left with no owner. */
final class DamageTest extends TestCase
{
    /** So many words at the start of the file's filled ones take in the header, the owner table and the shards. */
    private const EARLY_WORDS = 5000;
    /** The same, in pages. */
    private const EARLY_PAGES = 70;

    /** The store before any damage. */
    private string $whole;
    /** @var list<int> The numbers of its words that are not 0. */
    private array $filledWords;

    public function testDamageCostsOnlyTheRecordsThatItTouchedAndIsTold(): void
    {
        $workload = new Workload($this->site());
        $file = StoreFile::of($workload->site)->create(Machine::seed());
        $workload->start(flushes: 0)->result();
        $this->whole = $file->bytes();
        $words = str_split($this->whole, StoreFile::WORD);
        $this->filledWords = array_keys(array_diff($words, [str_repeat("\0", StoreFile::WORD)]));
        $records = [...$file->records(StoredRecord::SITE_HITS), ...$file->records(StoredRecord::HITS)];
        $recorded = self::hitsOf($records);
        $this->assertSame(Workload::KEYED_HITS + MoreCalls::VIEWS, array_sum($recorded) - $recorded['site']);

        $site = $workload->site->onTheTestBuild();
        $losses = 0;
        for ($case = 0; $case < Machine::scale(45, 900); $case++) {
            $name = "case $case, seed " . Machine::seed();
            $damaged = match ($case % 3) {
                0 => $this->withBytesFlipped(),
                1 => $this->withPagesZeroed(),
                2 => substr($this->whole, 0, mt_rand(1, strlen($this->whole)))
            };
            self::startAfresh($site, $damaged);
            if ($case % 2 === 1) {
                $file->reboot();
            }

            self::useEverything($site);
            $told = $site->log() . $site->command('verify')->errors();
            $this->assertExit(0, $site->command('verify', '--repair'));
            // The damage may have changed the name of the store's database, and then only a move flushes it.
            $site->command('move');
            $this->assertStringNotContainsString('internal error', $site->log(), $name);

            $hasIdentity = $this->hasItsIdentity($damaged);
            $setAside = array_map(file_get_contents(...), glob($site->store() . '.damaged-*'));
            $this->assertCount($hasIdentity ? 0 : 1, $setAside, "stores set aside in $name");
            if (!$hasIdentity) {
                $afterTheHeader = fn($bytes) => md5(substr($bytes, StoreFile::PAGE));
                $this->assertSame($afterTheHeader($damaged), $afterTheHeader($setAside[0]), $name);
            }

            $untouched = array_filter($records, fn($record) => $hasIdentity && $this->canBeFound($record, $damaged));
            $least = $told === '' ? $recorded : self::hitsOf($untouched);
            $kept = ['site' => $site->database->siteHits()] + $site->database->hitsByKey();
            foreach ($recorded as $key => $hits) {
                $this->assertBetween($least[$key] ?? 0, $hits, $kept[$key] ?? 0, "$key in case $case");
            }
            $keptOfKeys = array_sum(array_filter($kept, fn($key) => $key[0] === 'k', ARRAY_FILTER_USE_KEY));
            $this->assertLessThanOrEqual(Workload::KEYED_HITS, $keptOfKeys, "a damaged key has landed in $name");
            $losses += (int) ( $keptOfKeys < Workload::KEYED_HITS );
        }
        $this->assertGreaterThan(5, $losses, 'the damage never touched a record');
    }

    /**
     * With the table of owners gone as well, the page looks like one that was never used.
     *
     * @testWith ["the table"]
     *           ["its word in the table"]
     *           ["the table and the shards"]
     */
    public function testALostPageIsToldEvenIfItsOwnerIsLostToo(string $alsoLost): void
    {
        $site = $this->site();
        $site->run(static fn() => tally_hit('lost', 2));
        $file = StoreFile::of($site);
        $page = intdiv($file->records(StoredRecord::HITS)[0]->offset, StoreFile::PAGE);
        $file->zeroPage($page)->reboot();
        if ($alsoLost === 'its word in the table') {
            $file->patch(StoreFile::PAGE + ( StoreFile::WORD * $page ), str_repeat("\xff", StoreFile::WORD));
        } else {
            $file->zeroPage(1);
        }
        if ($alsoLost === 'the table and the shards') {
            array_map($file->zeroPage(...), range(StoreFile::FIRST_SHARD_PAGE, StoreFile::SHARDS + 1));
        }

        $health = $site->run(static fn() => tally_flush() ? tally_status()['health'] : []);

        $this->assertHas('has lost', $site->log());
        $this->assertSame('Something was left out', $health['headline']);
        $this->assertSound($site);
    }

    /** On each page, the map loses the tail of the last record, and keeps its head. */
    public function testANewRecordIsNotPutIntoAnOldOneWhoseRoomIsMarkedFree(): void
    {
        $site = $this->site();
        $site->run(static fn() => times(200, fn($n) => tally_hit("old$n")));
        $file = StoreFile::of($site);
        $lastOnItsPage = [];
        foreach ($file->records(StoredRecord::HITS) as $record) {
            $page = intdiv($record->offset, StoreFile::PAGE);
            $lastOnItsPage[$page] = max($lastOnItsPage[$page] ?? 0, $record->offset % StoreFile::PAGE);
        }
        foreach ($lastOnItsPage as $page => $offset) {
            $upToItsHead = ( 2 << intdiv($offset, 4 * StoreFile::WORD) ) - 1;
            $file->patch(( StoreFile::PAGE * $page ) + StoreFile::WORD, pack('P', $upToItsHead));
        }

        $site->run(static fn() => [times(200, fn($n) => tally_hit("new$n")), tally_flush()]);

        $this->assertSame(400, $site->database->keyedHits());
        $this->assertHas('marked free', $site->log());
    }

    public function testARebootAloneTellsOfNoLoss(): void
    {
        $site = $this->site();
        $site->run(static fn() => times(5000, fn($n) => tally_hit(str_pad("$n", 500))));
        StoreFile::of($site)->reboot();
        $site->flush();
        $this->assertSame([5000, ''], [$site->database->keyedHits(), $site->log()]);
    }

    /**
     * @param array<StoredRecord> $records
     * @return array<string, int> By key, with the site total as `site`.
     */
    private static function hitsOf(array $records): array
    {
        $hits = [];
        foreach ($records as $record) {
            $key = $record->kind === StoredRecord::SITE_HITS ? 'site' : $record->key;
            $hits[$key] = ( $hits[$key] ?? 0 ) + $record->firstValueWord;
        }
        return $hits;
    }

    private static function numberOfWounds(): int
    {
        return [1, 3, 200][mt_rand(0, 2)];
    }

    /** Only in words that hold something, and half of the time in the early ones. */
    private function withBytesFlipped(): string
    {
        $bytes = $this->whole;
        for ($left = self::numberOfWounds(); $left > 0; $left--) {
            $choice = mt_rand(0, 1) === 1 ? mt_rand(0, self::EARLY_WORDS) : array_rand($this->filledWords);
            $offset = ( StoreFile::WORD * $this->filledWords[$choice] ) + mt_rand(0, StoreFile::WORD - 1);
            $bytes[$offset] = chr(ord($bytes[$offset]) ^ mt_rand(1, 255));
        }
        return $bytes;
    }

    private function withPagesZeroed(): string
    {
        $bytes = $this->whole;
        $zeroes = str_repeat("\0", StoreFile::PAGE);
        $lastPage = intdiv(strlen($bytes), StoreFile::PAGE) - 1;
        for ($left = self::numberOfWounds(); $left > 0; $left--) {
            $page = mt_rand(0, mt_rand(0, 1) === 1 ? self::EARLY_PAGES : $lastPage);
            $bytes = substr_replace($bytes, $zeroes, StoreFile::PAGE * $page, StoreFile::PAGE);
        }
        return $bytes;
    }

    /** Its own bytes are unchanged, and so is one of the two words that say whose its page is. */
    private function canBeFound(StoredRecord $record, string $damaged): bool
    {
        $page = intdiv($record->offset, StoreFile::PAGE);
        $pagesATable = intdiv(StoreFile::PAGE, StoreFile::WORD);
        $table = $page - $page % $pagesATable + 1;
        $stamp = StoreFile::PAGE * $page;
        $inTheTable = StoreFile::PAGE * $table + StoreFile::WORD * ($page % $pagesATable);
        $isUnchanged = fn($at) => substr($damaged, $at, StoreFile::WORD) === substr($this->whole, $at, StoreFile::WORD);
        return $record->isUntouchedIn($damaged) && ($isUnchanged($stamp) || $isUnchanged($inTheTable));
    }

    private function hasItsIdentity(string $damaged): bool
    {
        return strlen($damaged) >= StoreFile::PAGE && strncmp($damaged, $this->whole, StoreFile::IDENTITY_BYTES) === 0;
    }

    /** Gives the site this store, with no database and an empty log. */
    private static function startAfresh(Site $site, string $store): void
    {
        // The first file comes back, since any other would be taken for a copy and rebuilt.
        foreach (glob($site->store() . '.damaged-*') as $setAside) {
            rename($setAside, $site->store());
        }
        foreach (glob(dirname($site->store()) . '/tally.sqlite') as $database) {
            unlink($database);
        }
        $site->database->close();
        StoreFile::of($site)->put($store);
        file_put_contents("$site->folder/log", '');
    }

    /** Fails if a call crashes or hangs. */
    private static function useEverything(Site $site): void
    {
        $now = Workload::START + 150;
        $root = Machine::ROOT;
        $process = $site->start(static function () use ($now, $root) {
            require "$root/tests/php/bootstrap.php";
            tally_freeze_time($now);
            \Tests\Support\MoreCalls::makeUncounted($now);
            for ($n = 0; $n < 400; $n++) {
                tally_hit("new$n");
                tally_limit('limit', 99, 9999999);
                tally_allow("l$n", 1, 9);
                tally_member_hit($n % 7);
                ShiftCEvent(( $n % 2 ) * 30, 'e');
            }
            tally_status();
            tally_top();
            tally_members_online();
            tally_bucket('bucket', 5, 0.01);
            tally_admin('limits');
            attempt('tally_flush');
        });
        $process->result(seconds: 30);
    }
}
