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
 * What waits for a person: mail in the outbox, and rows that the database would not take.
 */
final class Queues
{
    /** @return list<Command> */
    public static function commands(): array
    {
        $action = static fn (string $queue, string $verb, string $summary): Command => new Command(
            "$queue $verb [ID]",
            $summary,
            static fn (Input $input, Output $output): int => self::act($queue, $verb, $input, $output),
            ["$queue $verb --all"],
            ['--all' => 'every one'],
        );
        return [
            new Command('outbox list', 'List the mail that waits or was refused', self::outbox(...), ['outbox']),
            $action('outbox', 'retry', 'Send a mail again, to those who have not had it'),
            $action('outbox', 'drop', 'Delete a mail unsent'),
            new Command('rejected list', 'List the rows that were set aside', self::rejected(...), ['rejected']),
            $action('rejected', 'retry', 'Write a row that was set aside'),
            $action('rejected', 'drop', 'Delete a row that was set aside'),
        ];
    }

    private static function outbox(Input $input, Output $output): int
    {
        $mails = Report::of('outbox');
        $output->json($mails);
        $row = static fn (Report $mail): array => [
            $mail->text('id'),
            Text::time($mail->int('queued')),
            implode(', ', $mail->texts('waiting')),
            implode(', ', $mail->texts('refused')),
            $mail->text('subject'),
            $mail->text('reason'),
        ];
        $rows = array_values(array_map($row, $mails->items()));
        $output->table(['id', 'queued', 'waiting', 'refused', 'subject', 'reason'], $rows, 'The outbox is empty.');
        return Command::OK;
    }

    private static function rejected(Input $input, Output $output): int
    {
        $rows = Report::of('rejected');
        $output->json($rows);
        $output->table(['id', 'what', 'reason'], $rows->rows(['id', 'what', 'reason']), 'No row is set aside.');
        return Command::OK;
    }

    private static function act(string $queue, string $verb, Input $input, Output $output): int
    {
        if ($input->has('ID') === $input->has('--all')) {
            throw new UsageError("give either an ID from `tally $queue` or --all");
        }
        $items = Report::of("{$queue}_$verb", $queue === 'outbox' ? $input->text('ID') : $input->int('ID'));
        if ($items->items() === [] && $input->has('ID')) {
            throw new \RuntimeException("nothing has the id {$input->text('ID')}; `tally $queue` lists them");
        }
        $errors = array_filter(array_map(static fn (Report $item): string => $item->text('error'), $items->items()));
        if ("$queue $verb" === 'outbox retry') {
            $errors = Report::of('send_mail')->texts();
        }
        array_map($output->error(...), $errors);
        $output->json($items);
        $done = $verb === 'drop' ? 'Dropped' : 'Tried';
        $output->line(sprintf('%s %d; %d failed.', $done, count($items->items()), count($errors)));
        return $errors === [] ? Command::OK : Command::FAILED;
    }
}
