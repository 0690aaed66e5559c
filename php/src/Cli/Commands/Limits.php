<?php

declare(strict_types=1);

namespace Tally\Cli\Commands;

use Tally\Cli\Command;
use Tally\Cli\Input;
use Tally\Cli\Output;
use Tally\Cli\UsageError;
use Tally\Report;
use Tally\Text;

/**
 * Limits, and the counted events that came before them.
 */
final class Limits
{
    /** @return list<Command> */
    public static function commands(): array
    {
        return [
            new Command('events list', 'List the counted events', self::events(...), ['events']),
            new Command(
                'events change UID EVENT',
                "Change an event's limit or period",
                self::change(...),
                ['events change 1 ADM_MSG --limit 3 --period 12h'],
                ['--limit COUNT' => 'from 1 to 5', '--period SECONDS' => 'the period'],
            ),
            new Command(
                'events reset UID EVENT',
                "Zero an event's times",
                self::resetEvent(...),
                ['events reset 1 ADM_MSG'],
            ),
            new Command(
                'limits show [KEY]',
                'Show what a key, or every key, has used',
                self::show(...),
                ['limits show login:alice', 'limits --reached'],
                ['--reached' => 'only limits that are now reached'],
            ),
            new Command(
                'limits reset KEY',
                'Clear all that a key has used',
                self::reset(...),
                ['limits reset login:alice'],
            ),
        ];
    }

    private static function events(Input $input, Output $output): int
    {
        $events = Report::of('events');
        $output->json($events);
        $row = static fn (Report $event): array => [
            ...array_map($event->text(...), ['uid', 'event', 'limit', 'period']),
            $event->flag('reached') ? 'yes' : 'no',
            Text::time($event->int('times.0')),
        ];
        $rows = array_values(array_map($row, $events->items()));
        $output->table(['uid', 'event', 'limit', 'period', 'reached', 'last'], $rows, 'There are no counted events.');
        return Command::OK;
    }

    private static function change(Input $input, Output $output): int
    {
        [$limit, $period] = [$input->int('--limit', 1), $input->seconds('--period')];
        if (($limit ?? $period) === null || ($limit ?? 1) > 5) {
            throw new UsageError('give a --limit from 1 to 5, a --period, or both');
        }
        return self::edit($input, $output, $limit, $period, false);
    }

    private static function resetEvent(Input $input, Output $output): int
    {
        return self::edit($input, $output, null, null, true);
    }

    private static function edit(Input $input, Output $output, ?int $limit, ?int $period, bool $isReset): int
    {
        [$uid, $event] = [$input->int('UID', PHP_INT_MIN), $input->text('EVENT')];
        if (!Report::of('events_edit', $uid, $event, $limit, $period, $isReset)->flag()) {
            throw new \RuntimeException("user $uid has no event $event; `tally events` lists them");
        }
        $output->json(new Report(['changed' => true]));
        $output->line('Done. Other hosts see it within a minute.');
        return Command::OK;
    }

    private static function show(Input $input, Output $output): int
    {
        $limits = Report::of('limits', $input->text('KEY'), $input->has('--reached'));
        $output->json($limits);
        $columns = ['kind', 'period', 'used', 'limit', 'key'];
        $output->table($columns, $limits->rows($columns), 'Nothing is in use.');
        return Command::OK;
    }

    private static function reset(Input $input, Output $output): int
    {
        $key = $input->text('KEY');
        $isInUse = static fn (Report $limit): bool => $limit->int('used') > 0;
        $wasInUse = array_filter(Report::of('limits', $key)->items(), $isInUse) !== [];
        tally_admin('limits_reset', [$key]);
        $output->json(new Report(['reset' => $wasInUse]));
        $output->line($wasInUse ? 'Done.' : "$key has nothing to reset; `tally limits` lists the keys in use.");
        return Command::OK;
    }
}
