<?php

namespace Tests\Support;

/** A script that uses every kind of record, with a journal of what it began and what was acknowledged. */
final class Workload
{
    public const LIMIT = 40;

    public readonly Site $site;
    private string $journal;
    private int $runs = 0;

    public function __construct(Site $site)
    {
        $this->site = $site->with([
            'expiry_hosts' => 'example.org',
            'members_fields' => 'page',
            'session.save_path' => Machine::folder('sessions')
        ]);
        $this->journal = $site->write('journal', '');
    }

    /** @param ?string $midway Gets a copy of the store from between two syncs. */
    public function start(
        ?string $crashPlan = null,
        int $flushes = 2,
        array $environment = [],
        ?string $midway = null
    ): Process {
        $site = $crashPlan === null ? clone $this->site : $this->site->crashingAt($crashPlan);
        $site->environment += $environment;
        [$journal, $store, $start, $limit] = [
            $this->journal,
            $site->store(),
            1781697600 + ( 1000 * $this->runs++ ),
            self::LIMIT
        ];
        return $site->start(static function () use ($journal, $store, $start, $limit, $flushes, $midway) {
            $log = fopen($journal, 'a');
            $do = fn($what, $call) => fwrite($log, "?$what\n") && fwrite($log, $call() ? "!$what\n" : "-$what\n");
            for ($round = 0; $round <= $flushes; $round++) {
                for ($n = 0; $n < 150; $n++) {
                    tally_freeze_time($now = $start + ( 200 * $round ) + $n);
                    $do('site', fn() => tally_hit());
                    foreach ([0, 1, 2, 3] as $k) {
                        $do('k' . ( ( ( 4 * $n ) + $k ) % 400 ), fn() => tally_hit('k'
                        . ( ( ( 4 * $n ) + $k ) % 400 )));
                        tally_allow("brief$round.$n.$k", 1, 5);
                    }
                    $do('member', fn() => tally_member_hit($n % 7, ['page' => str_repeat('p', 20 * $n)]));
                    ( $n % 5 ) || $do('limit', fn() => tally_allow('limit', $limit, 9999999));
                    ( $n % 70 )
                        || $do('mail', fn() => tally_notify(
                            'mail',
                            4,
                            9999999,
                            'a@example.org',
                            'S',
                            str_repeat('b', 9000)
                        ));
                    if ($n % 30 === 0) {
                        InitCEvent($n, 'e', 2, 60) ?? ShiftCEvent($n, 'e') ?? tally_hits('k0');
                        $do('shift', fn() => InitCEvent($now, 'once', 2, 60) ?? ShiftCEvent($now, 'once') === null);
                        $do('bucket', fn() => tally_bucket('bucket', 999, 1e-9)->allowed);
                        $do('expired', fn() => tally_expiry_hit("http://example.org/$now", '1/1/01', 'a@example.org'));
                        $do('field', fn() => tally_member_hit($now, ['page' => "$now"]));
                        file_put_contents(ini_get('session.save_path') . "/sess_$now", 'memberid|i:99;hits|i:1;');
                        $do('session', fn() => tally_session_flush("$now"));
                    }
                    $n === 75 && $midway && copy($store, $midway);
                }
                $midway && $round < $flushes && unlink($midway);
                $round < $flushes && $do('flush', fn() => attempt('tally_flush'));
            }
        });
    }

    /** For each thing counted: acknowledged before the last whole flush, acknowledged, and perhaps done. */
    public function bounds(): array
    {
        $bounds = [];
        foreach (file($this->journal, FILE_IGNORE_NEW_LINES) as $line) {
            [$flushed, $acknowledged, $begun] = $bounds[$what = substr($line, 1)] ?? [0, 0, 0];
            $bounds[$what] = [
                $flushed,
                $acknowledged + ( $line[0] === '!' ),
                $begun + ['?' => 1, '!' => 0, '-' => -1][$line[0]]
            ];
            $bounds = $line === '!flush' ? array_map(fn($one) => [$one[1], $one[1], $one[2]], $bounds) : $bounds;
        }
        return array_diff_key($bounds, ['flush' => 1]);
    }

    /** The same things, as the database, the store and the mail have them after a flush. */
    public function totals(): array
    {
        $this->site->run(static fn() => tally_freeze_time(1781697600 + 99999) ?? tally_flush());
        $ids = array_map(fn($mail) => preg_match('/^Message-ID: (.*)/m', $mail, $id)
            ? $id[1]
            : null, $this->site->sentMail());
        $used = $this->site->run(
            static fn() => tally_freeze_time(1781697600 + 99999) ?? array_column(tally_admin('limits'), 'used', 'key')
        );
        $logged = $this->site->run(
            static fn() => (
                tally_freeze_time(1781697600 + 99999) ?? array_column(tally_admin('limits', ['mail']), 'used', 'kind')
            )
        );
        return (
            $this->site->database->hitsByKey()
            + [
                'site' => $this->site->database->siteHits(),
                'member' => $this->site->database->number('SELECT SUM(hits) FROM members WHERE member_id < 7'),
                'session' => $this->site->database->number('SELECT SUM(hits) FROM members WHERE member_id = 99'),
                'field' => $this->fields(),
                'shift' => $this->site->database->number(
                    "SELECT SUM((t1 = uid) + (t2 > 0)) FROM ceventlog WHERE cevent = 'once'"
                ),
                'expired' => $this->site->database->number('SELECT COUNT(*) FROM `expirydata-live`'),
                'bucket' => $used['bucket'] ?? 0,
                'limit' => $used['limit'] ?? 0,
                'mail' => count(array_unique(array_filter($ids))),
                'mail decided' => $logged['notification'] ?? 0
            ]
        );
    }

    /** The column comes with the first field that is flushed, and a power cut may have taken them all. */
    private function fields(): int
    {
        $database = $this->site->database;
        return in_array('page', $database->column("SELECT name FROM pragma_table_info('members')"), true)
            ? $database->number('SELECT COUNT(*) FROM members WHERE member_id > 99 AND page + 0 = member_id')
            : 0;
    }

    /** Gives the store another boot's id. */
    public function reboot(): void
    {
        StoreFile::of($this->site)->reboot();
    }
}
