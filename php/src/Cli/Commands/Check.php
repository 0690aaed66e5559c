<?php

declare(strict_types=1);

namespace Tally\Cli\Commands;

use Tally\Cli\Application;
use Tally\Cli\Command;
use Tally\Cli\Input;
use Tally\Cli\Output;
use Tally\Cli\SetUp;
use Tally\Cli\Sites;
use Tally\Health;
use Tally\Report;

final class Check
{
    /** @return list<Command> */
    public static function commands(): array
    {
        return [new Command(
            'check',
            'Try the folder, the database and mail, and give the remedy for each fault',
            self::run(...),
            ['check', 'check --all --json'],
            ['--all' => "check php.ini's site and each one in /etc/tally"],
            needsStore: false,
        )];
    }

    private static function run(Input $input, Output $output): int
    {
        $setUp = new SetUp();
        $healths = [];
        foreach (Sites::asked($input) as $site) {
            $healths[$site] = self::health($input, $site, $setUp);
        }
        $output->json(Sites::reports($input, $healths));

        $rows = [];
        foreach ($healths as $site => $health) {
            $prefix = $site === '' ? '' : "$site: ";
            foreach ($health->at('findings')->rows(['level', 'subject', 'message']) as $row) {
                $rows[] = [$row[0], $row[1], $prefix . $row[2]];
            }
        }
        usort($rows, static fn (array $one, array $other): int => Health::code($other[0]) <=> Health::code($one[0]));
        [$level, , $message] = $rows[0] ?? ['ok', '', ''];
        $output->line('TALLY ' . strtoupper($level) . ($level === 'ok' ? '' : ": $message"));
        $output->table([], $rows);
        return Health::code($level);
    }

    private static function health(Input $input, string $site, SetUp $setUp): Report
    {
        try {
            Application::requireExtension();
            Sites::enter($input, $site);
            return Report::of('health', $setUp->json());
        } catch (\RuntimeException $error) {
            // A line that is cut short may be why the extension is not loaded.
            $finding = static fn (string $subject, string $message): array
                => ['level' => 'critical', 'subject' => $subject, 'message' => $message];
            $findings = array_map(static fn (string $line): array => $finding('ini', $line), $setUp->cutLines);
            $findings[] = $finding('extension', $error->getMessage());
            return new Report(['level' => 'critical', 'headline' => 'Check the settings', 'findings' => $findings]);
        }
    }
}
