<?php

declare(strict_types=1);

namespace Tests\Bench;

use Tests\Support\Site;

/** How much the kernel writes to disk for a store whose pages all keep changing, and that is flushed once a minute. */
final class WriteBack
{
    public static function run(): void
    {
        $site = new Site(['testing' => 0]);
        [$written, $size] = $site->start(static function () {
            // The kernel charges a process for each clean page that it changes, and later writes that page once.
            $charged = fn() => (int) explode('write_bytes:', file_get_contents('/proc/self/io'))[1];
            $useEveryKey = fn() => times(200_000, fn($n) => tally_bucket("client $n", 1_000_000, 0.001)->allowed);
            $useEveryKey();
            tally_flush();
            $before = $charged();
            for ($minute = 0; $minute < 2; $minute++) {
                for ($end = microtime(true) + 60; microtime(true) < $end; sleep(1)) {
                    $useEveryKey();
                }
                tally_flush();
            }
            return [($charged() - $before) / 2, tally_status()['store']['used']];
        })->result(seconds: 200);
        Table::row(
            'written back each minute, with 200,000 busy keys',
            sprintf('%.0f MiB', $written / 2 ** 20),
            beside: sprintf('the store, %.0f MiB', $size / 2 ** 20),
            result: sprintf('%.1f× its size', $written / $size)
        );
    }
}
