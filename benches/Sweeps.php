<?php

declare(strict_types=1);

namespace Tests\Bench;

use Tests\Support\Machine;
use Tests\Support\MysqlServer;
use Tests\Support\Pages;
use Tests\Support\Process;
use Tests\Support\Site;

/** Jobs that go over many things, and must take time in proportion and no more memory. */
final class Sweeps
{
    /** Runs the command, and returns its seconds and the most private memory seen, in MiB. */
    private static function watch(Process $process): array
    {
        for ([$start, $most] = [microtime(true), 0]; $process->isRunning(); usleep(5000)) {
            $most = max(
                $most,
                preg_match('/RssAnon:\s+(\d+)/', (string) @file_get_contents("/proc/$process->pid/status"), $found)
                    ? $found[1] / 1024
                    : 0
            );
        }
        return (
            $process->wait() === 0 ? [microtime(true) - $start, $most] : throw new \RuntimeException($process->errors())
        );
    }

    private static function report(string $what, int $few, array $small, array $large): void
    {
        $ratio = $large[0] / $small[0];
        $measure = number_format(10 * $few) . " $what";
        Table::row(
            $measure,
            Table::time($large[0]),
            number_format($few) . ', ' . Table::time($small[0]),
            round($ratio, 1) . '× the time',
            'in proportion',
            $ratio < 13
        );
        Table::row(
            "$measure, private memory",
            round($large[1], 1) . ' MiB',
            number_format($few) . ', ' . round($small[1], 1) . ' MiB',
            '',
            'flat',
            $large[1] < ( $small[1] + 2 )
        );
    }

    public static function sessions(): void
    {
        self::report('session files harvested', 10000, ...array_map(function (int $count): array {
            $folder = Machine::folder('sessions');
            for ($n = 0; $n < $count; $n++) {
                file_put_contents("$folder/sess_" . md5("$n"), "memberid|i:$n;timestamp|i:1220391592;hits|i:564;")
                    && touch("$folder/sess_" . md5("$n"), 1);
            }
            Process::run(['sync']);
            return self::watch(( new Site() )->startCommand('sessions', 'gc', '--max-idle', 60, '--path', $folder));
        }, [10000, 100000]));
    }

    public static function expiry(): void
    {
        self::report('pages rechecked', 1000, ...array_map(function (int $count): array {
            $pages = new Pages();
            $site = new Site([
                'expiry_hosts' => $pages->host,
                'expiry_owner_domains' => 'example.org'
            ], MysqlServer::shared()->create());
            $urls = array_map(
                fn($n) => $pages->page("$n.html", '15/6/03', 'owner' . ( $n % 50 ) . '@example.org', 'Fees'),
                range(1, $count)
            );
            $site->run(
                static fn() => (
                    tally_freeze_time(1781697600)
                    ?? array_map(fn($url) => tally_expiry_hit($url, '15/6/03', ''), $urls) && tally_flush()
                )
            );
            $cost = self::watch($site->start(
                static fn() => tally_freeze_time(1781697600 + ( 4 * 86400 )) ?? tally_expiry_run()['steps']
            ));
            $site->run(static fn() => tally_freeze_time(1781697600 + ( 5 * 86400 )) ?? tally_expiry_run()['steps']);
            return count($pages->requests()) === $count && count($site->sentMail()) === 50
                ? $cost
                : throw new \RuntimeException($site->log());
        }, [1000, 10000]));
    }
}
