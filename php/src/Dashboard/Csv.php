<?php

declare(strict_types=1);

namespace Tally\Dashboard;

use Tally\Report;
use Tally\Text;

/**
 * A table as a file for a spreadsheet, in which no cell runs as a formula.
 *
 * @internal
 */
final class Csv
{
    public static function of(Table $table): string
    {
        $csv = '';
        foreach ([array_map(strtolower(...), $table->headings), ...$table->rows] as $row) {
            $csv .= implode(',', array_map(self::cell(...), $row)) . "\r\n";
        }
        return $csv;
    }

    private static function cell(string|int|Link|null $cell): string
    {
        if ($cell === null || is_int($cell)) {
            return (string) $cell;
        }
        $text = Text::visible($cell instanceof Link ? $cell->text : $cell);
        return Report::of('csv_cell', $text)->text();
    }
}
