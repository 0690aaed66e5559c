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
    private const MOST_ADDRESSES = 1_000_000;
    /** The verdicts of a page whose date is not known. */
    private const UNREAD = ['carried', 'unreadable'];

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
        $report = self::crawl(trim((string) $input->text('URL')), $input->has('--dry-run'), $output);
        $output->json($report);
        $output->table([], $report->at('expired')->rows(['expirydate', 'url', 'owner', 'message']));
        $problems = $report->items('problems');
        foreach ($problems as $page) {
            $output->error("{$page->text('url')}: {$page->text('reason')}");
        }
        $summary = count($report->items('expired')) . " of {$report->int('pages')} pages have expired";
        if ($problems !== []) {
            $output->line("The scan is incomplete: $summary, and " . count($problems) . ' could not be read.');
            return Command::FAILED;
        }
        $output->line("$summary.");
        return Command::OK;
    }

    /** Reads the address and all that it lists. Whatever could not be read is under `problems`. */
    private static function crawl(string $start, bool $isDry, Output $output): Report
    {
        $urls = [$start];
        // Has every address in $urls.
        $mustBeSitemap = [$start => self::isNamedLikeSitemap($start)];
        $pages = 0;
        $expired = [];
        $problems = [];
        for ($done = 0; $done < count($urls); $output->progress(++$done, count($urls))) {
            $url = $urls[$done];
            $isSitemap = $mustBeSitemap[$url] ?? false;
            // An error page that stands in for a sitemap may carry a date, and must not be noted.
            $answer = self::read($url, $isDry || $isSitemap);
            $leftOut = 0;
            foreach ($answer->texts('sitemap') as $listed) {
                if (isset($mustBeSitemap[$listed])) {
                    continue;
                }
                if (count($urls) === self::MOST_ADDRESSES) {
                    $leftOut++;
                    continue;
                }
                $urls[] = $listed;
                $mustBeSitemap[$listed] = $answer->flag('is_index') || self::isSitemapFile($listed);
            }
            $fault = $answer->has('sitemap')
                ? self::faultOfSitemap($answer, $leftOut)
                : self::faultOfPage($answer, $isSitemap, $url === $start);
            $pages += $isSitemap || $answer->has('sitemap') ? 0 : 1;
            if ($fault !== null) {
                $problems[] = self::problem($url, $fault);
            } elseif ($answer->text('verdict') === 'expired') {
                $expired[] = $answer->data;
            } elseif (in_array($answer->text('verdict'), self::UNREAD, true)) {
                $problems[] = $answer->data;
            }
        }
        return new Report(['pages' => $pages, 'expired' => $expired, 'problems' => $problems]);
    }

    private static function read(string $url, bool $isDry): Report
    {
        try {
            return Report::of('expiry_scan', $url, $isDry);
        } catch (\Tally\Exception $error) {
            return new Report(['url' => $url, 'verdict' => 'carried', 'reason' => $error->getMessage()]);
        }
    }

    /** @return array<string, string> */
    private static function problem(string $url, string $reason): array
    {
        return ['url' => $url, 'verdict' => 'unreadable', 'reason' => $reason];
    }

    private static function faultOfSitemap(Report $sitemap, int $leftOut): ?string
    {
        if ($leftOut > 0) {
            $most = number_format(self::MOST_ADDRESSES);
            return "$leftOut of its addresses are past the $most that one scan takes; scan this sitemap by itself";
        }
        $blank = $sitemap->int('entries_without_address');
        return $blank > 0 ? "$blank of its entries have no address" : null;
    }

    /** A listed page that is gone has not expired. Nothing else that is missing may pass for good news. */
    private static function faultOfPage(Report $page, bool $isSitemap, bool $isStart): ?string
    {
        if ($page->flag('is_gone')) {
            return $isSitemap || $isStart ? 'the server has nothing there (404 or 410); check the address' : null;
        }
        if ($isSitemap && $page->text('verdict') !== 'carried') {
            return 'it is no sitemap in XML, RSS, Atom or text; the server may have sent an error page';
        }
        return null;
    }

    /** Whether someone who gives this address means a sitemap or a feed, and not a page. */
    private static function isNamedLikeSitemap(string $url): bool
    {
        $path = (string) parse_url($url, PHP_URL_PATH);
        $query = (string) parse_url($url, PHP_URL_QUERY);
        return preg_match('~\.(xml|txt|gz|rss|atom|rdf)$|/(feed|rss2?|atom)(\.php)?/?$~i', $path) === 1
            || preg_match('~sitemap[^/.]*(\.php|\.aspx?)?/?$~i', $path) === 1
            || preg_match('~sitemap|\b(feed|rss|atom)\b~i', $query) === 1;
    }

    /** Some sites list further sitemaps among their pages, with no index. */
    private static function isSitemapFile(string $url): bool
    {
        return preg_match('~sitemap[^/]*\.(xml|txt)(\.gz)?$~i', $url) === 1;
    }
}
