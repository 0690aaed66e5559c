<?php

declare(strict_types=1);

namespace Tally\Dashboard;

use Tally\Text;

/**
 * @internal
 */
final class Chart
{
    /**
     * A bar chart as inline SVG. Its labels are HTML, so that they keep their size on any screen.
     *
     * @param list<array{string, int}> $bars Label and height of each.
     */
    public static function bars(array $bars): string
    {
        $peak = array_reduce($bars, static fn (int $peak, array $bar): int => max($peak, $bar[1]), 0);
        [$count, $shapes] = [count($bars), ''];
        foreach ($bars as $position => [$label, $hits]) {
            $height = $hits > 0 ? max(1, round(100 * $hits / $peak, 1)) : 0;
            $shapes .= "<rect x=\"$position.1\" y=\"" . (100 - $height) . "\" width=\".8\" height=\"$height\">"
                . '<title>' . Text::html($label) . ': ' . number_format($hits) . '</title></rect>';
        }
        $label = static fn (int $position): string => '<span>' . Text::html($bars[$position][0] ?? '') . '</span>';
        $peakText = 'Peak ' . number_format($peak);
        return "<p>$peakText</p><svg viewBox=\"0 0 $count 100\" preserveAspectRatio=\"none\" role=\"img\" "
            . "aria-label=\"Bar chart. $peakText.\">$shapes</svg>"
            . '<p class="axis">' . $label(0) . $label(intdiv($count, 2)) . $label($count - 1) . '</p>';
    }
}
