<?php

declare(strict_types=1);

namespace Tally\Dashboard\Views;

use Tally\Dashboard\Forms;
use Tally\Dashboard\Html;
use Tally\Dashboard\Paging;
use Tally\Dashboard\Table;
use Tally\Report;
use Tally\Text;

/**
 * What each named limit has decided, and who is refused or banned now.
 *
 * @internal
 */
final class Limits extends View
{
    public function html(): string
    {
        $names = $this->names()->html('No Tally\Limit has been used.');
        $names .= Html::actions(Html::download($this->address, 'names'));

        $paging = Paging::at($this->address);
        $list = $this->listOfRefused();
        $links = $paging->links($this->address, $list->int('count') > $paging->end());
        $links[] = Html::download($this->address, 'refused');
        $refused = Forms::search($this->address, 'Find a key or a name')
            . $this->refused($list)->html('Nobody.')
            . Html::actions(...$links)
            . Html::note('These are the figures of this host. `tally limits reset KEY` lets a key in again.');
        if ($list->int('count') > Paging::MAX_LIST) {
            $refused .= Html::note('The file has the first 10,000.');
        }
        return Html::section('Named limits', $names)
            . Html::section('Refused or banned now: ' . Text::number($list->int('count')), $refused);
    }

    public function table(string $name): ?Table
    {
        return match ($name) {
            'names' => $this->names(),
            'refused' => $this->refused($this->listOfRefused()),
            default => null,
        };
    }

    private function names(): Table
    {
        $rows = [];
        foreach (Report::of('limits_stats', 0)->items() as $limit) {
            $figures = array_map($limit->int(...), ['allowed', 'refused', 'would_have_refused', 'bans']);
            $rows[] = [$limit->text('name'), ...$figures];
        }
        return new Table(['Name', 'Allowed', 'Refused', 'Would have refused', 'Bans'], $rows);
    }

    private function listOfRefused(): Report
    {
        $paging = Paging::at($this->address);
        return Report::of('limits_refused', $this->address->text('find'), $paging->skip, $paging->count);
    }

    private function refused(Report $list): Table
    {
        $rows = [];
        foreach ($list->items('rows') as $line) {
            $until = $line->has('until') ? $this->calendar->time($line->int('until')) : 'unknown';
            $rows[] = [$line->text('key'), $line->text('name'), self::reason($line), $until];
        }
        return new Table(['Key', 'Name', 'Why', 'Until'], $rows);
    }

    private static function reason(Report $line): string
    {
        $limit = Text::number($line->int('limit'));
        $period = Text::duration($line->int('period'));
        return match ($line->text('kind')) {
            'ban' => 'Banned',
            'bucket' => "Its bucket of $limit is empty",
            'notification' => "Has sent its $limit in $period",
            default => "Has used its $limit in $period",
        };
    }
}
