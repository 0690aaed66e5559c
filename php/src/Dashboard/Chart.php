<?php

declare(strict_types=1);

namespace Tally\Dashboard;

use Tally\Text;

/**
 * A bar chart as inline SVG. Its labels are HTML, so that they keep their size on any screen.
 *
 * In the picture's own units each bar has a column 1 wide, and y grows downwards from the top.
 *
 * @internal
 */
final class Chart
{
    private const HEIGHT = 100;

    /** @param list<array{label: string, hits: int}> $bars */
    public static function bars(array $bars): string
    {
        $peak = 0;
        foreach ($bars as $bar) {
            $peak = max($peak, $bar['hits']);
        }
        $shapes = '';
        foreach ($bars as $column => $bar) {
            $shapes .= self::bar($column, $bar['label'], $bar['hits'], $peak);
        }
        $caption = 'Peak ' . number_format($peak);
        $viewBox = '0 0 ' . count($bars) . ' ' . self::HEIGHT;
        return "<p>$caption</p>"
            . "<svg viewBox=\"$viewBox\" preserveAspectRatio=\"none\" role=\"img\" aria-label=\"Bar chart. $caption.\">"
            . "$shapes</svg>"
            . self::axis($bars);
    }

    private static function bar(int $column, string $label, int $hits, int $peak): string
    {
        $height = 0;
        if ($hits > 0) {
            // However few its hits are, a bar that has any can be seen.
            $height = max(1, round(self::HEIGHT * $hits / $peak, 1));
        }
        $top = self::HEIGHT - $height;
        // A tenth of the column is left free on each side.
        $left = "$column.1";
        $tip = Text::html($label) . ': ' . number_format($hits);
        return "<rect x=\"$left\" y=\"$top\" width=\".8\" height=\"$height\"><title>$tip</title></rect>";
    }

    /**
     * The labels of the first, the middle and the last bar.
     *
     * @param list<array{label: string, hits: int}> $bars
     */
    private static function axis(array $bars): string
    {
        $count = count($bars);
        $html = '';
        foreach ([0, intdiv($count, 2), $count - 1] as $column) {
            $html .= '<span>' . Text::html($bars[$column]['label'] ?? '') . '</span>';
        }
        return "<p class=\"axis\">$html</p>";
    }
}
