<?php

declare(strict_types=1);

namespace Tests\Bench;

use Tests\Support\History;
use Tests\Support\Machine;
use Tests\Support\MysqlServer;
use Tests\Support\Site;

/** Export, import and pruning of a long history, on MariaDB. Each is timed once. */
final class Transfers
{
    public static function run(): void
    {
        $server = OldSite::server();
        $small = self::there($server, History::ofRows(1_000_000));
        $large = self::there($server, History::ofRows(10_000_000));

        Table::atMost('10 million rows exported', $large['export'], 'paged `SELECT`s', $large['select'], target: 2);
        Table::atMost('10 million rows imported', $large['import'], '1,000-row upserts', $large['upsert'], target: 2);
        foreach (['export', 'import'] as $job) {
            [$few, $many] = [$small["$job memory"], $large["$job memory"]];
            Table::row(
                "private memory of that $job",
                sprintf('%.1f MiB', $many),
                beside: sprintf('1 million rows, %.1f MiB', $few),
                target: 'flat',
                isMet: $many - $few < 2
            );
        }
        $aDay = $large['pruned'] * 24 * 60;
        Table::row(
            'rows pruned after one flush by a worker',
            number_format($large['pruned']),
            result: number_format($aDay / 1e6) . ' million a day',
            target: '5 million a day',
            isMet: $aDay >= 5e6
        );
    }

    /** Takes a history out of one database and into another, by Tally and by plain SQL. */
    private static function there(MysqlServer $server, History $history): array
    {
        $from = $history->loadInto(new Site([], $server->create()));
        $to = new Site([], $server->create());
        $file = "$from->folder/counts.csv";
        $figures = [];
        $toFile = ['sh', '-c', 'exec "$@" >' . $file, 'sh'];
        $export = $from->php([Machine::ROOT . '/php/bin/tally', 'export', '--prefix', '/'], $toFile);
        ['seconds' => $figures['export'], 'MiB' => $figures['export memory']] = Sweeps::costOf($export);
        $figures['select'] = self::timed(fn() => self::plainExport($from->database->pdo(), "$file.plain"));
        $import = $to->startCommand('import', $file);
        ['seconds' => $figures['import'], 'MiB' => $figures['import memory']] = Sweeps::costOf($import);
        $figures['upsert'] = self::timed(fn() => self::plainImport($to->database->pdo(), $file));
        $hasAllHits = $to->database->keyedHits() === $from->database->keyedHits();
        if (!$hasAllHits || filesize($file) !== filesize("$file.plain")) {
            throw new \RuntimeException('the copies differ');
        }
        $figures['pruned'] = self::prunedByAWorker($to);
        return $figures;
    }

    private static function timed(callable $work): float
    {
        $started = microtime(true);
        $work();
        return microtime(true) - $started;
    }

    private static function plainExport(\PDO $pdo, string $file): void
    {
        $out = fopen($file, 'w');
        $select = $pdo->prepare(
            'SELECT name, day, count FROM tally_hits WHERE name > ? OR (name = ? AND day > ?)
            ORDER BY name, day LIMIT 20000'
        );
        $text = "key,day,hits\n";
        for ($name = $day = ''; $select->execute([$name, $name, $day ?: '1000-01-01']) && $select->rowCount() > 0;) {
            foreach ($select->fetchAll(\PDO::FETCH_NUM) as [$name, $day, $count]) {
                $text .= "$name,$day,$count\n";
            }
            fwrite($out, $text);
            $text = '';
        }
        fclose($out);
    }

    private static function plainImport(\PDO $pdo, string $file): void
    {
        $pdo->exec('CREATE TABLE plain LIKE tally_hits');
        $in = fopen($file, 'r');
        fgets($in);
        $pdo->beginTransaction();
        for ($statements = 1; !feof($in); $statements++) {
            $rows = [];
            while (count($rows) < 1000 && ($line = fgets($in)) !== false) {
                $rows[] = "('" . str_replace(',', "','", rtrim($line)) . "')";
            }
            if ($rows !== []) {
                $values = implode(',', $rows);
                $pdo->exec("INSERT INTO plain VALUES $values ON DUPLICATE KEY UPDATE count = count + VALUES(count)");
            }
            if ($statements % 20 === 0) {
                $pdo->commit();
                $pdo->beginTransaction();
            }
        }
        $pdo->commit();
    }

    /** `tally_tick()` does what the end of a request does under php-fpm, which by default is once a minute. */
    private static function prunedByAWorker(Site $site): int
    {
        $rows = fn() => $site->database->number('SELECT COUNT(*) FROM tally_hits');
        $before = $rows();
        $site->with(['keep_days' => 30, 'auto_flush' => 1, 'busy_load' => 1000])->run(static function () {
            // A new store's first flush is put off.
            tally_tick();
            sleep(2);
            tally_tick();
        });
        return $before - $rows();
    }
}
