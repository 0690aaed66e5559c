<?php

declare(strict_types=1);

namespace Tally;

/**
 * What tally_status() says, in words, for the command and the dashboard alike.
 *
 * @internal
 */
final class Health
{
    /** A level as monitors expect it in an exit code. */
    public static function code(string $level): int
    {
        return ['ok' => 0, 'warning' => 1][$level] ?? 2;
    }

    /**
     * @param array<string, string> $more
     * @return list<list<string>> A name and a value: for each fault, and then for each figure that there is.
     */
    public static function rows(Report $status, array $more = []): array
    {
        $rows = [];
        foreach ($status->items('health.findings') as $finding) {
            if ($finding->text('level') !== 'ok') {
                $rows[] = [ucfirst($finding->text('level')), $finding->text('message')];
            }
        }
        foreach ($status->has('store') ? self::lines($status) + $more : [] as $name => $value) {
            if ($value !== '') {
                $rows[] = [$name, $value];
            }
        }
        return $rows;
    }

    /** @return array<string, string> */
    private static function lines(Report $status): array
    {
        $age = static fn (string $path): string
            => $status->has($path) ? ', the oldest ' . Text::duration($status->int($path)) . ' old' : '';
        return [
            'Store' => $status->text('store.path'),
            'Database' => $status->text('database') . ($status->flag('cluster') ? ', deciding for the cluster' : ''),
            'Fill' => $status->percent('store.fill') . ', ' . Text::size($status->int('store.used'))
                . ' of ' . Text::size($status->int('store.max_size')),
            'Backlog' => "{$status->int('backlog.records')} records, {$status->int('backlog.hits')} hits"
                . $age('backlog.age'),
            'Last flush' => Text::time($status->int('flush.last'))
                . ($status->flag('flush.daemon') ? ', by `tally flush --every`' : ''),
            'Outbox' => "{$status->int('outbox.waiting')} waiting{$age('outbox.age')}, "
                . "{$status->int('outbox.refused')} refused, {$status->int('outbox.sent')} sent",
            'Faults' => $status->int('faults.count') === 0 ? 'none' : "{$status->int('faults.count')}, the last at "
                . Text::time($status->int('faults.last_at')) . ": {$status->text('faults.last')}",
        ];
    }
}
