<?php

declare(strict_types=1);

namespace Tests\Bench;

use Tests\Support\Site;

final class Flushes
{
    private static function script(Site $site, string $code): array
    {
        $script =
            "<?php\n"
            . Loop::pdo($site)
            . 'function took($work) { $start = hrtime(true); $work(); return (hrtime(true) - $start) / 1e9; }'
            . "$code echo \"\\0result\\0\", serialize(\$times);";
        return array_map(Table::median(...), $site->php([$site->write('flush.php', $script)])->result(900));
    }

    public static function throughput(): void
    {
        $t = self::script(Loop::site(), '
            tally_hit("first") && tally_flush();
            $pdo->exec("CREATE TABLE plain LIKE tally_hits;
                CREATE TABLE members (member_id INT PRIMARY KEY, timestamp INT, hits INT);
                INSERT INTO members SELECT seq, 0, 0 FROM seq_1_to_100000");
            $keys = array_map(fn ($n) => sprintf("/page/%010d", $n), range(1, 100000));
            $update = $pdo->prepare("UPDATE members SET hits = hits + 1, timestamp = GREATEST(timestamp,
                ?) WHERE member_id = ?");
            for ($round = 0; $round < 7; $round++) {
                array_map("tally_hit", $keys);
                $times["keys"][] = took("tally_flush");
                $rows = array_chunk(array_map(fn ($key) => "(\'$key\', \'" . date("Y-m-d") . "\', 1)", $keys), 1000);
                $statements = array_map(fn ($some) => "INSERT INTO plain VALUES " . implode(",",
                    $some) . " ON DUPLICATE KEY UPDATE count = count + VALUES(count)", $rows);
                $times["plain"][] = took(fn () => $pdo->beginTransaction() && array_map($pdo->exec(...),
                    $statements) && $pdo->commit());
                if ($round < 3) {
                    array_map("tally_member_hit", range(1, 100000));
                    $times["members"][] = took("tally_flush");
                    $times["rows"][] = took(fn () => $pdo->beginTransaction()
                        && array_map(fn ($id) => $update->execute([time(), $id]), range(1, 100000)) && $pdo->commit());
                }
            }');
        Table::atMost('100,000 keys to MariaDB', $t['keys'], 'sorted 1,000-row upserts', $t['plain'], 1.3);
        Table::faster('100,000 members', $t['members'], 'row by row in one transaction', $t['rows'], 3);

        // Flushed counters leave the store, so limits make up the keys that stay in it.
        $sites = [];
        foreach ([1000, 1000000] as $count) {
            ( $sites[] = Loop::site() )->run(
                static fn() => (
                    times($count, fn($n) => tally_hit("k$n"))
                    && tally_flush()
                    && times($count, fn($n) => tally_allow("k$n", 5, 9999))
                    && tally_flush()
                )
            );
        }
        $few = static fn() => min(times(9, fn() => times(10, fn() => tally_hit('k' . mt_rand(0, 999)))
            ? tally_flush()['seconds']
            : 0));
        $rounds = array_map(fn() => array_map(fn(Site $site) => $site->run($few), $sites), range(1, 7));
        Table::atMost(
            '10 dirty keys among 1,000,000',
            Table::median(array_column($rounds, 1)),
            'among 1,000',
            Table::median(array_column($rounds, 0)),
            2
        );
    }

    public static function latency(): void
    {
        [$flushing, $growing] = [[], []];
        for ($run = 0; $run < 5; $run++) {
            $site = Loop::site();
            $growing[] = $site->run(static function () {
                for ($n = $slowest = 0; $n < 1000000; $n++) {
                    $slowest = max($slowest, timed(fn() => tally_hit("/page/$n"))[1]);
                }
                return $slowest;
            });
            $site = Loop::site();
            $done = "$site->folder/done";
            $site->run(static fn() => times(100000, fn($n) => tally_hit("/page/$n")) && 1);
            $flusher = $site->start(static fn() => usleep(50000) ?? tally_flush() && touch($done));
            $flushing[] = $site->run(static function () use ($done) {
                for ($n = $slowest = 0; ( $n % 1000 ) || !file_exists($done); $n++) {
                    $slowest = max($slowest, timed(fn() => tally_hit('/page/' . ( $n % 100000 )))[1]);
                }
                return $slowest;
            });
            $flusher->result();
        }
        foreach (
            [
            'while 100,000 keys are flushed' => $flushing,
            'while the store grows to 1,000,000 keys' => $growing
            ] as $when => $maxima
        ) {
            Table::row(
                "slowest call $when",
                Table::time($median = Table::median($maxima)),
                target: 'under 20 ms',
                isMet: $median < 0.02
            );
        }
    }
}
