<?php

namespace Tests\Database;

use Tests\Support\Database;
use Tests\Support\Machine;
use Tests\Support\Site;
use Tests\Support\TestCase;

/** SQLite, as Tally's own database and as an application's. */
final class SqliteTest extends TestCase
{
    public function testReadsOfYearsOfCountsAreBoundedAndSaySo(): void
    {
        $site = $this->site();
        $site->run(static fn() => tally_hit('k') && tally_flush());
        // It stands for a table of any size, and takes no time to fill.
        $site->database->pdo()->exec(
            "DROP TABLE tally_hits; CREATE VIEW tally_hits AS
            WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 1000000000)
            SELECT CAST(n % 1000 AS BLOB) AS name, '2020-01-01' AS day, 1 AS `count` FROM numbers"
        );

        [[, $seconds], $isDegraded] = $site->start(static fn() => [
            timed(fn() => times(4, fn($n) => tally_top($n + 1))),
            tally_degraded()
        ])->result(20);

        $this->assertBetween(0.9, 2.5, $seconds);
        $this->assertTrue($isDegraded);
        $this->assertHas('a read of tally_hits took too long', $site->log());
    }

    /** @group quick */
    public function testAReaderDoesNotHoldTheFlush(): void
    {
        $site = $this->site();
        $site->run(static fn() => tally_hit('k') && tally_flush());
        $site->database->pdo()->exec('BEGIN');
        $this->assertSame(1, $site->database->keyedHits());

        $hits = $site->run(static fn() => tally_hit('k') && tally_flush() ? tally_hits('k') : 0);

        $this->assertSame([2, 1], [$hits, $site->database->keyedHits()], 'the reader still sees its own instant');
    }

    /** @group quick */
    public function testDaysThatAddUpPastTheLargestIntegerSaturate(): void
    {
        $now = self::NOON;
        $read = $this->site()->run(static function () use ($now) {
            times(3, fn($day) => tally_freeze_time($now + 86400 * $day) ?? tally_hit('k', PHP_INT_MAX - 1));
            tally_flush();
            return [tally_top(), tally_hits('k'), tally_degraded()];
        });
        $this->assertSame([[['key' => 'k', 'hits' => PHP_INT_MAX]], PHP_INT_MAX, false], $read);
    }

    public function testAnApplicationsDatabaseKeepsItsJournalAndItsFullTextTrigger(): void
    {
        $path = Machine::folder('application') . '/site.sqlite';
        $site = new Site(['database' => "sqlite:$path", 'members_fields' => 'page'], Database::sqlite($path));
        $site->database->pdo()->exec(
            "CREATE TABLE members (member_id INTEGER PRIMARY KEY, timestamp INT, hits INT, page TEXT);
            INSERT INTO members VALUES (1, 0, 0, '');
            CREATE VIRTUAL TABLE search USING fts5(page);
            CREATE TRIGGER indexing AFTER UPDATE ON members BEGIN INSERT INTO search VALUES (NEW.page); END"
        );

        $site->run(static fn() => tally_member_hit(1, ['page' => 'bees']) && tally_flush());

        $this->assertSame(1, $site->database->number("SELECT COUNT(*) FROM search WHERE search MATCH 'bees'"));
        $this->assertSame(['delete'], $site->database->column('PRAGMA journal_mode'));
    }
}
