<?php

declare(strict_types=1);

namespace Tally\Dashboard;

use Tally\Text;

/**
 * Rows that can be shown or downloaded. A cell of null is a number that is unknown.
 *
 * @internal
 */
final class Table
{
    private const MAX_NARROW_NAME_BYTES = 40;

    /**
     * @param list<string> $headings
     * @param list<list<string|int|Link|null>> $rows
     * @param bool $isWhole False if a row may be missing, or a figure too low.
     * @param bool $hasMore Whether further rows follow on the next page.
     */
    public function __construct(
        public readonly array $headings,
        public readonly array $rows,
        public readonly bool $isWhole = true,
        public readonly bool $hasMore = false,
    ) {
    }

    public function html(string $ifEmpty): string
    {
        if ($this->rows === []) {
            return Html::note($this->isWhole ? $ifEmpty : 'Unknown for now.');
        }
        $head = '';
        foreach ($this->headings as $column => $heading) {
            $isFigure = self::isFigure($this->rows[0][$column] ?? null);
            $head .= ($isFigure ? '<th class="figure">' : '<th>') . Text::html($heading);
        }
        $body = '';
        foreach ($this->rows as $row) {
            $body .= "\n<tr>" . implode(array_map(self::cell(...), $row, $this->headings));
        }
        $class = $this->isTooWideForAPhone() ? ' class="stacked"' : '';
        $warning = $this->isWhole ? '' : Html::note('Only partly known: figures may be too low, and rows missing.');
        return "$warning<table$class><thead><tr>$head<tbody>$body</table>";
    }

    /** On a phone, each row of such a table is shown as a list of its own. */
    private function isTooWideForAPhone(): bool
    {
        foreach ($this->rows as $row) {
            $texts = array_filter($row, static fn (string|int|Link|null $cell): bool => !self::isFigure($cell));
            $first = $row[0] ?? null;
            $name = $first instanceof Link ? $first->text : (string) $first;
            if (count($texts) > 2 || count($row) > 3 || strlen($name) > self::MAX_NARROW_NAME_BYTES) {
                return true;
            }
        }
        return false;
    }

    private static function isFigure(string|int|Link|null $cell): bool
    {
        return $cell === null || is_int($cell);
    }

    private static function cell(string|int|Link|null $cell, string $heading): string
    {
        $content = match (true) {
            $cell === null => 'unknown',
            is_int($cell) => Text::number($cell),
            $cell instanceof Link => Html::link($cell->address, $cell->text),
            default => Text::html($cell),
        };
        $class = self::isFigure($cell) ? ' class="figure"' : '';
        return "<td$class data-label=\"" . Text::html($heading) . "\">$content";
    }
}
