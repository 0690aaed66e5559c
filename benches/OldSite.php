<?php

declare(strict_types=1);

namespace Tests\Bench;

use Tests\Support\BusyPage;
use Tests\Support\History;
use Tests\Support\Machine;
use Tests\Support\MysqlServer;
use Tests\Support\Process;
use Tests\Support\Site;

/** Whether a site's age shows in its pages. */
final class OldSite
{
    private const ROUNDS = 5;
    /** Three flushes fall in each. */
    private const SECONDS_A_ROUND = 15;

    public static function run(): void
    {
        $server = self::server();
        self::compare('MariaDB', fn() => new Site(['testing' => 0], $server->create()));
        self::compare('SQLite', fn() => new Site(['testing' => 0]));
    }

    /** With memory in proportion to such a table, which is 800 MB. */
    public static function server(bool $isShared = false): MysqlServer
    {
        return (new MysqlServer(['--innodb-buffer-pool-size=1G', '--innodb-log-file-size=256M'], $isShared))->start();
    }

    private static function compare(string $database, callable $newSite): void
    {
        $pages = [
            'young' => self::warmPage($newSite(), new History(BusyPage::KEYS, days: 2)),
            'old' => self::warmPage($newSite(), History::ofRows(10_000_000))
        ];
        $degradedBefore = $pages['old']->pagesSoFar()['degraded pages'];
        $rates = [];
        $slowest = [];
        for ($round = 0; $round < self::ROUNDS; $round++) {
            foreach ($pages as $age => $page) {
                [$rates[$age][], $slowest[$age][]] = self::underLoad($page);
            }
        }
        $rate = array_map(Table::median(...), $rates);
        Table::row(
            "pages a second on 10 million rows, $database",
            number_format($rate['old']),
            beside: '1,000 rows, ' . number_format($rate['young']),
            result: sprintf('%.2f× as many', $rate['old'] / $rate['young']),
            target: 'at least 0.9×',
            isMet: $rate['old'] >= 0.9 * $rate['young']
        );
        $p99 = array_map(Table::median(...), $slowest);
        Table::atMost('their 99th percentile', $p99['old'], '1,000 rows', $p99['young'], target: 2);
        $degraded = $pages['old']->pagesSoFar()['degraded pages'] - $degradedBefore;
        Table::row('of them degraded', number_format($degraded));
    }

    private static function warmPage(Site $site, History $history): BusyPage
    {
        $history->loadInto($site)->startCommand('rebuild')->wait(seconds: 900);
        $page = new BusyPage($site, $history, workers: 4);
        Machine::waitFor('a whole page', fn() => !$page->send()()['isDegraded']);
        self::underLoad($page);
        return $page;
    }

    /** Returns the pages a second, and their 99th percentile in seconds. A wrong figure in a sample throws. */
    private static function underLoad(BusyPage $page): array
    {
        $url = "http://127.0.0.1:{$page->web->port}/page.php";
        $wrk = new Process(['wrk', '-t1', '-c8', '-d' . self::SECONDS_A_ROUND, '--latency', $url]);
        while ($wrk->isRunning()) {
            $page->send()();
            usleep(100_000);
        }
        $pattern = '/99%\s+(?<time>[\d.]+)(?<unit>us|ms|s).*Requests.sec:\s+(?<rate>\d+)/s';
        if (str_contains($wrk->output(), 'Non-2xx') || !preg_match($pattern, $wrk->output(), $found)) {
            throw new \RuntimeException($wrk->output());
        }
        return [(int) $found['rate'], $found['time'] * ['us' => 1e-6, 'ms' => 1e-3, 's' => 1][$found['unit']]];
    }
}
