<?php

declare(strict_types=1);

namespace Tests\Bench;

/** How long an application waits to write to its own SQLite file, while Tally reads a year's list from it. */
final class ApplicationWrites
{
    private const PAUSE_MICROSECONDS = 10_000;
    private const WRITES_ALONE = 100;

    public static function run(): void
    {
        foreach (LargeSite::onSqlite() as $site) {
            self::measure($site);
        }
    }

    private static function measure(LargeSite $site): void
    {
        $pdo = $site->database->pdo();
        // Without syncs, a write's time is its wait for the lock, and not for the disk.
        $pdo->exec('PRAGMA synchronous = OFF; CREATE TABLE orders (id INTEGER PRIMARY KEY)');
        $alone = array_map(fn(): float => self::write($pdo), range(1, self::WRITES_ALONE));

        $list = ColdLists::start($site, LargeSite::firstOfTheLast(365));
        $waits = [];
        do {
            $waits[] = self::write($pdo);
        } while ($list->isRunning());
        Table::row(
            sprintf("the longest of %d writes during a year's list: %s", count($waits), $site->name),
            Table::time(max($waits)),
            beside: 'with no list, ' . Table::time(max($alone)),
            result: 'the list took ' . Table::time($list->result()['seconds']),
            target: 'under 100 ms',
            isMet: max($waits) < 0.1
        );
        $site->database->close();
    }

    /** Writes a row after a pause, and returns the seconds that the write took. */
    private static function write(\PDO $pdo): float
    {
        usleep(self::PAUSE_MICROSECONDS);
        $start = microtime(true);
        $pdo->exec('INSERT INTO orders DEFAULT VALUES');
        return microtime(true) - $start;
    }
}
