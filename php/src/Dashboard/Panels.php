<?php

declare(strict_types=1);

namespace Tally\Dashboard;

use Tally\Report;
use Tally\Text;

/**
 * The parts of the dashboard. Each reads its own figures and returns HTML, or throws Tally\Exception.
 *
 * @internal
 */
final class Panels
{
    private const MINUTES_CHARTED = 120;
    private const DAYS_CHARTED = 30;
    private const TOP_PAGES = 10;
    private const ONLINE_SECONDS = 300;
    private const MOST_LIMITS_READ = 1000;
    /** tally_member() gives `hits` and `seen` first, and then the application's own fields. */
    private const VALUES_BEFORE_FIELDS = 2;

    public static function totals(): string
    {
        $calendar = new Calendar();
        $totals = [
            'Last hour' => tally_recent_hits(),
            'Today' => tally_hits('', $calendar->firstOfLastDays(1)),
            'Last 7 days' => tally_hits('', $calendar->firstOfLastDays(7)),
            'Last 30 days' => tally_hits('', $calendar->firstOfLastDays(30)),
        ];
        $html = '';
        foreach ($totals as $name => $hits) {
            $figure = number_format($hits);
            $html .= "<div><dt>$name</dt><dd>$figure</dd></div>";
        }
        return "<dl class=\"wide\">$html</dl>";
    }

    public static function hitsByMinute(): string
    {
        $calendar = new Calendar();
        // Its keys are the Unix times at which the minutes start.
        $hits = Report::of('hits_by_minute', self::MINUTES_CHARTED * Text::MINUTE);
        $thisMinute = intdiv($calendar->now, Text::MINUTE);
        $bars = [];
        for ($ago = self::MINUTES_CHARTED - 1; $ago >= 0; $ago--) {
            $start = ($thisMinute - $ago) * Text::MINUTE;
            $bars[] = ['label' => $calendar->at($start)->format('H:i'), 'hits' => $hits->int((string) $start)];
        }
        return Chart::bars($bars);
    }

    public static function hitsByDay(): string
    {
        $calendar = new Calendar();
        $hits = Report::of('hits_by_day', '', $calendar->firstOfLastDays(self::DAYS_CHARTED), null);
        $bars = [];
        for ($ago = self::DAYS_CHARTED - 1; $ago >= 0; $ago--) {
            $day = $calendar->daysAgo($ago);
            $bars[] = ['label' => $day->format('j M'), 'hits' => $hits->int($day->format('Y-m-d'))];
        }
        return Chart::bars($bars);
    }

    public static function topPages(): string
    {
        $rows = [];
        foreach (tally_top(self::TOP_PAGES, (new Calendar())->firstOfLastDays(7)) as $page) {
            $rows[] = [$page['key'], number_format($page['hits'])];
        }
        return Table::firstRows(['Key', 'Hits'], $rows, 'No key has hits.');
    }

    public static function membersOnline(): string
    {
        $online = Report::of('members_online', self::ONLINE_SECONDS)->items();
        $now = (new Calendar())->now;
        $rows = [];
        // A member's fields take a read of their own, so only those that will be shown are read.
        foreach (array_slice($online, 0, Table::MOST_ROWS) as $member) {
            $id = $member->text('member');
            $idleSeconds = max(0, $now - $member->int('seen'));
            $rows[] = [$id, self::fieldsOf($id), Text::duration($idleSeconds) . ' ago'];
        }
        $headings = ['Member', 'Fields', 'Seen'];
        return Table::firstRows($headings, $rows, 'Nobody in the last 5 minutes.', total: count($online));
    }

    public static function limitsReached(): string
    {
        $everyKey = null;
        $onlyReached = true;
        $rows = [];
        foreach (Report::of('limits', $everyKey, $onlyReached, self::MOST_LIMITS_READ)->items() as $limit) {
            $name = $limit->has('name') ? "{$limit->text('name')}: " : '';
            $rows[] = [$name . $limit->text('key'), self::useOf($limit)];
        }
        return Table::firstRows(['Key', 'Used'], $rows, 'None.');
    }

    public static function expiredPages(): string
    {
        $tables = Report::of('expiry_list');
        // A page may be in several of the tables, and is shown once.
        $rowsByUrl = [];
        foreach (['live', 'temp', 'lastweek'] as $table) {
            foreach ($tables->items($table) as $page) {
                $url = $page->text('url');
                $rowsByUrl[$url] = [$url, $page->text('owner'), $page->text('expirydate')];
            }
        }
        return Table::firstRows(['Page', 'Owner', 'Expired'], array_values($rowsByUrl), 'None.');
    }

    private static function fieldsOf(string $member): string
    {
        $values = (new Report(tally_member($member)))->texts();
        $fields = array_slice($values, self::VALUES_BEFORE_FIELDS);
        return implode(', ', array_filter($fields, static fn(string $field): bool => $field !== ''));
    }

    /** Such as `5 of 5 in 15 min`, or `5 of 5 tokens`. */
    private static function useOf(Report $limit): string
    {
        if ($limit->has('banned_until')) {
            $minutesLeft = max(1, intdiv($limit->int('banned_until') - time() + 30, 60));
            return 'banned, ' . Text::duration(60 * $minutesLeft);
        }
        $used = "{$limit->int('used')} of {$limit->int('limit')}";
        if ($limit->text('kind') === 'bucket') {
            return "$used tokens";
        }
        return "$used in " . Text::duration($limit->int('period'));
    }
}
