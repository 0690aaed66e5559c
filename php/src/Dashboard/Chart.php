<?php

declare(strict_types=1);

namespace Tally\Dashboard;

use Tally\Text;

/**
 * A bar chart as inline SVG. Its labels are HTML, so that they keep their size on any screen, and its numbers follow it
 * in a table, for those who cannot hover.
 *
 * In the picture's own units each bar has a column 1 wide, and y grows downwards from the top.
 *
 * @internal
 */
final class Chart
{
    private const HEIGHT = 100;

    private readonly int $peak;

    /**
     * @param list<string> $labels
     * @param array<string, list<int>> $series By name. Later ones are drawn over earlier ones, in the same columns.
     * @param list<int> $before The first series in the period before, which is drawn as a line.
     */
    public function __construct(
        private readonly array $labels,
        private readonly array $series,
        private readonly array $before = [],
    ) {
        $this->peak = max([1, ...$before, ...array_merge(...array_values($series))]);
    }

    public function html(Table $figures): string
    {
        $shapes = '';
        $legend = '';
        foreach (array_keys($this->series) as $number => $name) {
            $shapes .= "<g class=\"series-$number\">{$this->bars($name)}</g>";
            $legend .= "<span class=\"series-$number\">$name</span>";
        }
        if (array_filter($this->before) !== []) {
            $shapes .= $this->line();
            $legend .= '<span class="before">Views, the period before</span>';
        }
        $peak = Text::number($this->peak);
        $size = count($this->labels) . ' ' . self::HEIGHT;
        return <<<HTML
            <p class="legend">$legend</p>
            <p class="note">Peak $peak</p>
            <svg viewBox="0 0 $size" preserveAspectRatio="none" role="img" aria-label="Bar chart. Its figures follow.">
            $shapes</svg>
            {$this->axis()}
            <details><summary>Show the figures</summary>{$figures->html('')}</details>
            HTML;
    }

    private function bars(string $name): string
    {
        $html = '';
        foreach (array_filter($this->series[$name] ?? []) as $column => $count) {
            $height = $this->heightOf($count);
            $top = self::HEIGHT - $height;
            $tip = Text::html($this->labels[$column] ?? '') . ': ' . Text::number($count) . ' ' . strtolower($name);
            // A tenth of the column is left free on each side.
            $html .= "<rect x=\"$column.1\" y=\"$top\" width=\".8\" height=\"$height\"><title>$tip</title></rect>";
        }
        return $html;
    }

    private function line(): string
    {
        $points = [];
        foreach ($this->before as $column => $count) {
            $points[] = "$column.5," . (self::HEIGHT - $this->heightOf($count));
        }
        return '<polyline points="' . implode(' ', $points) . '"/>';
    }

    /** A bar with any count above 0 is tall enough to be seen. */
    private function heightOf(int $count): float
    {
        return $count > 0 ? max(1.0, round($count / $this->peak * self::HEIGHT, 1)) : 0.0;
    }

    /** The labels of the first and the last bar. */
    private function axis(): string
    {
        $first = Text::html($this->labels[0] ?? '');
        $last = Text::html($this->labels[count($this->labels) - 1] ?? '');
        return "<p class=\"axis\"><span>$first</span><span>$last</span></p>";
    }
}
