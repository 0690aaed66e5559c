<?php

declare(strict_types=1);

namespace Tally\Cli;

use Tally\Report;

/**
 * The `tally` command: finds what was asked for, and turns failures into messages and exit codes.
 */
final class Application
{
    /** @param list<string> $words */
    public static function main(array $words): int
    {
        ini_set('memory_limit', '-1'); // A listing is as long as the site makes it.
        $output = new Output(in_array('--json', $words, true));
        try {
            return self::run($words, $output);
            // @mago-expect analysis:avoid-catching-error -- It is how the extension reports a wrong argument.
        } catch (UsageError | \ValueError | \RuntimeException $error) {
            $message = (string) preg_replace('/^tally_\w+\(\): \$?/', '', $error->getMessage());
            $output->error($message);
            $output->json(new Report(['error' => $message]));
            return self::exitCode($error);
        }
    }

    public static function exitCode(\Throwable $error): int
    {
        return match (true) {
            !$error instanceof \RuntimeException => Command::USAGE,
            str_starts_with($error->getMessage(), 'there is no store') => Command::NO_STORE,
            default => Command::FAILED,
        };
    }

    public static function requireExtension(): void
    {
        if (!extension_loaded('tally')) {
            $file = php_ini_loaded_file() ?: 'php.ini';
            throw new \RuntimeException("the extension is not loaded; add extension=tally to $file");
        }
    }

    /** @return array<string, Command> By name. */
    public static function commands(): array
    {
        $commands = [];
        foreach (
            [
                ...Commands\Status::commands(),
                ...Commands\Check::commands(),
                ...Commands\Flush::commands(),
                ...Commands\Counts::commands(),
                ...Commands\Limits::commands(),
                ...Commands\Queues::commands(),
                ...Commands\Sessions::commands(),
                ...Commands\Expiry::commands(),
                ...Commands\Metrics::commands(),
                ...Commands\Serve::commands(),
                ...Commands\Storage::commands(),
                ...Commands\Scan::commands(),
            ] as $command
        ) {
            $commands[$command->name()] = $command;
        }
        return $commands;
    }

    /** @param list<string> $words */
    private static function run(array $words, Output $output): int
    {
        $options = array_slice($words, 0, (int) array_search('--', [...$words, '--'], true));
        $wantsHelp = array_intersect($options, ['--help', '-h']) !== [];
        if (($words[0] ?? '') === 'help') {
            return self::run([...array_slice($words, 1), '--help'], $output);
        }
        if (array_intersect($options, ['--version', '-V']) !== []) {
            self::requireExtension();
            echo 'tally ', (string) phpversion('tally'), "\n";
            return Command::OK;
        }
        $leading = [];
        while (str_starts_with($words[0] ?? '', '-')) {
            $count = ($words[0] ?? '') === '--site' ? 2 : 1;
            [$leading, $words] = [[...$leading, ...array_slice($words, 0, $count)], array_slice($words, $count)];
        }
        $first = array_shift($words);
        if ($first === null) {
            echo self::overview();
            return $wantsHelp ? Command::OK : Command::USAGE;
        }
        $isNamed = !str_starts_with($words[0] ?? '-', '-');
        $family = array_filter(self::commands(), static fn (string $name): bool
            => explode(' ', $name)[0] === $first, ARRAY_FILTER_USE_KEY);
        $isWhole = isset($family[$first]) || !$isNamed;
        $name = $isWhole ? array_key_first($family) : "$first " . strval(array_shift($words));
        $command = $family[$name ?? ''] ?? throw UsageError::unknown(
            'command',
            $family === [] ? $first : (string) $name,
            $family === [] ? self::firstWords() : array_keys($family),
        );
        if ($wantsHelp) {
            echo implode("\n", array_map(static fn (Command $one): string
                => $one->help(), $isNamed ? [$command] : $family));
            return Command::OK;
        }
        $input = new Input($command, [...$leading, ...$words]);
        if (extension_loaded('tally') || !in_array($name, ['scan', 'check'], true)) {
            self::requireExtension();
            Sites::choose($input->text('--site'));
        }
        if ($command->needsStore) {
            tally_admin('require_store');
        }
        return ($command->run)($input, $output);
    }

    /** @return list<string> */
    private static function firstWords(): array
    {
        return array_map(static fn (string $name): string => explode(' ', $name)[0], array_keys(self::commands()));
    }

    private static function overview(): string
    {
        $help = "Usage: tally COMMAND [--site NAME] [--json] [--help]\n\nCommands:\n";
        foreach (self::commands() as $command) {
            $help .= sprintf("  %-26s %s\n", $command->usage, $command->summary);
        }
        return "$help\nExit codes: 0 done, 1 failed, 3 no store found, 64 wrong usage.\n"
            . "`tally check` exits 0, 1 or 2 for OK, warning and critical.\n";
    }
}
