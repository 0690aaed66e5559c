<?php

declare(strict_types=1);

namespace Tests\Bench;

use Tests\Support\Machine;
use Tests\Support\Platform;
use Tests\Support\Site;

/**
 * The cost of one call, in two builds.
 *
 * A shared machine's speed changes from one second to the next, by far more than the target allows. So two PHPs,
 * one for each build, run on one core and take turns of about a millisecond. Noise only adds time, so the best
 * turn of each counts. Several pairs are run, since each process has its own luck with addresses and hashes.
 */
final class SideBySide
{
    private const PAIRS = 15;
    private const ROUNDS = 40;
    private const MAX_CALLS_IN_A_TURN = 10_000;

    /** Wakes the other PHP, and sleeps until it does the same or ends. */
    private const TAKE_TURNS = '@fwrite($toOther, "."); fread($fromOther, 1);';

    public static function lastRelease(): void
    {
        self::compare(fn(Site $ours, Site $peer) => [$ours, $peer->onRelease('0.2.0')], 'the last release', 1.05);
    }

    public static function threaded(): void
    {
        $threaded = Platform::threaded(isRelease: true);
        self::compare(fn(Site $ours, Site $peer) => [$ours->on($threaded), $peer], 'the ordinary build', 1.2);
    }

    /** @param \Closure $choose Given two sites, returns them on the builds to compare. */
    private static function compare(\Closure $choose, string $peersName, float $target): void
    {
        $pairs = [];
        for ($pair = 0; $pair < self::PAIRS; $pair++) {
            $sites = $choose(Peers::site(Calls::SETTINGS), Peers::site(Calls::SETTINGS));
            foreach (self::runPair(...$sites) as $name => $best) {
                $pairs[$name][] = $best;
            }
        }
        foreach ($pairs as $name => $bests) {
            // Pairs ran at different moments, so only their ratios can be compared. The middle one is shown.
            usort($bests, fn($one, $other) => $one['ours'] / $one['peer'] <=> $other['ours'] / $other['peer']);
            $middle = $bests[intdiv(count($bests), 2)];
            Table::atMost($name, $middle['ours'], $peersName, $middle['peer'], $target);
        }
    }

    /** @return array<string, array{ours: float, peer: float}> For each snippet, the best seconds a call. */
    private static function runPair(Site $ours, Site $peer): array
    {
        $folder = Machine::folder('turns');
        posix_mkfifo("$folder/to-ours", 0600);
        posix_mkfifo("$folder/to-peer", 0600);
        $sites = ['ours' => $ours, 'peer' => $peer];
        // Opening a pipe waits for its other end, so both open them in one order. Only one starts awake.
        $setups = [
            'ours' => "\$fromOther = fopen('$folder/to-ours', 'r'); \$toOther = fopen('$folder/to-peer', 'w');",
            'peer' => "\$toOther = fopen('$folder/to-ours', 'w'); \$fromOther = fopen('$folder/to-peer', 'r');"
                . 'fread($fromOther, 1);'
        ];
        $loops = [];
        foreach ($sites as $build => $site) {
            $site->wrapper = ['taskset', '--cpu-list', self::someCore()];
            $loops[$build] = Loop::start($site, Calls::SETUP . $setups[$build], self::snippets(), self::ROUNDS);
        }

        $best = [];
        foreach ($loops as $build => $loop) {
            foreach (Loop::results($sites[$build], $loop) as $name => $seconds) {
                $best[$name][$build] = min($seconds);
            }
        }
        return $best;
    }

    /** @return array<string, Snippet> */
    private static function snippets(): array
    {
        $inTurns = fn(Snippet $snippet) => new Snippet(
            min($snippet->calls, self::MAX_CALLS_IN_A_TURN),
            $snippet->code,
            self::TAKE_TURNS . $snippet->beforeEachRound
        );
        return array_map($inTurns, Calls::snippetsOfTally() + Calls::snippetsWithNoPeer());
    }

    /** The first of those that this process may use. */
    private static function someCore(): string
    {
        preg_match('/^Cpus_allowed_list:\s*(?<core>\d+)/m', file_get_contents('/proc/self/status'), $found);
        return $found['core'];
    }
}
