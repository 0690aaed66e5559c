<?php

declare(strict_types=1);

namespace Tests\Bench;

use Tests\Support\Site;

/** How long a flush takes, and how long it holds up a call. */
final class Flushes
{
    public static function throughput(): void
    {
        self::besidePlainSql();
        self::amongManyKeys();
    }

    private static function besidePlainSql(): void
    {
        $site = Peers::site();
        $pdoArguments = Peers::pdoArguments($site);
        $process = $site->start(static function () use ($pdoArguments) {
            // This creates Tally's tables.
            tally_hit('first');
            tally_flush();
            $pdo = new PDO(...$pdoArguments);
            $pdo->exec('CREATE TABLE plain LIKE tally_hits');
            $pdo->exec('CREATE TABLE members (member_id INT PRIMARY KEY, timestamp INT, hits INT)');
            $pdo->exec('INSERT INTO members SELECT seq, 0, 0 FROM seq_1_to_100000');
            $members = range(1, 100_000);
            $keys = array_map(fn($n) => sprintf('/page/%010d', $n), range(1, 100_000));

            $upserts = [];
            $today = date('Y-m-d');
            foreach (array_chunk($keys, 1000) as $some) {
                $rows = implode(',', array_map(fn($key) => "('$key', '$today', 1)", $some));
                $upserts[] = "INSERT INTO plain VALUES $rows ON DUPLICATE KEY UPDATE count = count + VALUES(count)";
            }
            $upsertKeys = function () use ($pdo, $upserts) {
                $pdo->beginTransaction();
                foreach ($upserts as $upsert) {
                    $pdo->exec($upsert);
                }
                $pdo->commit();
            };
            $update = $pdo->prepare(
                'UPDATE members SET hits = hits + 1, timestamp = GREATEST(timestamp, ?) WHERE member_id = ?'
            );
            $updateMembers = function () use ($pdo, $update, $members) {
                $pdo->beginTransaction();
                foreach ($members as $member) {
                    $update->execute([time(), $member]);
                }
                $pdo->commit();
            };

            $times = [];
            for ($round = 0; $round < 7; $round++) {
                foreach ($keys as $key) {
                    tally_hit($key);
                }
                [, $times['keys'][]] = timed('tally_flush');
                [, $times['upserts'][]] = timed($upsertKeys);
                // Row by row is so slow that it gets fewer rounds.
                if ($round < 3) {
                    foreach ($members as $member) {
                        tally_member_hit($member);
                    }
                    [, $times['members'][]] = timed('tally_flush');
                    [, $times['rows'][]] = timed($updateMembers);
                }
            }
            return $times;
        });
        $seconds = array_map(Table::median(...), $process->result(seconds: 900));
        $peer = 'sorted 1,000-row upserts';
        Table::atMost('100,000 keys to MariaDB', $seconds['keys'], $peer, $seconds['upserts'], target: 1.3);
        $peer = 'row by row in one transaction';
        Table::faster('100,000 members', $seconds['members'], $peer, $seconds['rows'], target: 3);
    }

    private static function amongManyKeys(): void
    {
        $small = self::siteWithKeys(1000);
        $large = self::siteWithKeys(1_000_000);
        $quickestFlushOfTen = static function () {
            $quickest = INF;
            for ($flush = 0; $flush < 9; $flush++) {
                times(10, fn() => tally_hit('k' . mt_rand(0, 999)));
                $quickest = min($quickest, tally_flush()['seconds']);
            }
            return $quickest;
        };
        $amongFew = [];
        $amongMany = [];
        for ($round = 0; $round < 7; $round++) {
            $amongFew[] = $small->run($quickestFlushOfTen);
            $amongMany[] = $large->run($quickestFlushOfTen);
        }
        $measure = '10 dirty keys among 1,000,000';
        Table::atMost($measure, Table::median($amongMany), 'among 1,000', Table::median($amongFew), target: 2);
    }

    /** Flushed counters leave the store, so limits make up the keys that stay in it. */
    private static function siteWithKeys(int $count): Site
    {
        $site = Peers::site();
        $site->run(static function () use ($count) {
            times($count, fn($n) => tally_hit("k$n"));
            tally_flush();
            times($count, fn($n) => tally_allow("k$n", 5, 9999));
            tally_flush();
        });
        return $site;
    }

    public static function latency(): void
    {
        $growing = [];
        $flushing = [];
        for ($run = 0; $run < 5; $run++) {
            $growing[] = self::slowestCallWhileGrowing();
            $flushing[] = self::slowestCallWhileFlushing();
        }
        self::reportSlowest('while 100,000 keys are flushed', Table::median($flushing));
        self::reportSlowest('while the store grows to 1,000,000 keys', Table::median($growing));
    }

    private static function slowestCallWhileGrowing(): float
    {
        return Peers::site()->run(static function () {
            $slowest = 0.0;
            for ($n = 0; $n < 1_000_000; $n++) {
                [, $seconds] = timed(fn() => tally_hit("/page/$n"));
                $slowest = max($slowest, $seconds);
            }
            return $slowest;
        });
    }

    private static function slowestCallWhileFlushing(): float
    {
        $site = Peers::site();
        $done = "$site->folder/done";
        $site->run(static function () {
            times(100_000, fn($n) => tally_hit("/page/$n"));
        });
        $flusher = $site->start(static function () use ($done) {
            // The caller gets a head start.
            usleep(50_000);
            tally_flush();
            touch($done);
        });
        $slowest = $site->run(static function () use ($done) {
            $slowest = 0.0;
            // Looking for the file costs more than a hit, so it is done only now and then.
            for ($n = 0; $n % 1000 !== 0 || !file_exists($done); $n++) {
                [, $seconds] = timed(fn() => tally_hit('/page/' . ( $n % 100_000 )));
                $slowest = max($slowest, $seconds);
            }
            return $slowest;
        });
        $flusher->result();
        return $slowest;
    }

    private static function reportSlowest(string $when, float $seconds): void
    {
        Table::row("slowest call $when", Table::time($seconds), target: 'under 20 ms', isMet: $seconds < 0.02);
    }
}
