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
        $visible = static fn (array $row): array => array_map(Text::visible(...), $row);
        /** @var list<list<string>> $rows */
        $rows = array_map($visible, $headings === [] ? $rows : [array_map(strtoupper(...), $headings), ...$rows]);
        $width = static fn (string $cell): int => strlen((string) preg_replace('/./u', '.', $cell));
        $widths = [];
        foreach ($rows as $row) {
            foreach ($row as $column => $cell) {
                $widths[$column] = min(60, max($widths[$column] ?? 0, $width($cell)));
            }
        }
        foreach ($rows as $row) {
            $line = '';
            foreach ($row as $column => $cell) {
                $line .= $cell . str_repeat(' ', max(0, $widths[$column] - $width($cell)) + 2);
            }
            $this->line($line);
        }
    }

    /** Drawn only on a terminal, and wiped once the work is done. */
    public function progress(int $done, int $total): void
    {
        if (stream_isatty(STDERR)) {
            $bar = str_pad(str_repeat('#', max(0, intdiv(30 * $done, max(1, $total)))), 30, '.');
            fwrite(STDERR, "\r\e[K" . ($done < $total ? "[$bar] $done/$total" : ''));
        }
    }

    private static function encodable(mixed $value): mixed
    {
        return match (true) {
            is_array($value) => array_map(self::encodable(...), $value),
            is_string($value) && preg_match('//u', $value) !== 1 => Text::visible($value),
            default => $value,
        };
    }
}
