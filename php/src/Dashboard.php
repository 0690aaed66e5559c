<?php

declare(strict_types=1);

namespace Tally;

use Tally\Dashboard\Chart;

/**
 * A read-only page about this site. It has no login of its own, so render it behind the application's.
 */
final class Dashboard
{
    private const ROWS = 15;

    public function __construct(private readonly string $title = 'Tally')
    {
    }

    /** A whole HTML document, with no script and nothing to load from elsewhere. */
    public function render(): string
    {
        $panels = '';
        foreach (
            [
                'Hits by minute, last 2 hours' => $this->minutes(...),
                'Hits by day, last 30 days' => $this->days(...),
                'Top pages, last 7 days' => $this->top(...),
                'Members online' => $this->members(...),
                'Limits now reached' => $this->limits(...),
                'Expired pages' => $this->expired(...),
            ] as $heading => $panel
        ) {
            $panels .= "<section><h2>$heading</h2>" . self::attempt($panel) . "</section>\n";
        }
        $figures = self::attempt($this->figures(...));
        $status = self::status(); // Last, so that it knows how the reads above went.
        $level = $status->text('health.level');
        $badge = "<a class=\"$level\" href=\"#health\">" . Text::html($status->text('health.headline')) . '</a>';
        [$title, $site] = [Text::html($this->title), Text::html($status->text('site'))];
        $health = self::markUp([], Health::rows($status));
        $style = (string) file_get_contents(__DIR__ . '/Dashboard/style.css');
        return <<<HTML
            <!doctype html>
            <html lang="en">
            <meta charset="utf-8">
            <meta name="viewport" content="width=device-width, initial-scale=1">
            <meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
            <meta http-equiv="refresh" content="60">
            <title>$title</title>
            <style>$style</style>
            <header><h1>$title <small>$site</small></h1>$badge</header>
            <main>
            $figures
            $panels<section class="wide" id="health"><h2>Health</h2>$health</section>
            </main>
            </html>
            HTML;
    }

    private static function status(): Report
    {
        try {
            return Report::of('dashboard_status');
        } catch (Exception) {
            return new Report(tally_status()); // It says why there is no store.
        }
    }

    /** @param callable(): string $panel */
    private static function attempt(callable $panel): string
    {
        try {
            return $panel();
        } catch (Exception $error) {
            return '<p class="critical">' . Text::html($error->getMessage()) . '</p>';
        }
    }

    /** The calendar day that many days ago. */
    private static function day(int $ago, string $format = 'Y-m-d'): string
    {
        return date($format, (int) strtotime("noon -$ago days", Report::of('now')->int()));
    }

    private function figures(): string
    {
        $figures = [
            'Last hour' => tally_recent_hits(),
            'Today' => tally_hits('', self::day(0)),
            'Last 7 days' => tally_hits('', self::day(6)),
            'Last 30 days' => tally_hits('', self::day(29)),
        ];
        $html = '';
        foreach ($figures as $name => $hits) {
            $html .= "<div><dt>$name</dt><dd>" . number_format($hits) . '</dd></div>';
        }
        return "<dl class=\"wide\">$html</dl>";
    }

    private function minutes(): string
    {
        [$hits, $now, $bars] = [Report::of('hits_by_minute', 7200), intdiv(Report::of('now')->int(), 60), []];
        foreach (range($now - 119, $now) as $minute) {
            $bars[] = [date('H:i', $minute * 60), $hits->int((string) ($minute * 60))];
        }
        return Chart::bars($bars);
    }

    private function days(): string
    {
        $hits = Report::of('hits_by_day', '', self::day(29), null);
        $bar = static fn (int $ago): array => [self::day($ago, 'j M'), $hits->int(self::day($ago))];
        return Chart::bars(array_map($bar, range(29, 0)));
    }

    private function top(): string
    {
        $row = static fn (array $page): array => [(string) $page['key'], number_format((int) $page['hits'])];
        return self::table(['Key', 'Hits'], array_map($row, tally_top(10, self::day(6))), 'No key has hits.');
    }

    private function members(): string
    {
        [$online, $now, $rows] = [Report::of('members_online', 300)->items(), Report::of('now')->int(), []];
        foreach (array_slice($online, 0, self::ROWS) as $member) {
            $fields = array_slice((new Report(tally_member($member->text('member'))))->texts(), 2);
            $ago = Text::duration(max(0, $now - $member->int('seen'))) . ' ago';
            $rows[] = [$member->text('member'), implode(', ', array_filter($fields)), $ago];
        }
        return self::table(['Member', 'Fields', 'Seen'], $rows, 'Nobody in the last 5 minutes.', count($online));
    }

    private function limits(): string
    {
        $row = static fn (Report $limit): array => [
            $limit->text('key'),
            "{$limit->int('used')} of {$limit->int('limit')} "
                . ($limit->text('kind') === 'bucket' ? 'tokens' : 'in ' . Text::duration($limit->int('period'))),
        ];
        $rows = array_values(array_map($row, Report::of('limits', null, true, 1000)->items()));
        return self::table(['Key', 'Used'], $rows, 'None.');
    }

    private function expired(): string
    {
        $tables = Report::of('expiry_list');
        $rows = static fn (string $table): array => $tables->at($table)->rows(['url', 'owner', 'expirydate']);
        $pages = [];
        foreach ([...$rows('live'), ...$rows('temp'), ...$rows('lastweek')] as $page) {
            $pages[$page[0]] = $page;
        }
        return self::table(['Page', 'Owner', 'Expired'], array_values($pages), 'None.');
    }

    /**
     * @param list<string> $headings
     * @param list<list<string>> $rows
     */
    private static function table(array $headings, array $rows, string $ifEmpty, int $total = 0): string
    {
        if ($rows === []) {
            return "<p>$ifEmpty</p>";
        }
        $more = max($total, count($rows)) - self::ROWS;
        return self::markUp($headings, array_slice($rows, 0, self::ROWS)) . ($more > 0 ? "<p>and $more more</p>" : '');
    }

    /**
     * @param list<string> $headings
     * @param list<list<string>> $rows
     */
    private static function markUp(array $headings, array $rows): string
    {
        $html = $headings === [] ? '' : '<tr><th>' . implode('<th>', $headings);
        foreach ($rows as $row) {
            $html .= '<tr><td>' . implode('<td>', array_map(Text::html(...), $row));
        }
        return "<table>$html</table>";
    }
}
