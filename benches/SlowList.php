<?php

declare(strict_types=1);

namespace Tests\Bench;

use Tests\Support\Process;

/**
 * Tenants' pages while somebody asks for a year's list of the whole site, beside the same pages without that.
 *
 * Each side has a new host, so that the tenants' lists need the database while the slow one has it.
 */
final class SlowList
{
    private const ROUNDS = 3;
    private const MAX_SECONDS_TO_ARRIVE = 120;

    public static function run(): void
    {
        foreach (LargeSite::all() as $site) {
            self::compare($site);
        }
    }

    private static function compare(LargeSite $site): void
    {
        $alone = [];
        $beside = [];
        $arrivals = [];
        $degraded = 0;
        for ($round = 0; $round < self::ROUNDS; $round++) {
            $quiet = new TenantHost($site);
            $quiet->visitAll();
            $alone[] = self::p99($quiet->times);

            $busy = new TenantHost($site);
            $asker = self::askUntilWhole($busy);
            $busy->visitAll();
            $beside[] = self::p99($busy->times);
            $degraded += $busy->degradedPages;
            $arrivals[] = $asker->result(seconds: self::MAX_SECONDS_TO_ARRIVE);
        }
        $measure = "p99 of tenants' pages beside a slow list: $site->name";
        Table::atMost($measure, Table::median($beside), 'without it', Table::median($alone), target: 2);
        Table::row('of them degraded', number_format($degraded), target: 'none', isMet: $degraded === 0);
        $isCached = self::staysCached($busy);
        Table::row(
            'the slow answer, after more pages and a flush',
            $isCached ? 'cached' : 'not cached',
            result: 'it arrived after ' . Table::time(Table::median($arrivals)),
            target: 'cached',
            isMet: $isCached
        );
    }

    /** Asks for the slow list ten times a second. The process returns the seconds until it was whole. */
    private static function askUntilWhole(TenantHost $host): Process
    {
        $url = "http://127.0.0.1:{$host->web->port}" . self::path();
        return $host->site->start(static function () use ($url): float {
            $start = microtime(true);
            while (file_get_contents($url) !== 'whole') {
                usleep(100_000);
            }
            return microtime(true) - $start;
        });
    }

    private static function staysCached(TenantHost $host): bool
    {
        $host->visitAll();
        $host->site->flush();
        $loadsBefore = $host->listsLoaded();
        $isWhole = $host->web->body(self::path()) === 'whole';
        return $isWhole && $host->listsLoaded() === $loadsBefore;
    }

    private static function path(): string
    {
        return '/list.php?from=' . LargeSite::firstOfTheLast(365);
    }

    /** @param list<float> $times */
    private static function p99(array $times): float
    {
        sort($times);
        return $times[intdiv(count($times) * 99, 100)];
    }
}
