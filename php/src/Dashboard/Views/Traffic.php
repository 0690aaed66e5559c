<?php

declare(strict_types=1);

namespace Tally\Dashboard\Views;

use Tally\Dashboard\BadAddress;
use Tally\Dashboard\FirstRun;
use Tally\Dashboard\Forms;
use Tally\Dashboard\History;
use Tally\Dashboard\Html;
use Tally\Dashboard\Minutes;
use Tally\Dashboard\Period;
use Tally\Dashboard\Table;

/**
 * The overview of the site, or the history of one page.
 *
 * @internal
 */
final class Traffic extends View
{
    public function html(): string
    {
        $key = $this->key();
        $period = Period::at($this->address, $this->calendar);
        $history = new History($key, $period);
        $section = Html::section(
            $key === '' ? $period->inWords() : "$key, {$period->inWords()}",
            $history->totals()
                . $this->chart($history, $period)
                . Html::actions(Html::download($this->address, 'days'))
                . Html::note($this->explanation($period)),
        );
        $html = Forms::period($this->address, $period) . $section;
        if ($key !== '') {
            return $html;
        }
        $html .= (new Pages($this->address, $this->calendar))->preview($period);
        $html .= (new Referrers($this->address, $this->calendar))->preview($period);
        $html .= Html::note(Pages::WHY_THE_SUMS_DIFFER);
        return self::hasNeverCounted($history) ? FirstRun::steps() . $html : $html;
    }

    public function table(string $name): ?Table
    {
        if ($name !== 'days') {
            return null;
        }
        return (new History($this->key(), Period::at($this->address, $this->calendar)))->byDay();
    }

    private function key(): string
    {
        if ($this->address->text('show') === '') {
            return '';
        }
        $key = $this->address->key();
        return $key !== '' ? $key : throw new BadAddress('The address names no page.');
    }

    private function chart(History $history, Period $period): string
    {
        if ($period->length() > 1) {
            return $history->chart($this->address);
        }
        if ($this->key() !== '' || $period->last != $this->calendar->today()) {
            return '';
        }
        $midnight = $this->calendar->at($this->calendar->now)->setTime(0, 0)->getTimestamp();
        return (new Minutes($this->calendar, $midnight, minutesABar: 60))->chart();
    }

    private function explanation(Period $period): string
    {
        $unfinished = $period->last >= $this->calendar->today() ? ', though today is not over' : '';
        return "Compared with {$period->previous()->inWords()}$unfinished. "
            . "Days are in {$this->calendar->zone->getName()}. "
            . 'A person is one visitor on each day that they come; above 500 a day, that is an estimate.';
    }

    private static function hasNeverCounted(History $history): bool
    {
        return $history->views->sum() === 0 && tally_hits() === 0 && tally_top(1) === [] && !tally_degraded();
    }
}
