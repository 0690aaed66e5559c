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
 * The counted events that InitCEvent() makes.
 */
final class Events
{
    /** An event keeps its last five times, so it cannot count further. */
    private const HIGHEST_LIMIT = 5;

    /** @return list<Command> */
    public static function commands(): array
    {
        return [
            new Command('events list', 'List the counted events', self::list(...), ['events']),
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
                self::reset(...),
                ['events reset 1 ADM_MSG'],
            ),
        ];
    }

    private static function list(Input $input, Output $output): int
    {
        $events = Report::of('events');
        $output->json($events);
        $rows = [];
        foreach ($events->items() as $event) {
            $latestTime = $event->int('times.0');
            $rows[] = [
                $event->text('uid'),
                $event->text('event'),
                $event->text('limit'),
                $event->text('period'),
                $event->flag('reached') ? 'yes' : 'no',
                Text::time($latestTime),
            ];
        }
        $output->table(['uid', 'event', 'limit', 'period', 'reached', 'last'], $rows, 'There are no counted events.');
        return Command::OK;
    }

    private static function change(Input $input, Output $output): int
    {
        $limit = $input->int('--limit', least: 1);
        $period = $input->seconds('--period');
        $isNothingGiven = $limit === null && $period === null;
        $isLimitTooHigh = $limit !== null && $limit > self::HIGHEST_LIMIT;
        if ($isNothingGiven || $isLimitTooHigh) {
            throw new UsageError('give a --limit from 1 to 5, a --period, or both');
        }
        return self::edit($input, $output, limit: $limit, period: $period);
    }

    private static function reset(Input $input, Output $output): int
    {
        return self::edit($input, $output, zeroTimes: true);
    }

    /** A limit or period that is null stays as it is. */
    private static function edit(
        Input $input,
        Output $output,
        ?int $limit = null,
        ?int $period = null,
        bool $zeroTimes = false,
    ): int {
        $uid = $input->int('UID', least: PHP_INT_MIN);
        $event = $input->text('EVENT');
        $wasFound = Report::of('events_edit', $uid, $event, $limit, $period, $zeroTimes)->flag();
        if (!$wasFound) {
            throw new \RuntimeException("user $uid has no event $event; `tally events` lists them");
        }
        $output->json(new Report(['changed' => true]));
        $output->line('Done. Other hosts see it within a minute.');
        return Command::OK;
    }
}
