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
    /** The worst that is wrong, if anything is. */
    public static function trouble(Report $status): ?string
    {
        return match (true) {
            !$status->has('store') => 'No store',
            $status->has('database_error') => 'Database away',
            $status->has('flush.error') => 'Flushes failing',
            $status->int('backlog.age') > 15 * max(60, $status->int('flush.automatic')) => 'Not flushing',
            (int) $status->percent('store.fill') >= 90 => 'Store nearly full',
            $status->has('outbox.error') || $status->int('outbox.refused') > 0 => 'Mail not delivered',
            $status->texts('problems') !== [] => 'Check the settings',
            default => null,
        };
    }

    /**
     * @param array<string, string> $more
     * @return list<list<string>> A name and a value, for each line that has something to say.
     */
    public static function rows(Report $status, array $more = []): array
    {
        $lines = array_filter(self::lines($status) + $more, static fn (string $value): bool => $value !== '');
        return array_map(static fn (string $name): array => [$name, $lines[$name]], array_keys($lines));
    }

    /** @return array<string, string> */
    private static function lines(Report $status): array
    {
        $age = static fn (string $path): string
            => $status->has($path) ? ', the oldest ' . Text::duration($status->int($path)) . ' old' : '';
        return [
            'Store' => $status->text('store.path'),
            'Database' => $status->text('database') . ($status->flag('cluster') ? ', deciding for the cluster' : ''),
            'Database error' => $status->text('database_error'),
            'Fill' => $status->percent('store.fill') . ', ' . Text::size($status->int('store.used'))
                . ' of ' . Text::size($status->int('store.max_size')),
            'Backlog' => "{$status->int('backlog.records')} records, {$status->int('backlog.hits')} hits"
                . $age('backlog.age'),
            'Last flush' => Text::time($status->int('flush.last'))
                . ($status->flag('flush.daemon') ? ', by `tally flush --every`' : ''),
            'Flush error' => $status->text('flush.error'),
            'Outbox' => "{$status->int('outbox.waiting')} waiting{$age('outbox.age')}, "
                . "{$status->int('outbox.refused')} refused, {$status->int('outbox.sent')} sent",
            'Mail error' => $status->text('outbox.error'),
            'Faults' => $status->int('faults.count') === 0 ? 'none' : "{$status->int('faults.count')}, the last at "
                . Text::time($status->int('faults.last_at')) . ": {$status->text('faults.last')}",
            'Problems' => implode('; ', $status->texts('problems')),
        ];
    }
}
