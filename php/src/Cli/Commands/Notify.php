<?php

declare(strict_types=1);

namespace Tally\Cli\Commands;

use Tally\Cli\Command;
use Tally\Cli\Input;
use Tally\Cli\Output;
use Tally\Report;

final class Notify
{
    /** @return list<Command> */
    public static function commands(): array
    {
        return [new Command(
            'notify RECIPIENT',
            'Send a test message, and show what the server answered',
            self::run(...),
            ['notify ann@example.org'],
            needsStore: false,
        )];
    }

    private static function run(Input $input, Output $output): int
    {
        $answers = Report::of('notify', $input->text('RECIPIENT'));
        $output->json($answers);
        $columns = ['recipient', 'outcome', 'answer'];
        $output->table($columns, $answers->rows($columns));
        foreach ($answers->items() as $answer) {
            if ($answer->text('outcome') !== 'sent') {
                return Command::FAILED;
            }
        }
        return Command::OK;
    }
}
