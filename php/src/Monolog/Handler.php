<?php

declare(strict_types=1);

namespace Tally\Monolog;

use Monolog\Formatter\FormatterInterface;
use Monolog\Formatter\LineFormatter;
use Monolog\Handler\AbstractProcessingHandler;
use Monolog\Level;
use Monolog\LogRecord;

/**
 * Sends log records as notifications, with a limit and a digest for each error.
 *
 * It serves Monolog from 2.4, whose records are arrays, and Monolog 3. It never throws.
 */
final class Handler extends AbstractProcessingHandler
{
    private const ERROR = 400;

    private readonly Grouping $grouping;

    /**
     * @param string $to As tally_notify() takes it.
     * @param int $period Seconds.
     */
    public function __construct(
        private readonly string $to,
        private readonly int $limit = 1,
        private readonly int $period = 3600,
        int|string|Level $level = self::ERROR,
        bool $bubble = true,
    ) {
        parent::__construct($level, $bubble);
        $this->grouping = new Grouping($to, $period);
    }

    public function handle(array|LogRecord $record): bool
    {
        // @mago-expect analysis:possibly-invalid-argument Each Monolog gives the kind of record that it takes.
        if (!$this->isHandling($record)) {
            return false;
        }
        try {
            $this->write($record);
            return !$this->getBubble();
        } catch (\Throwable $error) {
            self::report($error);
            return false;
        }
    }

    protected function write(array|LogRecord $record): void
    {
        try {
            // @mago-expect analysis:possibly-invalid-argument As above.
            $processed = $this->processRecord($record);
        } catch (\Throwable $error) {
            // The processor may have been there to hide a secret, so nothing of the message leaves.
            $this->notify(new Entry([
                'channel' => $record['channel'],
                'level_name' => $record['level_name'],
                'message' => 'a processor has failed with ' . $error::class,
                'context' => [],
            ]), body: null);
            return;
        }
        $excerpt = Excerpt::of($processed);
        $this->notify(new Entry($excerpt), $this->body($excerpt));
    }

    protected function getDefaultFormatter(): FormatterInterface
    {
        $formatter = new LineFormatter("%datetime% %message%\n\n%context% %extra%", ignoreEmptyContextAndExtra: true);
        $formatter->includeStacktraces();
        return $formatter;
    }

    private function notify(Entry $entry, ?string $body): void
    {
        $key = $this->grouping->keyFor($entry);
        $subject = $entry->subject();
        $body = Excerpt::cut($body ?? $subject, Excerpt::MAX_BODY_BYTES);
        tally_notify($key, $this->limit, $this->period, $this->to, $subject, $body, digest: true);
    }

    /** Null if the formatter fails, which must not cost the notification. */
    private function body(array|LogRecord $record): ?string
    {
        try {
            // @mago-expect analysis:possibly-invalid-argument As above.
            return rtrim((string) $this->getFormatter()->format($record));
        } catch (\Throwable) {
            return null;
        }
    }

    /** Reports to Tally's health if it can, and otherwise to PHP's own log. The logger itself could come back here. */
    private static function report(\Throwable $error): void
    {
        $what = 'the Monolog handler could not send a record:';
        try {
            tally_admin('report', [$what, $error->getMessage()]);
        } catch (\Throwable) {
            $why = function_exists('tally_notify') ? $error->getMessage() : 'the extension is not loaded';
            error_log("tally: $what " . addcslashes($why, "\0..\37"));
        }
    }
}
