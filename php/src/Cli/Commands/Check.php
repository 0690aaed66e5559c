<?php

declare(strict_types=1);

namespace Tally\Cli\Commands;

use Tally\Cli\Application;
use Tally\Cli\Command;
use Tally\Cli\Input;
use Tally\Cli\Output;
use Tally\Report;

final class Check
{
    private const CODES = ['ok' => 0, 'warning' => 1, 'critical' => 2];

    /** @return list<Command> */
    public static function commands(): array
    {
        $summary = 'Try the folder, the database and mail, and give the remedy for each fault';
        return [new Command('check', $summary, self::run(...), ['check', 'check --json'], needsStore: false)];
    }

    private static function run(Input $input, Output $output): int
    {
        $findings = array_merge(...array_map(self::readIni(...), self::iniFiles()));
        try {
            Application::requireExtension();
            $checked = Report::of('check', (string) ini_get('date.timezone'));
            $findings = [...$findings, ...$checked->rows(['level', 'subject', 'message'])];
        } catch (\RuntimeException $error) {
            $findings[] = ['critical', 'extension', $error->getMessage()];
        }
        $code = static fn (array $finding): int => self::CODES[(string) $finding[0]] ?? 2;
        usort($findings, static fn (array $one, array $other): int => $code($other) <=> $code($one));
        $worst = $findings[0] ?? ['ok', '', ''];
        $output->json(new Report(['level' => $worst[0], 'findings' => array_map(
            static fn (array $finding): array => array_combine(['level', 'subject', 'message'], $finding),
            $findings,
        )]));
        $output->line('TALLY ' . strtoupper($worst[0]) . ($code($worst) === 0 ? '' : ": $worst[2]"));
        $output->table([], $findings);
        return $code($worst);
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

    /** @return list<list<string>> */
    private static function readIni(string $file): array
    {
        $findings = [];
        foreach (file($file) ?: [] as $index => $line) {
            $match = [];
            if (preg_match('/^\s*(?:php_(?:admin_)?\w+\[)?tally\.(\w+)\]?\s*=\s*(.*)/', $line, $match) !== 1) {
                continue;
            }
            $place = "$file, line " . ($index + 1);
            if (preg_match('/^[^"\';\s][^;]*[=&!(|~^]|^\w+:\/\/\S*;\S*@/', $match[2]) === 1) {
                $harm = 'so PHP cuts it short, and may drop the rest of the file; put it in double quotes';
                $findings[] = ['critical', 'ini', "$place: tally.$match[1] is not quoted, $harm"];
            } elseif (extension_loaded('tally') && ini_get("tally.$match[1]") === false) {
                $findings[] = ['warning', 'ini', "$place is " . Report::of('unknown_setting', $match[1])->text()];
            }
        }
        return $findings;
    }
}
