<?php

declare(strict_types=1);

namespace Tests\Bench;

/** One tenant's top list with nothing cached: the rows that MariaDB reads for it, and its time. */
final class TenantList
{
    /** So many tenants are tried, each on a new host. */
    private const SAMPLES = 5;

    public static function run(): void
    {
        foreach (LargeSite::all() as $site) {
            self::measure($site, 'all time', from: null);
            self::measure($site, '30 days', LargeSite::firstOfTheLast(30));
        }
    }

    private static function measure(LargeSite $site, string $period, ?string $from): void
    {
        $rows = [];
        $times = [];
        for ($sample = 0; $sample < self::SAMPLES; $sample++) {
            $prefix = $site->tenants[intdiv($sample * count($site->tenants), self::SAMPLES)];
            $show = function () use ($site, $prefix, $from, &$times): void {
                $times[] = self::secondsOfAList($site, $prefix, $from);
            };
            if ($site->server === null) {
                $show();
            } else {
                $rows[] = DatabaseWork::rowsReadDuring($site->server, $show);
            }
        }
        $measure = "a tenant's cold list of $period: $site->name";
        $time = Table::time(Table::median($times));
        if ($rows === []) {
            Table::row($measure, $time);
            return;
        }
        $most = max($rows);
        $ours = number_format($most) . ' rows read';
        Table::row($measure, $ours, result: "in $time", target: 'under 2,000', isMet: $most < 2000);
    }

    private static function secondsOfAList(LargeSite $site, string $prefix, ?string $from): float
    {
        $host = $site->newHost();
        [$list, $seconds, $isDegraded] = $host->run(static function () use ($prefix, $from): array {
            // This makes the store and logs in.
            tally_hits();
            return [...timed(fn() => tally_top(10, $from, null, $prefix)), tally_degraded()];
        });
        if ($isDegraded || count($list) !== 10) {
            throw new \RuntimeException("the list of $prefix on $site->name is not whole: {$host->log()}");
        }
        return $seconds;
    }
}
