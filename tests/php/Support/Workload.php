<?php

namespace Tests\Support;

/**
 * A script that uses every kind of record, with a journal of what it began and what was acknowledged.
 *
 * The journal has a line before each call and one after: a sign, and then the name of the thing counted.
 */
final class Workload
{
    public const LIMIT = 40;
    /** The time of the first run's first call. */
    public const START = 1781697600;
    /** The hits that one round gives to the keys `k0` to `k399`. */
    public const KEYED_HITS = 600;

    private const SIGNS = ['begun' => '?', 'acknowledged' => '!', 'refused' => '-'];
    private const SUPPORT = Machine::ROOT . '/tests/php/bootstrap.php';
    private const SECONDS_BETWEEN_RUNS = 1000;
    private const AFTER_ALL_RUNS = self::START + 99999;

    public Site $site;
    private string $journal;
    /** Holds the time of the latest call. */
    private string $clock;
    private int $runs = 0;

    public function __construct(Site $site)
    {
        $this->site = $site->with([
            'expiry_hosts' => 'example.org',
            'members_fields' => 'page',
            'session.save_path' => Machine::folder('sessions')
        ]);
        $this->journal = $site->write('journal', '');
        $this->clock = $site->write('clock', (string) self::START);
    }

    /**
     * Starts a run: rounds of 150 seconds, with a flush between one and the next.
     *
     * @param ?string $midway Gets a copy of the store from between two syncs.
     */
    public function start(
        ?string $crashPlan = null,
        int $flushes = 2,
        array $environment = [],
        ?string $midway = null
    ): Process {
        $site = $crashPlan === null ? clone $this->site : $this->site->crashingAt($crashPlan);
        $site->environment += $environment;
        $journal = $this->journal;
        $signs = self::SIGNS;
        $store = $site->store();
        $limit = self::LIMIT;
        $start = self::START + ( self::SECONDS_BETWEEN_RUNS * $this->runs );
        $this->runs++;
        $clock = $this->clock;
        $support = self::SUPPORT;

        $run = static function () use ($journal, $signs, $store, $start, $limit, $flushes, $midway, $clock, $support) {
            require $support;
            $file = fopen($journal, 'a');
            $clockFile = fopen($clock, 'c');
            $do = function (string $thing, callable $call) use ($file, $signs): bool {
                fwrite($file, $signs['begun'] . "$thing\n");
                $outcome = $call() ? 'acknowledged' : 'refused';
                fwrite($file, $signs[$outcome] . "$thing\n");
                return $outcome === 'acknowledged';
            };
            $shift = function (int $uid, string $event): bool {
                InitCEvent($uid, $event, 2, 60);
                ShiftCEvent($uid, $event);
                return true;
            };
            $longPeriod = 9999999;
            $longBody = str_repeat('b', 9000);

            for ($round = 0; $round <= $flushes; $round++) {
                for ($second = 0; $second < 150; $second++) {
                    $now = $start + ( 200 * $round ) + $second;
                    tally_freeze_time($now);
                    rewind($clockFile);
                    fwrite($clockFile, "$now");
                    $do('site', fn() => tally_hit());
                    for ($n = 0; $n < 4; $n++) {
                        $key = 'k' . ( ( ( 4 * $second ) + $n ) % 400 );
                        $do($key, fn() => tally_hit($key));
                        // These expire within the round, which gives the sweeps something to do.
                        tally_allow("brief$round.$second.$n", 1, 5);
                    }
                    // The field grows, so that the member's record has to be replaced.
                    $do('member', fn() => tally_member_hit($second % 7, ['page' => str_repeat('p', 20 * $second)]));
                    if ($second % 5 === 0) {
                        $do('limit', fn() => tally_allow('limit', $limit, $longPeriod));
                    }
                    if ($second % 70 === 0) {
                        $do('mail', fn() => tally_notify('mail', 4, $longPeriod, 'a@example.org', 'S', $longBody));
                    }
                    if ($second % 30 === 0) {
                        $shift($second, 'e');
                        tally_hits('k0');
                        $do('shift', fn() => $shift($now, 'once'));
                        $do('bucket', fn() => tally_bucket('bucket', 999, 1e-9)->allowed);
                        $do('expired', fn() => tally_expiry_hit("http://example.org/$now", '1/1/01', 'a@example.org'));
                        $do('field', fn() => tally_member_hit($now, ['page' => "$now"]));
                        file_put_contents(ini_get('session.save_path') . "/sess_$now", 'memberid|i:99;hits|i:1;');
                        $do('session', fn() => tally_session_flush("$now"));
                    }
                    \Tests\Support\MoreCalls::make($do, $now);
                    if ($midway !== null && $second === 75) {
                        copy($store, $midway);
                    }
                }
                if ($round < $flushes) {
                    if ($midway !== null) {
                        // The flush syncs the store, and no power cut brings back a page from before that.
                        unlink($midway);
                    }
                    $do('flush', fn() => attempt('tally_flush'));
                }
            }
        };
        return $site->start($run);
    }

