<?php

declare(strict_types=1);

namespace Tests\Bench;

/** The cost of a read. */
final class Reads
{
    /** Every key has flushed hits and unflushed ones. APCu holds the same figures and the same list. */
    private const SETUP = <<<'PHP'
        mt_srand(1);
        $all = array_map(fn ($n) => "/news/2026/$n", range(1, 100000));
        array_map(fn ($key) => tally_hit($key, mt_rand(1, 1000)), $all);
        tally_hit();
        tally_flush();
        array_map(fn ($key) => tally_hit($key, mt_rand(1, 20)), $all);
        tally_hit();
        $key = $all[0];
        $fifty = array_slice($all, 0, 50);
        $month = date('Y-m-d', time() - 29 * 86400);
        apcu_store(array_combine($fifty, tally_hits_many($fifty)));
        apcu_store('top', tally_top(10));
        PHP;

    public static function run(): void
    {
        self::warm();
        self::cold();
    }

    private static function warm(): void
    {
        $seconds = Loop::medians(Peers::site(['auto_flush' => 3000]), self::SETUP, [
            'one' => new Snippet(500_000, 'tally_hits($key)'),
            'month' => new Snippet(500_000, 'tally_hits($key, $month)'),
            'site' => new Snippet(100_000, 'tally_hits()'),
            'apcu' => new Snippet(500_000, 'apcu_fetch($key)'),
            'fifty' => new Snippet(10_000, 'tally_hits_many($fifty)'),
            'apcu fifty' => new Snippet(10_000, 'apcu_fetch($fifty)'),
            // A round takes long enough to have its share of the rankings, of which there is one a second.
            'top' => new Snippet(500_000, 'tally_top(10)'),
            'apcu top' => new Snippet(50_000, 'apcu_fetch("top")')
        ]);
        $compare = function (string $measure, string $ours, string $peer, string $theirs, float $most) use ($seconds) {
            Table::atMost($measure, $seconds[$ours], $peer, $seconds[$theirs], $most);
        };
        $compare('a warm `tally_hits($key)`', 'one', '`apcu_fetch`', 'apcu', 1.5);
        $compare('the same, from a day on', 'month', '`apcu_fetch`', 'apcu', 1.5);
        $compare('a warm `tally_hits()`, the site total', 'site', '`apcu_fetch`', 'apcu', 1.5);
        $compare('a warm `tally_hits_many` of 50 keys', 'fifty', '`apcu_fetch` of 50', 'apcu fifty', 1.5);
        $compare('a warm `tally_top(10)`, 100,000 keys unflushed', 'top', 'that list from APCu', 'apcu top', 3);
    }

    private static function cold(): void
    {
        $site = Peers::site();
        $site->run(static fn() => times(51, fn($n) => tally_hit("k$n")) && tally_flush());
        $withTheLogin = DatabaseWork::statementsOf(
            $site,
            static fn() => tally_hits_many(times(50, fn($n) => "k$n"))
        );
        $site->run(static fn() => tally_forget('k50'));
        $afterOneRead = DatabaseWork::statementsOf(
            $site,
            static fn() => [tally_hits('k50'), tally_hits_many(times(50, fn($n) => "k$n"))]
        );
        // The first read of each has as many statements, so the difference is the second read alone.
        $counts = ['50 cold counts' => $afterOneRead - $withTheLogin, 'the same, with the login' => $withTheLogin];
        foreach ($counts as $measure => $count) {
            Table::row($measure, "$count statements", target: 'at most 5', isMet: $count <= 5);
        }
    }
}
