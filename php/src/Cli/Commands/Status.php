<?php

declare(strict_types=1);

namespace Tally\Cli\Commands;

use Tally\Cli\Command;
use Tally\Cli\Input;
use Tally\Cli\Output;
use Tally\Health;
use Tally\Report;

final class Status
{
    /** @return list<Command> */
    public static function commands(): array
    {
        $summary = 'Show the fill, the backlog, the last flush and the outbox';
        return [new Command('status', $summary, self::run(...), ['status', 'status --json'], needsStore: false)];
    }

    private static function run(Input $input, Output $output): int
    {
        $others = array_filter(self::stores(), static fn (Report $store): bool => !$store->flag('current'));
        $named = implode(', ', array_map(static fn (Report $store): string
            => $store->text('site') . ' (' . ($store->text('database') ?: 'not readable by this user') . ')', $others));
        try {
            tally_admin('require_store');
        } catch (\Tally\Exception $error) {
            throw new \Tally\Exception($error->getMessage() . ($others === [] ? '' : ". The folder holds $named"));
        }
        try {
            $aside = Report::of('rejected_count')->int();
        } catch (\Tally\Exception) {
            $aside = null; // The status then names the database's fault.
        }
        $status = new Report(tally_status() + ['set_aside' => $aside, 'other_stores' => array_column($others, 'data')]);
        $output->json($status);
        $more = ['Set aside' => $aside === null ? 'unknown' : "$aside rows", 'Other stores' => $named];
        $output->table([], Health::rows($status, $more));
        return Command::OK;
    }

    /** @return array<array-key, Report> */
    private static function stores(): array
    {
        try {
            return Report::of('stores')->items();
        } catch (\Tally\Exception) {
            return []; // A pool with a user of its own may enter the folder, and not list it.
        }
    }
}
