<?php

declare(strict_types=1);

namespace Tally\Cli;

use Tally\Report;

/**
 * What health needs to know and only the command can see: PHP's time zone, and the ini files as they are written.
 */
final class SetUp
{
    private const SETTING = '/^\s*(?:php_(?:admin_)?\w+\[)?tally\.(\w+)\]?\s*=\s*(.*)/';
    private const CUT_SHORT = '/^[^"\';\s][^;]*[=&!(|~^]|^\w+:\/\/\S*;\S*@/';

    /** @var list<string> What is wrong with each line whose value PHP cuts short. */
    public array $cutLines = [];
    /** @var list<string> */
    private array $unknownLines = [];

    public function __construct()
    {
        foreach (self::iniFiles() as $file) {
            foreach (file($file) ?: [] as $index => $line) {
                $this->readLine("$file, line " . ($index + 1), $line);
            }
        }
    }

    public function json(): string
    {
        $parts = [
            'time_zone' => (string) ini_get('date.timezone'),
            'cut_lines' => $this->cutLines,
            'unknown_lines' => $this->unknownLines,
        ];
        return json_encode($parts, JSON_INVALID_UTF8_SUBSTITUTE | JSON_THROW_ON_ERROR);
    }

    /** @return list<string> This PHP's own, and those of php-fpm and Apache where Debian keeps them. */
    private static function iniFiles(): array
    {
        $own = (php_ini_loaded_file() ?: '') . ',' . (php_ini_scanned_files() ?: '');
        $files = array_map(trim(...), explode(',', $own));
        foreach (['fpm/php.ini', 'fpm/*.d/*.ini', 'fpm/*.d/*.conf', 'apache2/php.ini', 'apache2/*.d/*.ini'] as $at) {
            $files = [...$files, ...glob(dirname(PHP_CONFIG_FILE_PATH) . "/$at") ?: []];
        }
        $readable = array_filter($files, static fn (string $file): bool => is_file($file) && is_readable($file));
        $real = array_map(static fn (string $file): string => (string) realpath($file), $readable);
        return array_values(array_unique($real));
    }

    private function readLine(string $place, string $line): void
    {
        $match = [];
        if (preg_match(self::SETTING, $line, $match) !== 1) {
            return;
        }
        if (preg_match(self::CUT_SHORT, $match[2]) === 1) {
            $harm = 'so PHP cuts it short, and may drop the rest of the file; put it in double quotes';
            $this->cutLines[] = "$place: tally.$match[1] is not quoted, $harm";
        } elseif (extension_loaded('tally') && ini_get("tally.$match[1]") === false) {
            $this->unknownLines[] = "$place is " . Report::of('unknown_setting', $match[1])->text();
        }
    }
}
