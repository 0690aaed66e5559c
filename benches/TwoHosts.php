<?php

declare(strict_types=1);

namespace Tests\Bench;

/** The rows that MariaDB reads in a minute, while two hosts count their tenants' hits and show their lists. */
final class TwoHosts
{
    private const SECONDS = 60;
    /** With this much between the first lists and the minute, each list's TTL ends within the minute. */
    private const LEAD_IN_SECONDS = 8;

    public static function run(): void
    {
        foreach (LargeSite::onMariaDb() as $site) {
            self::measure($site);
        }
    }

    private static function measure(LargeSite $site): void
    {
        $hosts = [new TenantHost($site), new TenantHost($site)];
        $firstRows = DatabaseWork::rowsReadDuring($site->server, function () use ($hosts): void {
            foreach ($hosts as $host) {
                $host->visitAll();
            }
        });
        // Each host so finds that the other has written, however its automatic flushes fall.
        foreach ($hosts as $host) {
            $host->site->flush();
        }
        self::visitFor($hosts, self::LEAD_IN_SECONDS);

        $before = self::totals($hosts);
        $rows = DatabaseWork::rowsReadDuring($site->server, fn() => self::visitFor($hosts, self::SECONDS));
        $after = self::totals($hosts);
        $during = fn(string $total): string => number_format($after[$total] - $before[$total]);
        Table::row(
            number_format($hosts[0]->tenants()) . " tenants' lists on two hosts, for a minute: $site->name",
            number_format($rows) . ' rows read',
            beside: 'their first loads, ' . number_format($firstRows),
            result: "{$during('pages')} pages, {$during('degraded')} degraded, {$during('lists')} lists loaded",
            target: 'under 2 million',
            isMet: $rows < 2_000_000
        );
    }

    /** @param list<TenantHost> $hosts */
    private static function visitFor(array $hosts, int $seconds): void
    {
        $end = microtime(true) + $seconds;
        while (microtime(true) < $end) {
            foreach ($hosts as $host) {
                $host->visit();
            }
        }
    }

    /**
     * @param list<TenantHost> $hosts
     * @return array{pages: int, degraded: int, lists: int} Of all the hosts so far.
     */
    private static function totals(array $hosts): array
    {
        $totals = ['pages' => 0, 'degraded' => 0, 'lists' => 0];
        foreach ($hosts as $host) {
            $totals['pages'] += count($host->times);
            $totals['degraded'] += $host->degradedPages;
            $totals['lists'] += $host->listsLoaded();
        }
        return $totals;
    }
}
