<?php

declare(strict_types=1);

namespace Tally\Cli;

use Tally\Report;

/**
 * What health needs to know and only the command can see: PHP's time zone, and the text of the ini files.
 */
final class SetUp
{
    /** `tally.name = value`, or `php_admin_value[tally.name] = value` as a pool of php-fpm has it. */
    private const SETTING = '/^\s*(?:php_(?:admin_)?\w+\[)?tally\.(?<name>\w+)\]?\s*=\s*(?<value>.*)/';
    /** An unquoted value that holds one of the ini syntax's operators, or a URL with a semicolon in its password. */
    private const CUT_SHORT = '/^[^"\';\s][^;]*[=&!(|~^]|^\w+:\/\/\S*;\S*@/';
    /** Where Debian keeps the settings of php-fpm and Apache, beside the folder of this PHP's own. */
    private const SERVER_FILES = [
        'fpm/php.ini',
        'fpm/*.d/*.ini',
        'fpm/*.d/*.conf',
        'apache2/php.ini',
        'apache2/*.d/*.ini',
    ];

    /** @var list<string> What is wrong with each line whose value PHP cuts short. */
    public array $cutLines = [];
    /** @var list<string> What is wrong with each line that sets something that Tally does not have. */
    private array $unknownLines = [];

    public function __construct()
    {
        foreach (self::iniFiles() as $file) {
            $lines = file($file) ?: [];
            foreach ($lines as $index => $line) {
                $number = $index + 1;
                $this->readLine("$file, line $number", $line);
            }
        }
    }

    /** The argument for the operations `health` and `status`. */
    public function json(): string
    {
        $parts = [
            'time_zone' => (string) ini_get('date.timezone'),
            'cut_lines' => $this->cutLines,
            'unknown_lines' => $this->unknownLines,
        ];
        return json_encode($parts, JSON_INVALID_UTF8_SUBSTITUTE | JSON_THROW_ON_ERROR);
    }

    /** @return list<string> This PHP's own and the web servers', as far as this user may read them. */
    private static function iniFiles(): array
    {
        $files = [trim((string) php_ini_loaded_file())];
        foreach (explode(',', (string) php_ini_scanned_files()) as $file) {
            $files[] = trim($file);
        }
        foreach (self::SERVER_FILES as $pattern) {
            $found = glob(dirname(PHP_CONFIG_FILE_PATH) . "/$pattern") ?: [];
            $files = [...$files, ...$found];
        }
        // Debian links one file into several folders, and it should be read once.
        $realFiles = [];
        foreach ($files as $file) {
            if (is_file($file) && is_readable($file)) {
                $realFiles[] = (string) realpath($file);
            }
        }
        return array_values(array_unique($realFiles));
    }

    private function readLine(string $place, string $line): void
    {
        $setting = [];
        if (preg_match(self::SETTING, $line, $setting) !== 1) {
            return;
        }
        $name = $setting['name'];
        if (preg_match(self::CUT_SHORT, $setting['value']) === 1) {
            $harm = 'so PHP cuts it short, and may drop the rest of the file; put it in double quotes';
            $this->cutLines[] = "$place: tally.$name is not quoted, $harm";
        } elseif (extension_loaded('tally') && ini_get("tally.$name") === false) {
            $this->unknownLines[] = "$place is " . Report::of('unknown_setting', $name)->text();
        }
    }
}
