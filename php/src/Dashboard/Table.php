<?php

declare(strict_types=1);

namespace Tally\Dashboard;

use Tally\Text;

/**
 * HTML tables. Cells are escaped here; headings are taken as HTML.
 *
 * @internal
 */
final class Table
{
    public const MOST_ROWS = 15;

    /**
     * The first rows, and a line that says how many are left out.
     *
     * @param list<string> $headings
     * @param list<list<string>> $rows
     * @param ?int $total How many there are, if the caller has already left some out of $rows.
     */
    public static function firstRows(array $headings, array $rows, string $ifEmpty, ?int $total = null): string
    {
        if ($rows === []) {
            return "<p>$ifEmpty</p>";
        }
        $html = self::whole($headings, array_slice($rows, 0, self::MOST_ROWS));
        $leftOut = ($total ?? count($rows)) - self::MOST_ROWS;
        if ($leftOut > 0) {
            $html .= "<p>and $leftOut more</p>";
        }
        return $html;
    }

    /**
     * @param list<string> $headings None for a list of names and values.
     * @param list<list<string>> $rows
     */
    public static function whole(array $headings, array $rows): string
    {
        $html = '';
        if ($headings !== []) {
            $html .= '<tr><th>' . implode('<th>', $headings);
        }
        foreach ($rows as $row) {
            $html .= '<tr>';
            foreach ($row as $cell) {
                $html .= '<td>' . Text::html($cell);
            }
        }
        return "<table>$html</table>";
    }
}
