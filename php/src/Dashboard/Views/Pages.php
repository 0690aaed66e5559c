<?php

declare(strict_types=1);

namespace Tally\Dashboard\Views;

use Tally\Dashboard\Link;
use Tally\Dashboard\Paging;
use Tally\Dashboard\Period;
use Tally\Dashboard\Table;
use Tally\Report;

/**
 * The keys with most views. Each leads to its own history.
 *
 * @internal
 */
final class Pages extends Ranking
{
    public const WHY_THE_SUMS_DIFFER = "The site's total is counted by itself, and is not the sum of its pages: "
        . 'tally_view() adds to both, but tally_hit($key) only to the page, and lazyRecordHit() only to the total. '
        . 'A person who reads three pages is a visitor of each, and one of the site.';

    protected function name(): string
    {
        return 'pages';
    }

    protected function explanation(): string
    {
        return self::WHY_THE_SUMS_DIFFER;
    }

    protected function rows(Period $period, string $search, Paging $paging): Table
    {
        $list = Report::of('pages', $period->from(), $period->to(), $search, $paging->skip, $paging->count);
        $areVisitorsWhole = $list->flag('are_visitors_whole');
        $rows = [];
        foreach ($list->items('rows') as $position => $page) {
            $key = $page->text('key');
            $visitors = $areVisitorsWhole ? $list->int("visitors.$position") : null;
            $rows[] = [new Link($key, $this->address->ofPage($key)), $page->int('hits'), $visitors];
        }
        $isWhole = $list->flag('is_whole') && $areVisitorsWhole;
        return new Table(['Page', 'Views', 'Visitors'], $rows, $isWhole, $list->flag('has_more'));
    }
}
