<?php

declare(strict_types=1);

namespace Tests\Bench;

use Tests\Support\Site;

/** What `tally_hits` costs a page on three hosts, each of which counts hits too. */
final class SharedReads
{
    private const KEYS = 300;
    /** Each key has 7 flushed hits. */
    private const PAGES = [
        'timed' => <<<'PHP'
            tally_hit('other');
            $start = hrtime(true);
            $hits = tally_hits($_GET['key']);
            echo hrtime(true) - $start;
            $isRight = $hits === 7 && !tally_degraded();
            PHP,
        'busy' => '$key = "k" . mt_rand(0, ' . self::KEYS . ' - 1);' . <<<'PHP'
            tally_hit($key);
            $isRight = tally_hits($key) > 7 && !tally_degraded();
            PHP
    ];

    public static function run(): void
    {
        self::measure('MariaDB', ServerCounts::mariaDb());
        self::measure('PostgreSQL', ServerCounts::postgres());
    }

    private static function measure(string $name, ServerCounts $counts): void
    {
        $site = new Site([], $counts->server->create());
        $keys = self::KEYS;
        $site->run(static fn() => times($keys, fn($n) => tally_hit("k$n", 7)) && tally_flush());
        $hosts = new ThreeHosts($site, self::PAGES);

        // The hosts take turns, so each reads each key once in a pass.
        foreach (['cold', 'cached'] as $kind) {
            $before = [$counts->logins(), $counts->statements()];
            $seconds = [];
            for ($n = 0; $n < 3 * self::KEYS; $n++) {
                $seconds[] = $hosts->body('timed', 'key=k' . intdiv($n, 3)) / 1e9;
            }
            $work = self::workSince($before, $counts, count($seconds));
            Table::row("a page's first read, $kind, on $name", Table::time(Table::median($seconds)), result: $work);
        }
        $before = [$counts->logins(), $counts->statements()];
        $rate = $hosts->rate('busy', seconds: 3);
        $work = self::workSince($before, $counts, $hosts->requests);
        Table::row("pages a second that count a hit and show the count, on $name", number_format($rate), result: $work);
    }

    private static function workSince(array $before, ServerCounts $counts, int $pages): string
    {
        $logins = ($counts->logins() - $before[0]) / $pages;
        $statements = ($counts->statements() - $before[1]) / $pages;
        return sprintf('%.3f logins and %.3f statements a page', $logins, $statements);
    }
}
