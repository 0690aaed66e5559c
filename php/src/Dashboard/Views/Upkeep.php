<?php

declare(strict_types=1);

namespace Tally\Dashboard\Views;

use Tally\Dashboard\Html;
use Tally\Dashboard\Layout;
use Tally\Dashboard\Paging;
use Tally\Dashboard\Table;
use Tally\Health;
use Tally\Report;

/**
 * The site's health, and all that waits for a person: the outbox, rows that the database rejected, and expired pages.
 *
 * @internal
 */
final class Upkeep extends View
{
    /** For each table: its heading, what it says when it is empty, and the command that has all of it. */
    private const LISTS = [
        'outbox' => ['Outbox', 'Nothing waits to be sent.', 'tally outbox list'],
        'set-aside' => ['Rows set aside', 'The database has taken every row.', 'tally rejected list'],
        'expired' => ['Expired pages', 'None.', 'tally expiry list'],
    ];

    public function html(): string
    {
        $lists = '';
        foreach (self::LISTS as $name => [$heading, $ifEmpty, $command]) {
            $html = Html::orUnknown(fn (): string => $this->listed($name, $ifEmpty, $command));
            $lists .= Html::section($heading, $html);
        }
        $health = $this->health()->html('') . Html::actions(Html::download($this->address, 'health'));
        return Html::section('Health', "<div class=\"facts\">$health</div>") . $lists;
    }

    public function table(string $name): ?Table
    {
        $paging = Paging::at($this->address->with(['skip' => '']));
        return match ($name) {
            'health' => $this->health(),
            'outbox' => $this->outbox($paging),
            'set-aside' => $this->setAside($paging),
            'expired' => $this->expired($paging),
            default => null,
        };
    }

    private function listed(string $name, string $ifEmpty, string $command): string
    {
        $table = $this->table($name) ?? new Table([], []);
        $html = $table->html($ifEmpty);
        if ($table->hasMore) {
            $html .= Html::note("These are the first. The file has more, and `$command` has all.");
        }
        return $table->rows === [] ? $html : $html . Html::actions(Html::download($this->address, $name));
    }

    private function health(): Table
    {
        return new Table(['What', 'State'], Health::rows(Layout::status(), zone: $this->calendar->zone));
    }

    private function outbox(Paging $paging): Table
    {
        $list = Report::of('outbox_stretch', $paging->skip, $paging->count);
        $rows = [];
        foreach ($list->items('rows') as $mail) {
            $rows[] = [
                $mail->text('subject'),
                $this->calendar->time($mail->int('queued')),
                implode(', ', $mail->texts('waiting')),
                implode(', ', $mail->texts('refused')),
                $mail->text('reason'),
            ];
        }
        $headings = ['Subject', 'Queued', 'Waiting for', 'Refused for', 'Last answer'];
        return new Table($headings, $rows, hasMore: $list->int('count') > $paging->end());
    }

    private function setAside(Paging $paging): Table
    {
        $list = Report::of('rejected_stretch', $paging->skip, $paging->count);
        $rows = [];
        foreach ($list->items('rows') as $row) {
            $rows[] = [$row->text('what'), $this->calendar->time($row->int('at')), $row->text('reason')];
        }
        return new Table(['Row', 'Since', 'Why'], $rows, hasMore: $list->int('count') > $paging->end());
    }

    private function expired(Paging $paging): Table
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
        $rows = array_slice(array_values($rowsByUrl), 0, $paging->count);
        return new Table(['Page', 'Owner', 'Expired'], $rows, !tally_degraded(), count($rowsByUrl) > count($rows));
    }
}
