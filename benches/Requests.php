<?php

declare(strict_types=1);

namespace Tests\Bench;

use Tests\Support\Machine;
use Tests\Support\Process;
use Tests\Support\Site;
use Tests\Support\WebServer;

/** What Tally adds to a whole request under php-fpm. */
final class Requests
{
    private const PAGES = ['empty.php' => '<?php echo 1;', 'hit.php' => '<?php lazyRecordHit(); echo 1;'];

    private static function site(bool $hasTally = true): Site
    {
        $site = Loop::site([
            'zend_extension' => 'opcache',
            'opcache.file_update_protection' => 0,
            'opcache.validate_timestamps' => 0,
            'auto_flush' => 60
        ]);
        $site->hasTally = $hasTally;
        return $site;
    }

    /** Two lives of one worker, of different lengths, so that starting and ending cancel out. */
    private static function instructions(string $page, bool $hasTally = true): int
    {
        $totals = array_map(function (int $requests) use ($page, $hasTally): int {
            $site = self::site($hasTally);
            $wrapper = ['valgrind', '-q', '--tool=callgrind', "--callgrind-out-file=$site->folder/counts.%p"];
            $web = WebServer::fpm($site, self::PAGES, ['' => "pm.max_children=1\npm.max_requests=$requests"], $wrapper);
            [$worker] = Machine::waitFor('a worker', fn() => array_filter($web->workers()));
            array_map(fn() => $web->body("/$page"), range(1, $requests));
            $total = fn() => preg_match(
                '/^totals: (\d+)/m',
                (string) @file_get_contents("$site->folder/counts.$worker"),
                $found
            )
                    ? (int) $found[1]
                    : 0;
            return [Machine::waitFor('the count', $total), $web->php->stop()][0];
        }, [500, 2500]);
        return intdiv($totals[1] - $totals[0], 2000);
    }

    private static function systemCalls(string $page, bool $hasTally = true): float
    {
        $web = WebServer::fpm($site = self::site($hasTally), self::PAGES, ['' => 'pm.max_children=1']);
        array_map(fn() => $web->body("/$page"), range(1, 100));
        $trace = new Process(['strace', '-o', "$site->folder/trace", '-p', (string) $web->workers()[0]]);
        Machine::waitFor('strace', $trace->errors(...));
        array_map(fn() => $web->body("/$page"), range(1, 5000));
        $trace->stop();
        return count(file("$site->folder/trace")) / 5000;
    }

    public static function run(): void
    {
        $cases = [
            'a page with one hit' => [['hit.php'], ['empty.php'], 'an empty page', 2000],
            'a page that never calls Tally' => [['empty.php'], ['empty.php', false], 'Tally not loaded', 500]
        ];
        foreach ($cases as $measure => [$ours, $theirs, $peer, $target]) {
            [$with, $without] = [self::instructions(...$ours), self::instructions(...$theirs)];
            Table::row(
                "$measure, instructions",
                number_format($with),
                "$peer, " . number_format($without),
                sprintf('%+d', $with - $without),
                'under ' . number_format($target) . ' more',
                ( $with - $without ) < $target
            );
            [$with, $without] = [self::systemCalls(...$ours), self::systemCalls(...$theirs)];
            Table::row(
                "$measure, system calls",
                sprintf('%.3f', $with),
                sprintf('%s, %.3f', $peer, $without),
                sprintf('%+.3f', $with - $without),
                'none more',
                ( $with - $without ) < 0.01
            );
        }
        self::rates();
    }

    private static function rates(): void
    {
        $site = self::site();
        $site->database->pdo()->exec('CREATE TABLE counter (id INT PRIMARY KEY, hits INT)');
        $pages = [
            'no counter' => '',
            '`lazyRecordHit`' => 'lazyRecordHit();',
            '`apcu_inc`' => 'apcu_inc("hits");',
            '`apcu_inc` with `date()`' => 'apcu_inc("hits" . date("Ymd"));',
            'Redis' => '$redis = new Redis(); $redis->pconnect("' . Loop::redis() . '"); $redis->incr("hits");',
            'MariaDB' =>
                str_replace(');', ', [PDO::ATTR_PERSISTENT => true]);', Loop::pdo($site))
                    . '$pdo->exec("INSERT INTO counter VALUES (1, 1) ON DUPLICATE KEY UPDATE hits = hits + 1");'
        ];
        $files = array_map(
            fn(string $name): string => md5($name) . '.php',
            array_combine(array_keys($pages), array_keys($pages))
        );
        $web = WebServer::fpm($site, array_combine($files, array_map(
            fn(string $code): string => "<?php $code echo 1;",
            $pages
        )));
        for ($round = 0, $rates = []; $round < 5; $round++) {
            foreach ($files as $name => $file) {
                $report = Process::run(['wrk', '-t1', '-c8', '-d2s', "http://127.0.0.1:$web->port/$file"]);
                $rates[$name][] = !str_contains($report, 'Non-2xx')
                && preg_match('/Requests.sec:\s+(\d+)/', $report, $found)
                    ? (int) $found[1]
                    : throw new \RuntimeException($report);
            }
        }
        $rates = array_map(Table::median(...), $rates);
        $ours = $rates['`lazyRecordHit`'];
        foreach (array_diff_key($rates, ['`lazyRecordHit`' => 1]) as $name => $rate) {
            Table::row(
                'requests a second',
                number_format($ours),
                "$name, " . number_format($rate),
                sprintf('%.2f× as many', $ours / $rate)
            );
        }
    }
}
