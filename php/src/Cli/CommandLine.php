<?php

declare(strict_types=1);

namespace Tally\Cli;

/**
 * The words that were typed, sorted into options and operands, and the command that they name.
 *
 * Options may come anywhere, so this runs before the command is known. `Input` then checks them against it.
 */
final class CommandLine
{
    private const HELP = ['--help', '-h'];
    private const VERSION = ['--version', '-V'];

    /** @var list<array{name: string, value: ?string}> */
    private array $options = [];

    /** @var list<string> The command's name, and then its arguments. */
    private array $operands = [];

    /** Whether an option or `--` follows the first operand, so that the second need not be part of the name. */
    private bool $isNameInterrupted = false;

    /**
     * @param list<string> $words
     * @param array<string, Command> $commands By name.
     */
    public function __construct(array $words, private readonly array $commands)
    {
        while ($words !== []) {
            $word = array_shift($words);
            if (!self::isOption($word)) {
                $this->addOperand($word);
                continue;
            }
            if (count($this->operands) === 1) {
                $this->isNameInterrupted = true;
            }
            if ($word === '--') {
                $this->operands = [...$this->operands, ...$words];
                break;
            }
            // The value follows `=`, or is the next word.
            $parts = explode('=', $word, 2);
            $name = $parts[0];
            $value = $parts[1] ?? null;
            // In `--prefix --json` the value was forgotten, and the next option must not be taken for it.
            $isOptionNext = str_starts_with($words[0] ?? '', '--');
            if ($value === null && $this->takesValue($name) && !$isOptionNext) {
                $value = array_shift($words);
            }
            $this->options[] = ['name' => $name, 'value' => $value];
        }
    }

    public function wantsJson(): bool
    {
        return $this->hasAny(['--json']);
    }

    public function wantsHelp(): bool
    {
        return $this->hasAny(self::HELP);
    }

    public function wantsVersion(): bool
    {
        return $this->hasAny(self::VERSION);
    }

    /**
     * The commands that the words name. A first word alone, such as `events`, names all that begin with it,
     * and the first of them is the one to run.
     *
     * @return list<Command> Empty if no command was typed.
     */
    public function commands(): array
    {
        $first = $this->operands[0] ?? null;
        if ($first === null) {
            $this->refuseUnknownOptions();
            return [];
        }
        $family = $this->family($first);
        $second = $this->operands[1] ?? null;
        if ($second === null) {
            return array_values($family);
        }
        $command = $family["$first $second"] ?? $family[$first] ?? null;
        if ($command !== null) {
            return [$command];
        }
        if ($this->isNameInterrupted) {
            return array_values($family);
        }
        $advice = "`tally $first --help` lists those that begin with $first";
        throw UsageError::unknown('command', "$first $second", array_keys($family), $advice);
    }

    public function inputFor(Command $command): Input
    {
        // A name of two words may have been typed as its first alone.
        $firstTwo = implode(' ', array_slice($this->operands, 0, 2));
        $wordsOfName = $firstTwo === $command->name() ? 2 : 1;
        $arguments = array_slice($this->operands, $wordsOfName);
        return new Input($command, $this->options, $arguments);
    }

    /** A negative number is not an option. */
    private static function isOption(string $word): bool
    {
        return preg_match('/^-[-a-z]/i', $word) === 1;
    }

    private function addOperand(string $word): void
    {
        if ($word === 'help' && $this->operands === []) {
            $this->options[] = ['name' => '--help', 'value' => null];
            return;
        }
        $this->operands[] = $word;
    }

    /** @param list<string> $names */
    private function hasAny(array $names): bool
    {
        return array_intersect(array_column($this->options, 'name'), $names) !== [];
    }

    /** @return array<string, bool> For each option of any command, whether it takes a value. */
    private function knownOptions(): array
    {
        $known = array_fill_keys([...self::HELP, ...self::VERSION], false);
        foreach ($this->commands as $command) {
            $known += Input::optionsOf($command);
        }
        return $known;
    }

    private function takesValue(string $option): bool
    {
        return $this->knownOptions()[$option] ?? false;
    }

    private function refuseUnknownOptions(): void
    {
        $known = array_keys($this->knownOptions());
        foreach (array_column($this->options, 'name') as $name) {
            if (!in_array($name, $known, true)) {
                throw UsageError::unknown('option', $name, $known, 'see `tally --help`');
            }
        }
    }

    /** @return array<string, Command> The commands that begin with a word, by name. There is at least one. */
    private function family(string $first): array
    {
        $families = [];
        foreach ($this->commands as $name => $command) {
            $firstWord = explode(' ', $name)[0];
            $families[$firstWord][$name] = $command;
        }
        if (isset($families[$first])) {
            return $families[$first];
        }
        // An unknown option is the likelier mistake, since its value would be taken for the command.
        $this->refuseUnknownOptions();
        $advice = $first === 'version' ? '`tally --version` prints it' : '`tally --help` lists them';
        throw UsageError::unknown('command', $first, [...array_keys($families), 'help'], $advice);
    }
}
