<?php

declare(strict_types=1);

namespace Tally\Cli;

/**
 * The command line is wrong, and nothing has been done.
 */
final class UsageError extends \InvalidArgumentException
{
    /** @param list<string> $known */
    public static function unknown(string $what, string $typed, array $known): self
    {
        $distance = static fn (string $name): int
            => str_starts_with($name, strtolower($typed)) ? 0 : levenshtein(strtolower($typed), $name);
        usort($known, static fn (string $one, string $other): int => $distance($one) <=> $distance($other));
        $hint = $known === [] ? '' : "; did you mean $known[0]?";
        return new self("there is no $what $typed$hint");
    }
}
