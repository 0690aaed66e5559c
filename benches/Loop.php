<?php

declare(strict_types=1);

namespace Tests\Bench;

use Tests\Support\Process;
use Tests\Support\Site;

/** Times snippets of PHP in one process, in turn, round after round, so that noise falls on all alike. */
final class Loop
{
    /** The loop's body has so many copies of the snippet, so that the loop itself costs little. */
    private const UNROLLED = 10;

    /**
     * @param array<string, Snippet> $snippets
     * @return array<string, float> Median seconds a call, the loop's own cost included.
     */
    public static function medians(Site $site, string $setup, array $snippets, int $rounds = 15): array
    {
        $loop = self::start($site, $setup, $snippets, $rounds);
        return array_map(Table::median(...), self::results($site, $loop));
    }

    /** @param array<string, Snippet> $snippets */
    public static function start(Site $site, string $setup, array $snippets, int $rounds): Process
    {
        return $site->php([$site->write('loop.php', self::script($setup, $snippets, $rounds))]);
    }

    /** @return array<string, list<float>> For each snippet, the seconds a call in each round. */
    public static function results(Site $site, Process $loop): array
    {
        $times = $loop->result(seconds: 900);
        // A call that fails may well be quicker than one that works.
        if ($site->log() !== '') {
            throw new \RuntimeException($site->log());
        }
        return $times;
    }

    /** It is all in a function, since PHP's global variables are slower. Round 0 only warms up. */
    private static function script(string $setup, array $snippets, int $rounds): string
    {
        $turns = '';
        foreach ($snippets as $name => $snippet) {
            $turns .= self::turn($name, $snippet);
        }
        return <<<PHP
            <?php
            function measure() {
                $setup
                for (\$round = 0; \$round <= $rounds; \$round++) {
                    $turns
                }
                return \$times;
            }
            echo "\\0result\\0", serialize(measure());
            PHP;
    }

    private static function turn(string $name, Snippet $snippet): string
    {
        $count = str_contains($snippet->code, '$i') ? '++$i;' : '';
        $body = str_repeat("$snippet->code; $count\n", self::UNROLLED);
        $laps = intdiv($snippet->calls, self::UNROLLED);
        return <<<PHP
            $snippet->beforeEachRound;
            \$i = 0;
            \$start = hrtime(true);
            for (\$n = $laps; \$n > 0; --\$n) {
                $body
            }
            if (\$round > 0) {
                \$times['$name'][] = (hrtime(true) - \$start) / 1e9 / $snippet->calls;
            }
            PHP;
    }
}
