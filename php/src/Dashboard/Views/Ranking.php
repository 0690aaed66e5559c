<?php

declare(strict_types=1);

namespace Tally\Dashboard\Views;

use Tally\Dashboard\Forms;
use Tally\Dashboard\Html;
use Tally\Dashboard\Paging;
use Tally\Dashboard\Period;
use Tally\Dashboard\Table;

/**
 * A view of names with most views first, which can be searched and paged.
 *
 * @internal
 */
abstract class Ranking extends View
{
    /** In the plural and in lower case, as in the address. */
    abstract protected function name(): string;

    abstract protected function rows(Period $period, string $search, Paging $paging): Table;

    /** A note on how to read the numbers. */
    abstract protected function explanation(): string;

    public function html(): string
    {
        $period = Period::at($this->address, $this->calendar);
        $paging = Paging::at($this->address);
        $search = $this->address->text('find');
        $table = $this->rows($period, $search, $paging);
        $isCutOff = $table->hasMore && $paging->end() >= Paging::MAX_LIST;

        $html = Forms::search($this->address, "Find {$this->name()}");
        $html .= $table->html(match (true) {
            $paging->skip > 0 => 'There are no more.',
            trim($search) !== '' => "Nothing in this period has \"$search\" in it.",
            default => 'None in this period.',
        });
        if ($table->hasMore) {
            $html .= Html::note('A list and its file end after 10,000 rows. Search for any others.');
        }
        $links = $paging->links($this->address, $table->hasMore && !$isCutOff);
        $html .= Html::actions(...$links, ...[Html::download($this->address, $this->name())]);
        $html .= Html::note($this->explanation());
        $heading = ucfirst($this->name()) . ", {$period->inWords()}";
        return Forms::period($this->address, $period) . Html::section($heading, $html);
    }

    /** The first few, for the overview. */
    public function preview(Period $period): string
    {
        $html = $this->rows($period, '', Paging::first(10))->html('None in this period.');
        $html .= Html::actions(Html::link($this->address->ofView($this->name()), "All {$this->name()}"));
        return Html::section("Top {$this->name()}", $html, isHalf: true);
    }

    public function table(string $name): ?Table
    {
        if ($name !== $this->name()) {
            return null;
        }
        $period = Period::at($this->address, $this->calendar);
        return $this->rows($period, $this->address->text('find'), Paging::at($this->address));
    }
}
