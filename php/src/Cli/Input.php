<?php

declare(strict_types=1);

namespace Tally\Cli;

use Tally\Text;

/**
 * A command's arguments and options, checked against its description.
 */
final class Input
{
    /** The seconds in each unit of time, by its first letter. */
    private const UNITS = ['s' => 1, 'm' => Text::MINUTE, 'h' => Text::HOUR, 'd' => Text::DAY];

    /** @var array<string, string> By `--option` or `ARGUMENT`. */
    private array $values = [];

    /**
     * @param list<array{name: string, value: ?string}> $options
     * @param list<string> $arguments
     */
    public function __construct(Command $command, array $options, array $arguments)
    {
        foreach ($options as $option) {
            $this->takeOption($command, $option['name'], $option['value']);
        }
        $this->takeArguments($command, $arguments);
    }

    /** @return array<string, bool> For each option, whether it takes a value. */
    public static function optionsOf(Command $command): array
    {
        $takesValue = [];
        foreach (array_keys($command->options + Command::COMMON_OPTIONS) as $option) {
            // It is written as `--quiet`, or as `--every SECONDS`.
            $name = explode(' ', $option)[0];
            $takesValue[$name] = $name !== $option;
        }
        return $takesValue;
    }

    public function has(string $name): bool
    {
        return isset($this->values[$name]);
    }

    public function text(string $name): ?string
    {
        return $this->values[$name] ?? null;
    }

    public function int(string $name, int $least = 0): ?int
    {
        $text = $this->text($name);
        if ($text === null) {
            return null;
        }
        // PHP's filter refuses leading zeros, which ids copied from a ZEROFILL column have.
        $text = (string) preg_replace('/^0+(?=\d)/', '', $text);
        $number = filter_var($text, FILTER_VALIDATE_INT);
        if ($number === false && preg_match('/^\d+$/', $text) === 1) {
            throw new UsageError("$name is too large");
        }
        if ($number === false || $number < $least) {
            $range = $least === PHP_INT_MIN ? '' : " from $least up";
            throw new UsageError("$name must be a whole number$range");
        }
        return $number;
    }

    /** Seconds, or a number with a unit, such as `24m` or `2 hours`. */
    public function seconds(string $name, int $least = 1): ?int
    {
        $text = $this->text($name);
        if ($text === null) {
            return null;
        }
        $match = [];
        $units = 's|secs?|seconds?|m|mins?|minutes?|h|hours?|d|days?';
        if (preg_match("/^\s*(?<number>\d{1,9})\s*(?<unit>$units)?\s*$/", strtolower($text), $match) !== 1) {
            throw new UsageError("$name must be a time such as 90, 24m or 2h");
        }
        $letter = substr($match['unit'] ?? '', 0, 1);
        $seconds = (int) $match['number'] * (self::UNITS[$letter] ?? 1);
        if ($seconds < $least) {
            throw new UsageError("$name must be at least $least s");
        }
        return $seconds;
    }

    private function takeOption(Command $command, string $name, ?string $value): void
    {
        $known = self::optionsOf($command);
        if (!isset($known[$name])) {
            $advice = "`tally {$command->name()} --help` lists them";
            throw UsageError::unknown('option', $name, array_keys($known), $advice);
        }
        $takesValue = $known[$name];
        if ($takesValue && $value === null) {
            throw new UsageError("$name needs a value");
        }
        if (!$takesValue && $value !== null) {
            throw new UsageError("$name takes no value");
        }
        $value ??= '';
        if ($this->has($name) && $this->text($name) !== $value) {
            throw new UsageError("$name is given twice, with different values");
        }
        $this->values[$name] = $value;
    }

    /** @param list<string> $arguments */
    private function takeArguments(Command $command, array $arguments): void
    {
        $usage = "the usage is: tally $command->usage";
        foreach ($command->arguments() as $name) {
            $isOptional = str_starts_with($name, '[');
            $value = array_shift($arguments);
            if ($value !== null) {
                $this->values[trim($name, '[]')] = $value;
            } elseif (!$isOptional) {
                throw new UsageError("$name is missing; $usage");
            }
        }
        if ($arguments !== []) {
            throw new UsageError("there are too many arguments, from $arguments[0] on; $usage");
        }
    }
}
