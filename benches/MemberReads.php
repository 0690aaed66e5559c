<?php

declare(strict_types=1);

namespace Tests\Bench;

use Tests\Support\Site;

/** Whether one member's flush sends the readers of another to the database. Only MariaDB can count statements. */
final class MemberReads
{
    /** Gives a new site a members table, with the members 1 and 2, who have just been seen. */
    public static function addTable(Site $site): Site
    {
        // This makes the file, if the database is SQLite.
        $site->run(static fn() => tally_hit() && tally_flush());
        $site->database->pdo()->exec(
            'CREATE TABLE members (member_id INT PRIMARY KEY, timestamp INT, hits INT);
            INSERT INTO members VALUES (1, 0, 0), (2, 0, 0)'
        );
        $site->run(static fn() => tally_member_hit(1) && tally_member_hit(2) && tally_flush());
        return $site;
    }

    public static function run(): void
    {
        $site = self::addTable(Peers::site());
        $read = static fn() => tally_member(1) ?? throw new \RuntimeException('the member is missing');
        $cold = DatabaseWork::statementsOf($site, $read);
        $site->run(static fn() => tally_member_hit(2) && tally_flush());
        $afterTheFlush = DatabaseWork::statementsOf($site, $read);
        Table::row(
            "`tally_member` after another member's flush",
            "$afterTheFlush statements",
            beside: "the first read, $cold",
            target: 'none',
            isMet: $afterTheFlush === 0
        );
    }
}
