<?php

declare(strict_types=1);

namespace Tally\Cli\Commands;

use Tally\Cli\Command;
use Tally\Cli\Crawl;
use Tally\Cli\Input;
use Tally\Cli\Output;
use Tally\Report;

/**
 * The page expiry checker: its tables, its weekly steps, and a scan of a site.
 */
final class Expiry
{
    private const TABLES = [
        'live' => 'Waiting for Sunday',
        'temp' => "Waiting for Monday's mail",
        'lastweek' => 'Mailed last',
    ];
    private const PAGE_COLUMNS = ['expirydate', 'url', 'owner', 'message'];

    /** @return list<Command> */
    public static function commands(): array
    {
        return [
            new Command('expiry list', 'List the expired pages', self::list(...), ['expiry list']),
            new Command(
                'expiry run',
                "Do the week's steps that are due",
                self::run(...),
                ['expiry run', 'expiry run --dry-run'],
                ['--dry-run' => 'fetch the pages and show the mails, changing and sending nothing'],
            ),
            new Command(
                'expiry scan URL',
                'Check a page or a whole sitemap, and note the expired pages for Sunday',
                self::scan(...),
                ['expiry scan https://www.example.org/sitemap.xml'],
                ['--dry-run' => 'note nothing'],
                needsStore: false,
            ),
        ];
    }

    private static function list(Input $input, Output $output): int
    {
        $tables = Report::of('expiry_list');
        $output->json($tables);
        foreach (self::TABLES as $table => $title) {
            $output->line("$title:");
            $output->table([], $tables->at($table)->rows(self::PAGE_COLUMNS), 'none');
            $output->line('');
        }
        $output->line('Could not be rechecked:');
        $output->table([], $tables->at('problems')->rows(['url', 'reason']), 'none');
        return Command::OK;
    }

    private static function run(Input $input, Output $output): int
    {
        $isDry = $input->has('--dry-run');
        $report = new Report(tally_expiry_run($isDry));
        $output->json($report);

        $steps = implode(', ', $report->texts('steps')) ?: 'nothing';
        $output->line($isDry ? "Due: $steps" : "Done: $steps");
        if (!$report->flag('finished')) {
            $output->line('Another host is rechecking the pages.');
        }
        foreach ($report->items('pages') as $verdict => $count) {
            if ($count->int() !== 0) {
                $output->line("{$count->int()} $verdict");
            }
        }
        self::printUnreadPages($report, $output);
        foreach ($report->items('mails') as $mail) {
            if ($isDry) {
                self::printDraft($mail, $output);
            } else {
                $output->line("Mail to {$mail->text('to')}: {$mail->text('subject')}");
            }
        }
        if ($report->has('mail_error')) {
            $output->error($report->text('mail_error'));
            return Command::FAILED;
        }
        return Command::OK;
    }

    private static function scan(Input $input, Output $output): int
    {
        $url = trim((string) $input->text('URL'));
        $crawl = new Crawl($url, isDry: $input->has('--dry-run'));
        $report = $crawl->run($output);
        $output->json($report);
        $output->table([], $report->at('expired')->rows(self::PAGE_COLUMNS));
        self::printUnreadPages($report, $output);

        $expired = count($report->items('expired'));
        $unread = count($report->items('problems'));
        $summary = "$expired of {$report->int('pages')} pages have expired";
        if ($unread > 0) {
            $output->line("The scan is incomplete: $summary, and $unread could not be read.");
            return Command::FAILED;
        }
        $output->line("$summary.");
        return Command::OK;
    }

    private static function printUnreadPages(Report $report, Output $output): void
    {
        foreach ($report->items('problems') as $page) {
            $output->error("{$page->text('url')}: {$page->text('reason')}");
        }
    }

    private static function printDraft(Report $mail, Output $output): void
    {
        $output->line("Would mail {$mail->text('to')}: {$mail->text('subject')}");
        foreach (explode("\n", $mail->text('body')) as $line) {
            $output->line("    $line");
        }
    }
}
