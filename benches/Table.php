<?php

declare(strict_types=1);

namespace Tests\Bench;

/** Prints figures as the rows of a Markdown table. */
final class Table
{
    public static function begin(string $title): void
    {
        echo "\n### $title\n\n";
        echo "| Measure | Tally | Beside | Result | Target |\n";
        echo "| --- | ---: | --- | ---: | --- |\n";
    }

    public static function median(array $values): float
    {
        sort($values);
        return $values[intdiv(count($values), 2)];
    }

    public static function time(float $seconds): string
    {
        [$unit, $scale] = match (true) {
            $seconds < 1e-6 => ['ns', 1e9],
            $seconds < 1e-3 => ['µs', 1e6],
            $seconds < 1 => ['ms', 1e3],
            default => ['s', 1]
        };
        return self::number($seconds * $scale) . " $unit";
    }

    private static function number(float $value): string
    {
        return number_format($value, decimals: $value < 100 ? 1 : 0);
    }

    public static function row(
        string $measure,
        string $ours,
        string $beside = '',
        string $result = '',
        string $target = '',
        bool $isMet = true
    ): void {
        echo "| $measure | $ours | $beside | $result | $target", $isMet ? '' : ', **missed**', " |\n";
    }

    /** A row whose target, if it has one, is to be so many times as fast as the peer. */
    public static function faster(string $measure, float $ours, string $peer, float $theirs, ?float $target): void
    {
        $ratio = $theirs / $ours;
        self::row(
            $measure,
            self::time($ours),
            beside: "$peer, " . self::time($theirs),
            result: self::number($ratio) . '× as fast',
            target: $target === null ? '' : number_format($target, decimals: $target === floor($target) ? 0 : 1) . '×',
            isMet: $target === null || $ratio >= $target
        );
    }

    /** A row whose target, if it has one, is to take at most so many times as long as the peer. */
    public static function atMost(string $measure, float $ours, string $peer, float $theirs, ?float $target): void
    {
        $ratio = $ours / $theirs;
        self::row(
            $measure,
            self::time($ours),
            beside: "$peer, " . self::time($theirs),
            result: number_format($ratio, 2) . '× the time',
            target: $target === null ? '' : "at most {$target}×",
            isMet: $target === null || $ratio <= $target
        );
    }
}
