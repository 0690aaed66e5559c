<?php

declare(strict_types=1);

namespace Tests\Bench;

final class Table
{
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
        return number_format($seconds * $scale, ( $seconds * $scale ) < 100 ? 1 : 0) . " $unit";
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

    public static function faster(
        string $measure,
        float $ours,
        string $peer,
        float $theirs,
        ?float $target = null
    ): void {
        $result = number_format($theirs / $ours, ( $theirs / $ours ) < 100 ? 1 : 0) . '× as fast';
        $wanted = $target === null ? '' : number_format($target) . '×';
        self::row(
            $measure,
            self::time($ours),
            "$peer, " . self::time($theirs),
            $result,
            $wanted,
            ( $theirs / $ours ) >= ( $target ?? 0 )
        );
    }

    public static function atMost(string $measure, float $ours, string $peer, float $theirs, float $target): void
    {
        $result = number_format($ours / $theirs, 2) . '× the time';
        self::row(
            $measure,
            self::time($ours),
            "$peer, " . self::time($theirs),
            $result,
            "at most {$target}×",
            ( $ours / $theirs ) <= $target
        );
    }
}
