<?php

declare(strict_types=1);

namespace Tally\Cli\Commands;

use Tally\Cli\Application;
use Tally\Cli\Command;
use Tally\Cli\Input;
use Tally\Cli\Output;
use Tally\Cli\SetUp;
use Tally\Cli\Sites;
use Tally\Health;
use Tally\Report;

final class Status
{
    /** @return list<Command> */
    public static function commands(): array
    {
        return [new Command(
            'status',
            'Show the health, the fill, the backlog, the last flush and the outbox',
            self::run(...),
            ['status', 'status --all --json'],
            ['--all' => "show php.ini's site and each one in /etc/tally"],
            needsStore: false,
        )];
    }

    private static function run(Input $input, Output $output): int
    {
        $setUp = new SetUp();
        $statuses = [];
        $code = Command::OK;
        foreach (Sites::asked($input) as $site) {
            if ($input->has('--all')) {
                $output->line('[' . ($site === '' ? 'php.ini' : $site) . ']');
            }
            try {
                Sites::enter($input, $site);
                $statuses[$site] = self::show($setUp, $output);
            } catch (\Tally\Exception $error) {
                if (!$input->has('--all')) {
                    throw $error;
                }
                $output->error(($site === '' ? '' : "$site: ") . $error->getMessage());
                $statuses[$site] = new Report(['error' => $error->getMessage()]);
                $code = max($code, Application::exitCode($error));
            }
        }
        $output->json(Sites::reports($input, $statuses));
        return $code;
    }

    private static function show(SetUp $setUp, Output $output): Report
    {
        $others = array_filter(self::stores(), static fn (Report $store): bool => !$store->flag('current'));
        $named = implode(', ', array_map(static fn (Report $store): string
            => $store->text('site') . ' (' . ($store->text('database') ?: 'not readable by this user') . ')', $others));
        try {
            tally_admin('require_store');
        } catch (\Tally\Exception $error) {
            throw new \Tally\Exception($error->getMessage() . ($others === [] ? '' : ". The folder holds $named"));
        }
        $figures = Report::of('status', $setUp->json());
        try {
            $aside = Report::of('rejected_count')->int();
        } catch (\Tally\Exception) {
            $aside = null; // The status then names the database's fault.
        }
        $status = $figures->with(['set_aside' => $aside, 'other_stores' => array_column($others, 'data')]);
        $more = ['Set aside' => $aside === null ? 'unknown' : "$aside rows", 'Other stores' => $named];
        $output->table([], [['Health', $status->text('health.headline')], ...Health::rows($status, $more)]);
        return $status;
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
