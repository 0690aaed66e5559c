<?php

declare(strict_types=1);

namespace Tally\Cli\Commands;

use Tally\Cli\Application;
use Tally\Cli\Command;
use Tally\Cli\Input;
use Tally\Cli\Output;
use Tally\Cli\Sites;
use Tally\Cli\UsageError;
use Tally\Report;

final class Flush
{
    /** Options that do not go together. */
    private const EXCLUSIVE = [
        ['--every', '--drain'],
        ['--if-idle', '--drain'],
        ['--all', '--site'],
        ['--every', '--trust-clock'],
    ];

    /** @return list<Command> */
    public static function commands(): array
    {
        return [new Command(
            'flush',
            'Write what is recorded to the database, and send due mail',
            self::run(...),
            ['flush', 'flush --all --if-idle --quiet', 'flush --drain --timeout 20'],
            [
                '--all' => "serve php.ini's site and each one in /etc/tally",
                '--if-idle' => 'do nothing while the server is busy',
                '--every SECONDS' => 'keep running, and take all housekeeping off the web workers',
                '--drain' => 'go on until nothing is left and no mail waits, for a stop hook',
                '--timeout SECONDS' => 'when --drain gives up (25)',
                '--trust-clock' => 'believe a leap of the clock, after the host was off for days',
                '--quiet' => 'print only errors',
            ],
            needsStore: false,
        )];
    }

    private static function run(Input $input, Output $output): int
    {
        foreach (self::EXCLUSIVE as [$one, $other]) {
            if ($input->has($one) && $input->has($other)) {
                throw new UsageError("$one and $other do not go together");
            }
        }
        $every = $input->seconds('--every');
        if ($every !== null) {
            return self::serve($input, $output, $every);
        }
        return self::round($input, $output, static fn (): Report => self::flush($input));
    }

    /** A failure is printed and outlived. A signal to stop brings one last flush, and a kill is safe at any moment. */
    private static function serve(Input $input, Output $output, int $every): int
    {
        tally_admin('catch_stop');
        for ($beat = 0; !Report::of('is_stopping')->flag(); $beat++) {
            self::eachSite($input, static fn (): Report => Report::of('serve'));
            if (($beat % $every) === 0) {
                self::round($input, $output, static fn (): Report => self::flush($input));
            }
            sleep(1);
        }
        // However busy the server is, since this host may be about to go.
        $code = self::round($input, $output, static fn (): Report => new Report(tally_flush()));
        return $code === Command::NO_STORE ? Command::OK : $code;
    }

    /**
     * @param callable(): Report $work
     * @return array<string, Report|\RuntimeException> By site; '' is the one that the settings name.
     */
    private static function eachSite(Input $input, callable $work): array
    {
        $outcomes = [];
        foreach ($input->has('--all') ? ['', ...Sites::names()] : [''] as $site) {
            try {
                Sites::choose($site === '' ? $input->text('--site') : Sites::folder() . "/$site.ini");
                tally_admin('require_store');
                $outcomes[$site] = $work();
            } catch (\RuntimeException $error) {
                $outcomes[$site] = $error;
            }
        }
        return $outcomes;
    }

    /** @param callable(): Report $flush */
    private static function round(Input $input, Output $output, callable $flush): int
    {
        $outcomes = self::eachSite($input, $flush);
        $hasStore = static fn (Report|\RuntimeException $outcome): bool
            => $outcome instanceof Report || Application::exitCode($outcome) !== Command::NO_STORE;
        // A site that has had no visitor yet is no failure while another has a store.
        $found = array_filter($outcomes, $hasStore);
        if ($found === [] && $input->has('--drain') && Report::of('is_unused')->flag()) {
            $outcomes = $found = ['' => new Report([])];
        }
        [$code, $json] = [$found === [] ? Command::NO_STORE : Command::OK, []];
        foreach ($found ?: $outcomes as $site => $outcome) {
            $report = $outcome instanceof Report ? $outcome : new Report(['error' => $outcome->getMessage()]);
            $prefix = $site === '' ? '' : "$site: ";
            $json[] = ['site' => "$site", 'report' => $report->data];
            $errors = array_filter([$report->text('error'), $report->text('mail.error')]);
            foreach ([...$errors, ...$report->texts('warnings')] as $message) {
                $output->error($prefix . $message);
            }
            $code = $errors === [] ? $code : max($code, Command::FAILED);
            if (!$input->has('--quiet') && $outcome instanceof Report) {
                $output->line($prefix . self::summary($report));
            }
        }
        $output->json(new Report($input->has('--all') ? $json : $json[0]['report'] ?? null));
        return $code;
    }

    private static function flush(Input $input): Report
    {
        if ($input->has('--trust-clock')) {
            tally_admin('trust_clock');
        }
        if ($input->has('--if-idle') && Report::of('is_busy')->flag()) {
            return new Report(['skipped' => true]);
        }
        return $input->has('--drain') ? self::drain($input->seconds('--timeout') ?? 25) : new Report(tally_flush());
    }

    private static function drain(int $seconds): Report
    {
        for ($giveUpAt = microtime(true) + $seconds, $why = ''; microtime(true) < $giveUpAt; usleep(250000)) {
            try {
                [$report, $status] = [new Report(tally_flush()), new Report(tally_status())];
            } catch (\Tally\Exception $error) {
                $why = $error->getMessage();
                continue;
            }
            [$records, $mails] = [$status->int('backlog.records'), $status->int('outbox.waiting')];
            if (($records + $mails) === 0) {
                return $report;
            }
            $why = $report->text('mail.error') ?: "$records records and $mails mails wait";
        }
        throw new \RuntimeException("the store is not drained, so keep its folder and flush it later: $why");
    }

    private static function summary(Report $report): string
    {
        if ($report->flag('skipped')) {
            return 'Not flushed, since the server is busy.';
        }
        $written = array_sum(array_map(static fn (Report $count): int => $count->int(), $report->items('written')));
        $parts = ["Wrote $written records", "sent {$report->int('mail.sent')} mails"];
        $rest = [
            'rejected' => 'rows set aside',
            'dropped' => 'members without a row',
            'mail.refused' => 'mails refused',
            'mail.deferred' => 'mails deferred',
        ];
        foreach ($rest as $path => $what) {
            $parts = $report->int($path) > 0 ? [...$parts, "{$report->int($path)} $what"] : $parts;
        }
        return implode(', ', $parts) . '.';
    }
}
