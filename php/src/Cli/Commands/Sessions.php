<?php

declare(strict_types=1);

namespace Tally\Cli\Commands;

use Tally\Cli\Command;
use Tally\Cli\Input;
use Tally\Cli\Output;
use Tally\Cli\UsageError;
use Tally\Report;

final class Sessions
{
    /** @return list<Command> */
    public static function commands(): array
    {
        return [new Command(
            'sessions gc',
            "Move idle sessions' hits into the store, and remove their files",
            self::run(...),
            ['sessions gc --max-idle 24m'],
            [
                '--max-idle SECONDS' => 'how long a session may be idle; required',
                '--path SAVE_PATH' => "the site's session.save_path, if this PHP's differs",
                '--serializer NAME' => 'has no effect, since each file shows its own format',
            ],
            needsStore: false,
        )];
    }

    private static function run(Input $input, Output $output): int
    {
        $maxIdle = $input->seconds('--max-idle', 0)
            ?? throw new UsageError("--max-idle is required, since this PHP's settings may not be the site's");
        $handler = (string) ini_get('session.save_handler');
        if (!$input->has('--path') && $handler !== 'files') {
            throw new UsageError("session.save_handler is not files here; give the site's folder with --path");
        }
        $path = $input->text('--path') ?? (ini_get('session.save_path') ?: sys_get_temp_dir());
        $harvest = Report::of('sessions_gc', $path, '', $maxIdle);
        $output->json($harvest);
        array_map($output->error(...), $harvest->texts('messages'));
        $output->line(
            "Removed {$harvest->int('removed')} sessions and moved {$harvest->int('hits')} hits. "
            . "{$harvest->int('in_use')} were in use, and {$harvest->int('faults')} could not be read."
            . ($harvest->int('passed_over') > 0 ? " Passed over {$harvest->int('passed_over')} other files." : ''),
        );
        return $harvest->int('faults') === 0 ? Command::OK : Command::FAILED;
    }
}