    /** Some of the things counted, as a page would read them in the second in which the last run ended. */
    public function cachedCounts(): array
    {
        $now = (int) file_get_contents($this->clock);
        $support = self::SUPPORT;
        return $this->site->run(static function () use ($now, $support) {
            require $support;
            tally_freeze_time($now);
            $counts = \Tests\Support\MoreCalls::cachedCounts();
            return tally_degraded() ? throw new \RuntimeException('the counts are degraded') : $counts;
        });
    }

    /** @return array<string, Bounds> What the journal says of each thing counted. */
    public function bounds(): array
    {
        $all = [];
        foreach (file($this->journal, FILE_IGNORE_NEW_LINES) as $line) {
            $outcome = array_search($line[0], self::SIGNS, true);
            $thing = substr($line, 1);
            if ($thing !== 'flush') {
                $all[$thing] ??= new Bounds();
                match ($outcome) {
                    'begun' => $all[$thing]->begun++,
                    'acknowledged' => $all[$thing]->acknowledged++,
                    'refused' => $all[$thing]->begun--
                };
            } elseif ($outcome === 'acknowledged') {
                foreach ($all as $bounds) {
                    $bounds->flushed = $bounds->acknowledged;
                }
            }
        }
        return $all;
    }

    /** The same things, as the database, the store and the mail have them after a flush. */
    public function totals(): array
    {
        $now = self::AFTER_ALL_RUNS;
        $used = $this->site->run(static function () use ($now) {
            tally_freeze_time($now);
            tally_flush();
            return [
                'by key' => array_column(tally_admin('limits'), 'used', 'key'),
                'of mail, by kind' => array_column(tally_admin('limits', ['mail']), 'used', 'kind')
            ];
        });
        $database = $this->site->database;
        $others = [
            'site' => $database->siteHits(),
            'member' => $database->number('SELECT SUM(hits) FROM members WHERE member_id < 7'),
            'session' => $database->number('SELECT SUM(hits) FROM members WHERE member_id = 99'),
            'field' => $this->fields(),
            'shift' => $database->number("SELECT SUM((t1 = uid) + (t2 > 0)) FROM ceventlog WHERE cevent = 'once'"),
            'expired' => $database->number('SELECT COUNT(*) FROM `expirydata-live`'),
            'bucket' => $used['by key']['bucket'] ?? 0,
            'limit' => $used['by key']['limit'] ?? 0,
            'mail' => count($this->distinctMails('S')),
            'mail decided' => $used['of mail, by kind']['notification'] ?? 0
        ];
        return $database->hitsByKey() + $others + $this->totalsOfMoreCalls();
    }

    private function totalsOfMoreCalls(): array
    {
        [$start, $now, $support] = [self::START, self::AFTER_ALL_RUNS, self::SUPPORT];
        $end = $start + self::SECONDS_BETWEEN_RUNS * $this->runs;
        $totals = $this->site->run(static function () use ($start, $end, $now, $support) {
            require $support;
            tally_freeze_time($now);
            $totals = \Tests\Support\MoreCalls::totals($start, $end);
            \Tests\Support\MoreCalls::endTheDigest($now);
            return $totals;
        });
        // Each mail stands for its own call and those that it counts, and the last call was not the workload's.
        $callsOf = fn(string $subject) => 1 + (int) filter_var($subject, FILTER_SANITIZE_NUMBER_INT);
        $totals['digest'] = array_sum(array_map($callsOf, $this->distinctMails(MoreCalls::DIGEST_SUBJECT))) - 1;
        return $totals;
    }

    /** How many hits `tally_totals` has more than the rows that it is made from. */
    public function errorOfTotalsTable(): int
    {
        $database = $this->site->database;
        return $database->number('SELECT SUM(count) FROM tally_totals') - $database->keyedHits();
    }

    /** The whole subjects of the mails whose subjects begin so, by Message-ID. A kill may have one sent twice. */
    private function distinctMails(string $start): array
    {
        $subjects = [];
        foreach ($this->site->sentMail() as $mail) {
            $hasSubject = preg_match("/^Subject: (?<whole>$start\b.*)/m", $mail, $subject);
            if ($hasSubject && preg_match('/^Message-ID: (?<id>.+)/m', $mail, $found)) {
                $subjects[$found['id']] = $subject['whole'];
            }
        }
        return $subjects;
    }

    private function fields(): int
    {
        $database = $this->site->database;
        // The column comes with the first field that is flushed, and a power cut may have taken them all.
        $columns = $database->column("SELECT name FROM pragma_table_info('members')");
        if (!in_array('page', $columns, true)) {
            return 0;
        }
        return $database->number('SELECT COUNT(*) FROM members WHERE member_id > 99 AND page + 0 = member_id');
    }

    /** Gives the store another boot's id. */
    public function reboot(): void
    {
        StoreFile::of($this->site)->reboot();
    }
}
