<?php

namespace Tests\Database;

use Tests\Support\Database;
use Tests\Support\Machine;
use Tests\Support\MysqlServer;
use Tests\Support\Site;
use Tests\Support\TestCase;

/** @group quick */
final class EventTest extends TestCase
{
    private const ORIGINAL = 'CREATE TABLE ceventlog (uid integer, cevent varchar(8) not null, alimit integer,
        period integer,
        t1 integer, t2 integer, t3 integer, t4 integer, t5 integer, PRIMARY KEY (uid, cevent))';
    private const ALL = 'SELECT uid, cevent, alimit, period, t1, t2, t3, t4, t5 FROM ceventlog ORDER BY uid,
        LOWER(cevent)';

    /** The original recipe, in SQL. */
    private function original(
        Database $db,
        int $now,
        string $call,
        $uid,
        string $event,
        int $limit = 0,
        int $period = 0
    ) {
        if (!is_numeric($uid)) {
            return in_array($call, ['ShiftCEvent', 'CEventLimitReached']) ? 0 : null;
        }
        $where = 'WHERE uid = ? AND cevent = ?';
        $row = $db->rows("SELECT alimit, period, t1, t2, t3, t4, t5 FROM ceventlog $where", [$uid, $event])[0] ?? null;
        $change = fn($sql, ...$more) => $db->rows($sql, [$uid, $event, ...$more]) ?: null;
        return match ($call) {
            'InitCEvent' => $row
                ? null
                : $change('INSERT INTO ceventlog VALUES (?, ?, ?, ?, 0, 0, 0, 0, 0)', $limit, $period),
            'ResetCEvent' => $change("UPDATE ceventlog SET t1 = 0, t2 = 0, t3 = 0, t4 = 0, t5 = 0 $where"),
            'ShiftCEvent' => $row
                ? $change("UPDATE ceventlog SET t5 = t4, t4 = t3, t3 = t2, t2 = t1, t1 = $now $where")
                : 0,
            default => match (true) {
                !$row => 0,
                $row[0] < 1 || $row[0] > 5 => null,
                default => (int) ( $row[1 + $row[0]] !== 0 && ( $now - $row[1 + $row[0]] ) <= $row[1] )
            }
        };
    }

    /** @dataProvider databases */
    public function testRandomSequencesMatchTheOriginalInSql(string $database): void
    {
        $site = $this->site($database);
        $model = MysqlServer::shared()->create();
        $now = self::NOON;
        foreach ($database !== 'sqlite' ? [$model, $site->database] : [$model] as $db) {
            $db->pdo()->exec(self::ORIGINAL);
            if ($database !== 'sqlite') {
                $db->pdo()->exec("INSERT INTO ceventlog VALUES (1, 'Old', 2, 90, $now - 5, $now - 9, 0, 0, 0)");
            }
        }
        $pick = fn(...$choices) => $choices[mt_rand(0, count($choices) - 1)];
        for ($round = 0, $seen = []; $round < 8; $round++) {
            $calls = [];
            $expected = [];
            for ($n = 0; $n < 400; $n++) {
                $call = $pick(
                    'InitCEvent',
                    'ShiftCEvent',
                    'ShiftCEvent',
                    'ShiftCEvent',
                    'CEventLimitReached',
                    'CEventLimitReached',
                    $pick('ResetCEvent', 'ShiftCEvent', 'InitCEvent')
                );
                $arguments = [$pick(1, '1', $round, -3, 'x'), $pick('old', 'OLD ', 'a', 'A  ', "it's")];
                $arguments = $call === 'InitCEvent' ? [...$arguments, mt_rand(0, 6), mt_rand(0, 90)] : $arguments;
                $calls[] = [$now += $pick(0, 0, 1, 2), $call, $arguments, mt_rand(0, 99) === 0];
                $seen[] = $expected[] = $this->original($model, $now, $call, ...$arguments);
            }
            $this->assertSame($expected, $site->run(static fn() => array_map(function ($call) {
                [$time, $function, $arguments, $flushesFirst] = $call;
                tally_freeze_time($time);
                if ($flushesFirst) {
                    tally_flush();
                }
                return $function(...$arguments);
            }, $calls)), "round $round, seed " . Machine::seed());
            $site->flush();
            $this->assertSame($model->rows(self::ALL), $site->database->rows(self::ALL));
        }
        $this->assertGreaterThan(100, count(array_keys($seen, 1, true)));
        $this->assertHas('tally_limit() has no such bound', $site->log());
    }

    public function testHostsMergeTheirShiftsAndSeeHandEditsWithinAMinute(): void
    {
        $one = $this->site('server', ['cluster' => 0]);
        $other = new Site(['cluster' => 0], $one->database);
        $now = self::NOON;
        foreach ([[$one, 0], [$other, 0], [$other, 9], [$one, 4]] as [$host, $later]) {
            $host->run(
                static fn() => tally_freeze_time($now + $later) ?? InitCEvent(1, 'e', 5, 999) ?? ShiftCEvent(1, 'e')
            );
        }
        $one->flush();
        $other->flush();
        $this->assertSame([[1, 'e', 5, 999, $now + 9, $now + 4, $now, $now, 0]], $one->database->rows(self::ALL));
        $one->run(static fn() => tally_freeze_time($now + 5) ?? ResetCEvent(1, 'e') ?? tally_flush());
        $this->assertSame([[1, 'e', 5, 999, $now + 9, 0, 0, 0, 0]], $one->database->rows(self::ALL));
        $one->database->rows('UPDATE ceventlog SET alimit = 1');
        $this->assertSame(
            [0, 1],
            $one->run(static fn() => array_map(
                fn($later) => tally_freeze_time($now + $later) ?? CEventLimitReached(1, 'e'),
                [64, 65]
            ))
        );
    }

    public function testANameTooLongForTheColumnStillLimitsAndIsSetAside(): void
    {
        $site = $this->site('server');
        $now = self::NOON;
        $site->database->pdo()->exec(self::ORIGINAL);
        $this->assertSame(
            [0, 1, 1],
            $site->run(static fn() => times(3, function ($n) use ($now) {
                tally_freeze_time($now + ( 100 * $n ));
                InitCEvent(1, 'far_too_long', 2, 9999);
                ShiftCEvent(1, 'far_too_long');
                tally_flush();
                return tally_freeze_time($now + ( 100 * $n ) + 70) ?? CEventLimitReached(1, 'far_too_long');
            }))
        );
        $this->assertSame([], $site->database->rows(self::ALL));
        $this->assertHas('too long', $site->command('rejected')->output());
    }

    /** @dataProvider databases */
    public function testATableOfTallysOwnTakesLongNamesAndLateTimes(string $database): void
    {
        $site = $this->site($database);
        $name = str_repeat('é', 64);
        $report = $site->run(
            static fn() => (
                tally_freeze_time(4000000000) ?? InitCEvent(1, $name, 1, 9) ?? ShiftCEvent(1, $name) ?? InitCEvent(
                    1,
                    "$name+",
                    1,
                    9
                ) ?? tally_flush()
            )
        );
        $this->assertSame([[[1, $name, 1, 9, 4000000000, 0, 0, 0, 0]], 1], [
            $site->database->rows(self::ALL),
            $report['rejected']
        ]);
    }
}
