<?php

declare(strict_types=1);

namespace Tally\Cli\Commands;

use Tally\Cli\Command;
use Tally\Cli\Input;
use Tally\Cli\Output;
use Tally\Report;

final class Expiry
{
    private const TABLES = [
        'live' => 'Waiting for Sunday',
        'temp' => "Waiting for Monday's mail",
        'lastweek' => 'Mailed last',
    ];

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
            $output->table([], $tables->at($table)->rows(['expirydate', 'url', 'owner', 'message']), 'none');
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
        $output->line(($isDry ? 'Due: ' : 'Done: ') . (implode(', ', $report->texts('steps')) ?: 'nothing'));
        if (!$report->flag('finished')) {
            $output->line('Another host is rechecking the pages.');
        }
        $counts = array_map(static fn (Report $count): int => $count->int(), $report->items('pages'));
        foreach (array_filter($counts) as $verdict => $count) {
            $output->line("$count $verdict");
        }
        foreach ($report->items('problems') as $page) {
            $output->error("{$page->text('url')}: {$page->text('reason')}");
        }
        foreach ($report->items('mails') as $mail) {
            $output->line(($isDry ? 'Would mail ' : 'Mail to ') . "{$mail->text('to')}: {$mail->text('subject')}");
            foreach ($isDry ? explode("\n", $mail->text('body')) : [] as $line) {
                $output->line("    $line");
            }
        }
        if ($report->has('mail_error')) {
            $output->error($report->text('mail_error'));
        }
        return $report->has('mail_error') ? Command::FAILED : Command::OK;
    }

    private static function scan(Input $input, Output $output): int
    {
        [$urls, $found, $failed, $pages] = [[trim((string) $input->text('URL'))], [], [], 0];
        $seen = array_fill_keys($urls, true);
        for ($done = 0; $done < count($urls); $output->progress(++$done, count($urls))) {
            try {
                $page = Report::of('expiry_scan', $urls[$done], $input->has('--dry-run'));
            } catch (\Tally\Exception $error) {
                $page = new Report(['url' => $urls[$done], 'verdict' => 'carried', 'reason' => $error->getMessage()]);
            }
            foreach ($page->texts('sitemap') as $url) {
                if (!isset($seen[$url]) && count($urls) < 1000000) {
                    [$seen[$url], $urls[]] = [true, $url];
                }
            }
            $pages += $page->has('sitemap') ? 0 : 1;
            if ($page->text('verdict') === 'expired') {
                $found[] = $page->data;
            } elseif (in_array($page->text('verdict'), ['carried', 'unreadable'], true)) {
                $failed[] = $page->data;
            }
        }
        $report = new Report(['pages' => $pages, 'expired' => $found, 'problems' => $failed]);
        $output->json($report);
        $output->table([], $report->at('expired')->rows(['expirydate', 'url', 'owner', 'message']));
        foreach ($report->items('problems') as $page) {
            $output->error("{$page->text('url')}: {$page->text('reason')}");
        }
        $output->line(count($found) . " of $pages pages have expired.");
        return $failed === [] ? Command::OK : Command::FAILED;
    }
}
