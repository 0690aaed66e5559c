<?php

declare(strict_types=1);

namespace Tests\Bench;

use Tests\Support\Process;

/** A whole site's top list with nothing cached, beside the quickest plain SQL that gives the same answer. */
final class ColdLists
{
    private const ROUNDS = 3;

    /** How each plain statement names its table. */
    private const PLANS_OF_MARIADB = [
        'by key' => 'tally_hits FORCE INDEX (PRIMARY)',
        'by day' => 'tally_hits FORCE INDEX (day)'
    ];
    private const PLANS_OF_SQLITE = [
        'by key' => 'tally_hits INDEXED BY sqlite_autoindex_tally_hits_1',
        'by day' => 'tally_hits INDEXED BY tally_hits_day',
        'with no index' => 'tally_hits NOT INDEXED'
    ];
    /** MariaDB's code for a statement that has passed its `max_statement_time`. */
    private const OUT_OF_TIME = 1969;

    public static function run(): void
    {
        foreach (LargeSite::all() as $site) {
            foreach ([7, 30, 365] as $days) {
                self::compare($site, $days);
            }
        }
    }

    /** Starts a new host's list. It asks as `tally top` does, which waits however long the whole load takes. */
    public static function start(LargeSite $site, string $from): Process
    {
        return $site->newHost()->start(static function () use ($from): array {
            // This makes the store and logs in, as the plain SQL has done before it is timed.
            tally_hits();
            [$list, $seconds] = timed(fn() => tally_admin('top', ['', $from, null, 10]));
            return ['list' => array_column($list, 'hits', 'key'), 'seconds' => $seconds];
        });
    }

    /** Noise only adds time, so the best round of each counts. */
    private static function compare(LargeSite $site, int $days): void
    {
        $from = LargeSite::firstOfTheLast($days);
        [$plan, $table] = self::quickestPlan($site, $from);
        $ours = INF;
        $theirs = INF;
        for ($round = 0; $round < self::ROUNDS; $round++) {
            $tally = self::start($site, $from)->result(seconds: 900);
            $plain = self::plainList($site, $table, $from);
            if ($tally['list'] !== $plain['list']) {
                throw new \RuntimeException("the lists of $site->name differ: " . json_encode([$tally, $plain]));
            }
            $ours = min($ours, $tally['seconds']);
            $theirs = min($theirs, $plain['seconds']);
        }
        Table::atMost("a cold list of $days days: $site->name", $ours, "SQL $plan", $theirs, target: 1.5);
    }

    /** @return array{string, string} Its name, and how it names the table. */
    private static function quickestPlan(LargeSite $site, string $from): array
    {
        $plans = $site->database->isMysql() ? self::PLANS_OF_MARIADB : self::PLANS_OF_SQLITE;
        $times = [];
        foreach ($plans as $plan => $table) {
            try {
                $times[$plan] = self::plainList($site, $table, $from, giveUpAfter: min($times ?: [0]))['seconds'];
            } catch (\PDOException $error) {
                if ($error->errorInfo[1] !== self::OUT_OF_TIME) {
                    throw $error;
                }
            }
        }
        $quickest = array_search(min($times), $times, strict: true);
        return [$quickest, $plans[$quickest]];
    }

    /**
     * @param float $giveUpAfter In seconds, or 0 for never. Only MariaDB can give up.
     * @return array{list: array<string, int>, seconds: float}
     */
    private static function plainList(LargeSite $site, string $table, string $from, float $giveUpAfter = 0): array
    {
        $sql = "SELECT name, SUM(`count`) AS hits FROM $table WHERE day >= '$from'
            GROUP BY name ORDER BY hits DESC, name LIMIT 10";
        if ($site->database->isMysql()) {
            $sql = "SET STATEMENT max_statement_time = $giveUpAfter FOR $sql";
        }
        $start = microtime(true);
        $list = $site->database->pairs($sql);
        return ['list' => $list, 'seconds' => microtime(true) - $start];
    }
}
