<?php

declare(strict_types=1);

namespace Tally;

use DateTimeZone;

/**
 * What tally_status() says, in words, for the command and the dashboard alike.
 *
 * @internal
 */
final class Health
{
    /** A level as monitors expect it in an exit code. The worse the level, the higher its code. */
    public static function code(string $level): int
    {
        return match ($level) {
            'ok' => 0,
            'warning' => 1,
            default => 2,
        };
    }

    /**
     * @param array<string, string> $more The caller's own figures by name, to follow the rest. '' is left out.
     * @param ?DateTimeZone $zone Of the times. Null is PHP's own.
     * @return list<list<string>> A name and a value: for each finding that is not OK, and then for each figure.
     */
    public static function rows(Report $status, array $more = [], ?DateTimeZone $zone = null): array
    {
        $rows = [];
        foreach ($status->items('health.findings') as $finding) {
            $level = $finding->text('level');
            if ($level !== 'ok') {
                $rows[] = [ucfirst($level), $finding->text('message')];
            }
        }
        if (!$status->has('store')) {
            return $rows;
        }
        foreach (self::figures($status, $zone) + $more as $name => $value) {
            if ($value !== '') {
                $rows[] = [$name, $value];
            }
        }
        return $rows;
    }

    /** @return array<string, string> By name. */
    private static function figures(Report $status, ?DateTimeZone $zone): array
    {
        return [
            'Store' => $status->text('store.path'),
            'Database' => self::database($status),
            'Fill' => self::fill($status->at('store')),
            'Backlog' => self::backlog($status->at('backlog')),
            'Last flush' => self::lastFlush($status->at('flush'), $zone),
            'Outbox' => self::outbox($status->at('outbox')),
            'Faults' => self::faults($status->at('faults'), $zone),
        ];
    }

    private static function database(Report $status): string
    {
        $database = $status->text('database');
        return $status->flag('cluster') ? "$database; limits are shared with other hosts" : $database;
    }

    private static function fill(Report $store): string
    {
        $used = Text::size($store->int('used'));
        $max = Text::size($store->int('max_size'));
        return "{$store->percent('fill')}, $used of $max";
    }

    private static function backlog(Report $backlog): string
    {
        $oldest = self::oldestIn($backlog);
        return "{$backlog->int('records')} records, {$backlog->int('hits')} hits$oldest";
    }

    private static function lastFlush(Report $flush, ?DateTimeZone $zone): string
    {
        $time = Text::time($flush->int('last'), $zone);
        return $flush->flag('daemon') ? "$time, by `tally flush --every`" : $time;
    }

    private static function outbox(Report $outbox): string
    {
        $waiting = "{$outbox->int('waiting')} waiting" . self::oldestIn($outbox);
        if ($outbox->int('held') > 0) {
            $waiting .= ", {$outbox->int('held')} held for digests";
        }
        return "$waiting, {$outbox->int('refused')} refused, {$outbox->int('sent')} sent";
    }

    private static function faults(Report $faults, ?DateTimeZone $zone): string
    {
        $count = $faults->int('count');
        if ($count === 0) {
            return 'none';
        }
        $time = Text::time($faults->int('last_at'), $zone);
        return "$count, the last at $time: {$faults->text('last')}";
    }

    /** A clause to append, or '' if nothing waits there. */
    private static function oldestIn(Report $queue): string
    {
        if (!$queue->has('age')) {
            return '';
        }
        return ', the oldest ' . Text::duration($queue->int('age')) . ' old';
    }
}
