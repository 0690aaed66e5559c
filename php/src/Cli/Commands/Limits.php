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
 * What keys have used of their rate limits, and what each named limit has done.
 */
final class Limits
{
    /** For people. A program gets all the lines. */
    private const MAX_LINES = 1000;
    private const MAX_REFUSED_KEYS = 10;
    private const SELECTING = [
        '--name NAME' => 'only the keys of this named limit',
        '--prefix TEXT' => 'only keys that start with this',
    ];

    /** @return list<Command> */
    public static function commands(): array
    {
        return [
            new Command(
                'limits show [KEY]',
                'Show what a key, or every key, has used, and who is banned',
                self::show(...),
                ['limits show login:alice', 'limits --reached', 'limits show --name login --prefix 203.0.113.'],
                ['--reached' => 'only limits that are now reached'] + self::SELECTING,
            ),
            new Command(
                'limits reset [KEY]',
                'Clear all that a key has used, and its bans',
                self::reset(...),
                ['limits reset login:alice', 'limits reset 203.0.113.9 --name login', 'limits reset --prefix api:'],
                self::SELECTING,
            ),
            new Command(
                'limits stats',
                'Show what each named limit has allowed and refused on this host',
                self::stats(...),
                ['limits stats'],
            ),
        ];
    }

    private static function show(Input $input, Output $output): int
    {
        $most = $output->isJson ? null : self::MAX_LINES + 1;
        $selection = [$input->text('--name'), $input->text('--prefix')];
        $limits = Report::of('limits', $input->text('KEY'), $input->has('--reached'), $most, ...$selection);
        $output->json($limits);
        if ($output->isJson) {
            return Command::OK;
        }
        $lines = array_slice($limits->items(), 0, self::MAX_LINES);
        $hasNames = array_filter($lines, static fn (Report $line): bool => $line->has('name')) !== [];
        $columns = ['kind', 'period', 'used', 'limit', ...($hasNames ? ['name', 'until'] : []), 'key'];
        $rows = [];
        foreach ($lines as $line) {
            $until = $line->has('banned_until') ? Text::time($line->int('banned_until')) : '';
            $rows[] = array_map($line->with(['until' => $until])->text(...), $columns);
        }
        $output->table($columns, $rows, 'Nothing is in use.');
        if (count($limits->items()) > count($lines)) {
            $output->error('these are the 1,000 most used; choose others with --name or --prefix, or all with --json');
        }
        return Command::OK;
    }

    private static function reset(Input $input, Output $output): int
    {
        $key = $input->text('KEY');
        $name = $input->text('--name');
        $prefix = $input->text('--prefix');
        if ($key !== null && $prefix !== null) {
            throw new UsageError('give either a KEY or --prefix');
        }
        if ($key !== null) {
            return self::resetKey($key, $name, $output);
        }
        if ($prefix === null && $name === null) {
            throw new UsageError('KEY is missing; or choose keys with --name or --prefix');
        }
        // An unset variable in a script must not lift every ban.
        if ($prefix === '') {
            throw new UsageError('--prefix is empty, which would erase every key');
        }
        $count = Report::of('limits_reset_prefix', $prefix, $name)->int();
        $output->json(new Report(['reset' => $count > 0, 'keys' => $count]));
        $output->line("Keys reset: $count.");
        return Command::OK;
    }

    private static function resetKey(string $key, ?string $name, Output $output): int
    {
        $wasInUse = self::isInUse($key, $name);
        Report::of('limits_reset', $key, $name);
        $output->json(new Report(['reset' => $wasInUse]));
        $output->line($wasInUse ? 'Done.' : "$key has nothing to reset; `tally limits` lists the keys in use.");
        return Command::OK;
    }

    private static function isInUse(string $key, ?string $name): bool
    {
        foreach (Report::of('limits', $key, null, null, $name)->items() as $limit) {
            if ($limit->int('used') > 0) {
                return true;
            }
        }
        return false;
    }

    private static function stats(Input $input, Output $output): int
    {
        $names = Report::of('limits_stats', self::MAX_REFUSED_KEYS);
        $output->json($names);
        $output->table(
            ['allowed', 'refused', 'would have refused', 'bans', 'name'],
            $names->rows(['allowed', 'refused', 'would_have_refused', 'bans', 'name']),
            'No named limit has been used.',
        );
        $rows = [];
        foreach ($names->items() as $name) {
            foreach ($name->items('most_refused') as $key) {
                $rows[] = [$key->text('refused'), $name->text('name'), $key->text('key')];
            }
        }
        if ($rows !== []) {
            $output->line('');
            $output->table(['refused', 'name', 'key'], $rows);
        }
        return Command::OK;
    }
}
