<?php

declare(strict_types=1);

namespace Tally\Dashboard\Views;

use Tally\Dashboard\Paging;
use Tally\Dashboard\Period;
use Tally\Dashboard\Table;
use Tally\Report;

/**
 * The other sites that have sent most views. They are not links, since anyone can make one up.
 *
 * @internal
 */
final class Referrers extends Ranking
{
    protected function name(): string
    {
        return 'referrers';
    }

    protected function explanation(): string
    {
        return 'A view from a bookmark, a typed address, most apps or another page of this site has no referrer.';
    }

    protected function rows(Period $period, string $search, Paging $paging): Table
    {
        $list = Report::of('referrers', $period->from(), $period->to(), $search, $paging->skip, $paging->count);
        $rows = [];
        foreach ($list->items('rows') as $referrer) {
            $rows[] = [$referrer->text('key'), $referrer->int('hits')];
        }
        return new Table(['Referrer', 'Views'], $rows, $list->flag('is_whole'), $list->flag('has_more'));
    }
}
