<?php

declare(strict_types=1);

namespace Tally\Cli\Commands;

use Tally\Cli\Command;
use Tally\Cli\Input;
use Tally\Cli\Output;
use Tally\Report;

/**
 * Reads the hit counters.
 */
final class Counts
{
    public const DAYS = ['--from DAY' => 'the first day, as 2003-06-15', '--to DAY' => 'the last day'];

    /** @return list<Command> */
    public static function commands(): array
    {
        return [
            new Command(
                'hits [KEY]',
                "Show a key's hits, or the site's",
                self::hits(...),
                ['hits', 'hits /about --from 2026-01-01 --by-day'],
                self::DAYS + ['--by-day' => 'list each day'],
            ),
            new Command(
                'top [COUNT]',
                'List the keys with most hits',
                self::top(...),
                ['top', 'top 20 --prefix /blog/'],
                self::DAYS + ['--prefix TEXT' => 'only keys that start with this'],
            ),
        ];
    }

    private static function hits(Input $input, Output $output): int
    {
        // The empty key is the site total.
        $key = $input->text('KEY') ?? '';
        $answer = Report::of('hits', $key, $input->text('--from'), $input->text('--to'));
        $total = $answer->int('total');
        $days = $input->has('--by-day') ? $answer->at('days') : new Report(null);
        $output->json(new Report(['key' => $key, 'hits' => $total, 'days' => $days->data]));
        foreach ($days->items() as $day => $hits) {
            $output->line("$day  {$hits->int()}");
        }
        $output->line((string) $total);
        return Command::OK;
    }

    private static function top(Input $input, Output $output): int
    {
        $prefix = $input->text('--prefix') ?? '';
        $top = Report::of('top', $prefix, $input->text('--from'), $input->text('--to'), $input->int('COUNT'));
        $output->json($top);
        $output->table(['hits', 'key'], $top->rows(['hits', 'key']), 'No key has hits.');
        return Command::OK;
    }
}
