<?php

declare(strict_types=1);

namespace Tally\Dashboard\Views;

use Tally\Dashboard\Html;
use Tally\Dashboard\Minutes;
use Tally\Dashboard\Paging;
use Tally\Dashboard\Table;
use Tally\Report;
use Tally\Text;

/**
 * The last two hours, and the members who are online.
 *
 * @internal
 */
final class Now extends View
{
    private const MINUTES_CHARTED = 120;
    private const ONLINE_SECONDS = 300;
    /** tally_member() gives `hits` and `seen` first, and then the application's own fields. */
    private const VALUES_BEFORE_FIELDS = 2;

    public function html(): string
    {
        $minutes = $this->minutes()->chart() . Html::actions(Html::download($this->address, 'minutes'));
        $members = Html::orUnknown(function (): string {
            $table = $this->members();
            $links = Paging::at($this->address)->links($this->address, $table->hasMore);
            $links[] = Html::download($this->address, 'members');
            return $table->html('Nobody in the last 5 minutes.') . Html::actions(...$links);
        });
        return Html::section('Views in the last 2 hours', $minutes) . Html::section('Members online', $members);
    }

    public function table(string $name): ?Table
    {
        return match ($name) {
            'minutes' => $this->minutes()->table(),
            'members' => $this->members(),
            default => null,
        };
    }

    private function minutes(): Minutes
    {
        $firstMinute = intdiv($this->calendar->now, Text::MINUTE) - self::MINUTES_CHARTED + 1;
        return new Minutes($this->calendar, $firstMinute * Text::MINUTE, minutesABar: 1);
    }

    private function members(): Table
    {
        $paging = Paging::at($this->address);
        $online = Report::of('members_online', self::ONLINE_SECONDS)->items();
        $rows = [];
        // A member's fields take a read of their own, so only those that will be shown are read.
        foreach (array_slice($online, $paging->skip, $paging->count) as $member) {
            $id = $member->text('member');
            $idleSeconds = max(0, $this->calendar->now - $member->int('seen'));
            $rows[] = [$id, self::fieldsOf($id), Text::duration($idleSeconds) . ' ago'];
        }
        return new Table(['Member', 'Fields', 'Seen'], $rows, !tally_degraded(), count($online) > $paging->end());
    }

    private static function fieldsOf(string $member): string
    {
        $values = (new Report(tally_member($member)))->texts();
        $fields = array_slice($values, self::VALUES_BEFORE_FIELDS);
        return implode(', ', array_filter($fields, static fn (string $field): bool => $field !== ''));
    }
}
