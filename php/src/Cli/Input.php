<?php

declare(strict_types=1);

namespace Tally\Cli;

/**
 * A command's arguments and options, checked against its description.
 */
final class Input
{
    private const UNITS = ['s' => 1, 'm' => 60, 'h' => 3600, 'd' => 86400];

    /** @var array<string, string> By `--option` or `ARGUMENT`. */
    private array $values = [];

    /** @param list<string> $words The command line, less the command's name. */
    public function __construct(Command $command, array $words)
    {
        $takesValue = [];
        foreach (array_keys($command->options + Command::COMMON_OPTIONS) as $option) {
            $takesValue[explode(' ', $option)[0]] = str_contains($option, ' ');
        }
        $arguments = [];
        while (($word = array_shift($words)) !== null) {
            if ($word === '--') {
                $arguments = [...$arguments, ...$words];
                break;
            }
            if (preg_match('/^--?[a-z]/i', $word) !== 1) {
                $arguments[] = $word;
                continue;
            }
            $parts = explode('=', $word, 2);
            $name = $parts[0];
            $value = match ($takesValue[$name] ?? throw UsageError::unknown('option', $name, array_keys($takesValue))) {
                true => $parts[1] ?? array_shift($words) ?? throw new UsageError("$name needs a value"),
                false => count($parts) === 1 ? '' : throw new UsageError("$name takes no value"),
            };
            $this->values[$name] = $value;
        }
        foreach ($command->arguments() as $name) {
            $value = array_shift($arguments);
            if ($value !== null) {
                $this->values[trim($name, '[]')] = $value;
            } elseif (!str_starts_with($name, '[')) {
                throw new UsageError("$name is missing; the usage is: tally $command->usage");
            }
        }
        if ($arguments !== []) {
            throw new UsageError("there are too many arguments; the usage is: tally $command->usage");
        }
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
        $number = filter_var($this->text($name), FILTER_VALIDATE_INT, ['options' => ['min_range' => $least]]);
        if ($number === false && $this->has($name)) {
            throw new UsageError("$name must be a whole number" . ($least === PHP_INT_MIN ? '' : " from $least up"));
        }
        return $number === false ? null : $number;
    }

    /** Seconds, or a number with a unit, such as `24m` or `2 hours`. */
    public function seconds(string $name, int $least = 1): ?int
    {
        if (!$this->has($name)) {
            return null;
        }
        $match = [];
        $units = 's|secs?|seconds?|m|mins?|minutes?|h|hours?|d|days?';
        $isRead = preg_match("/^\s*(\d{1,9})\s*($units)?\s*$/", strtolower($this->values[$name]), $match) === 1;
        $seconds = $isRead ? (int) $match[1] * (self::UNITS[substr($match[2] ?? '', 0, 1)] ?? 1) : -1;
        return $seconds >= $least ? $seconds : throw new UsageError("$name must be a time such as 90, 24m or 2h");
    }
}
