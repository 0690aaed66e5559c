<?php

declare(strict_types=1);

namespace Tally\Cli\Commands;

use Tally\Cli\Command;
use Tally\Cli\Input;
use Tally\Cli\Output;
use Tally\Report;

/**
 * What keys have used of their rate limits.
 */
final class Limits
{
    /** @return list<Command> */
    public static function commands(): array
    {
        return [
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
        $wasInUse = self::isInUse($key);
        tally_admin('limits_reset', [$key]);
        $output->json(new Report(['reset' => $wasInUse]));
        $output->line($wasInUse ? 'Done.' : "$key has nothing to reset; `tally limits` lists the keys in use.");
        return Command::OK;
    }

    private static function isInUse(?string $key): bool
    {
        foreach (Report::of('limits', $key)->items() as $limit) {
            if ($limit->int('used') > 0) {
                return true;
            }
        }
        return false;
    }
}
