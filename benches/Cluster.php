<?php

declare(strict_types=1);

namespace Tests\Bench;

use Tests\Support\Database;
use Tests\Support\MysqlServer;
use Tests\Support\Site;

/** What a host of a cluster waits for the database, and how many statements it sends. */
final class Cluster
{
    private const SETUP = <<<'PHP'
        tally_allow('here', 1, 9999);
        tally_allow('there', 1, 9999, 1, true);
        PHP;

    public static function run(): void
    {
        $site = Peers::site();
        $seconds = Loop::medians($site, self::SETUP, [
            'local' => new Snippet(100_000, 'tally_allow("here", 1, 9999, 1, false)'),
            'cluster' => new Snippet(100_000, 'tally_allow("there", 1, 9999, 1, true)'),
            'allowed' => new Snippet(100, 'tally_allow("k$round.$i", 5, 60, 1, true)')
        ]);
        Table::atMost('a refusal in the cluster', $seconds['cluster'], 'a local refusal', $seconds['local'], target: 2);
        Table::row('an admission in the cluster', Table::time($seconds['allowed']));

        $flood = static function () {
            [, $seconds] = timed(fn() => times(100_000, fn() => tally_allow('there', 1, 9999, 1, true)));
            return $seconds;
        };
        self::onANewHost('100,000 refused attempts', $site->database, $flood, statementsUnder: 100);

        $admission = static function () {
            // The store is created first, and that is not timed.
            tally_hit();
            [, $seconds] = timed(fn() => tally_allow('new', 5, 60, 1, true));
            return $seconds;
        };
        self::onANewHost('an admission, with its connection', $site->database, $admission);

        $flush = static function () {
            tally_hit();
            times(1000, fn($n) => tally_hit("k$n"));
            return tally_flush()['seconds'];
        };
        // The first flush creates the tables.
        $site->run($flush);
        self::onANewHost("a host's flush of 1,000 keys", $site->database, $flush);
    }

    /** `$work` returns the seconds that it took. */
    private static function onANewHost(
        string $measure,
        Database $database,
        \Closure $work,
        ?int $statementsUnder = null
    ): void {
        $server = MysqlServer::shared();
        $before = $server->count('Questions');
        $seconds = ( new Site([], $database) )->run($work);
        // Asking for the count is a statement too.
        $statements = $server->count('Questions') - $before - 1;
        Table::row(
            $measure,
            Table::time($seconds),
            result: "$statements statements",
            target: $statementsUnder === null ? '' : "under $statementsUnder",
            isMet: $statementsUnder === null || $statements < $statementsUnder
        );
    }
}
