<?php

declare(strict_types=1);

namespace Tally\Cli;

use Tally\Report;
use Tally\Text;

/**
 * Prints either lines for people or one JSON value for programs. Commands offer both, and one is shown.
 */
final class Output
{
    /** A longer cell pushes the rest of its own line along, and does not widen the column. */
    private const WIDEST_COLUMN = 60;
    private const COLUMN_GAP = 2;
    private const PROGRESS_WIDTH = 30;
    private const WIPE_LINE = "\r\e[K";

    public function __construct(public readonly bool $isJson)
    {
    }

    public function json(Report $report): void
    {
        if ($this->isJson) {
            echo json_encode(self::encodable($report->data), JSON_UNESCAPED_SLASHES | JSON_THROW_ON_ERROR), "\n";
        }
    }

    public function line(string $line): void
    {
        if (!$this->isJson) {
            echo rtrim(Text::visible($line)), "\n";
        }
    }

    public function error(string $message): void
    {
        fwrite(STDERR, 'tally: ' . Text::visible($message) . "\n");
    }

    /** @param list<string> $messages */
    public function errors(array $messages): void
    {
        foreach ($messages as $message) {
            $this->error($message);
        }
    }

    /**
     * @param list<string> $headings None for a list of names and values.
     * @param list<list<string>> $rows
     */
    public function table(array $headings, array $rows, string $ifEmpty = ''): void
    {
        if ($rows === []) {
            $this->line($ifEmpty);
            return;
        }
        if ($headings !== []) {
            $rows = [array_map(strtoupper(...), $headings), ...$rows];
        }
        // Escapes make a cell wider, so they come before the measuring.
        $visibleRows = [];
        foreach ($rows as $row) {
            $visibleRows[] = array_map(Text::visible(...), $row);
        }
        $widths = self::columnWidths($visibleRows);
        foreach ($visibleRows as $row) {
            $line = '';
            foreach ($row as $column => $cell) {
                $padding = max(0, $widths[$column] - self::width($cell));
                $line .= $cell . str_repeat(' ', $padding + self::COLUMN_GAP);
            }
            $this->line($line);
        }
    }

    /** Drawn only on a terminal, and wiped once the work is done. */
    public function progress(int $done, int $total): void
    {
        if (!stream_isatty(STDERR)) {
            return;
        }
        if ($done >= $total) {
            fwrite(STDERR, self::WIPE_LINE);
            return;
        }
        $filled = max(0, intdiv(self::PROGRESS_WIDTH * $done, max(1, $total)));
        $bar = str_pad(str_repeat('#', $filled), self::PROGRESS_WIDTH, '.');
        fwrite(STDERR, self::WIPE_LINE . "[$bar] $done/$total");
    }

    /**
     * @param list<list<string>> $rows
     * @return array<int, int>
     */
    private static function columnWidths(array $rows): array
    {
        $widths = [];
        foreach ($rows as $row) {
            foreach ($row as $column => $cell) {
                $width = min(self::width($cell), self::WIDEST_COLUMN);
                $widths[$column] = max($widths[$column] ?? 0, $width);
            }
        }
        return $widths;
    }

    /** The number of characters. Each is made one byte, since mbstring may not be installed. */
    private static function width(string $cell): int
    {
        return strlen((string) preg_replace('/./u', '.', $cell));
    }

    /** JSON holds only UTF-8, so other strings get the escapes that a table would show. */
    private static function encodable(mixed $value): mixed
    {
        if (is_array($value)) {
            return array_map(self::encodable(...), $value);
        }
        if (is_string($value) && !Text::isUtf8($value)) {
            return Text::visible($value);
        }
        return $value;
    }
}
