<?php

declare(strict_types=1);

namespace Tally\Cli;

/**
 * Guesses which name was meant by a mistyped one. A wrong guess misleads, so it makes none unless one is near.
 */
final class Spelling
{
    private const LETTERS_PER_SLIP = 3;
    private const MAX_SLIPS = 2;

    /** @param list<string> $known */
    public static function nearest(string $typed, array $known): ?string
    {
        $word = self::essence($typed);
        if ($word === '') {
            return null;
        }
        $nearest = null;
        $fewestSlips = self::MAX_SLIPS + 1;
        $completions = [];
        foreach (array_unique($known) as $name) {
            $candidate = self::essence($name);
            $slips = self::slips($word, $candidate);
            $forgiven = intdiv(max(strlen($word), strlen($candidate)), self::LETTERS_PER_SLIP);
            if ($slips <= $forgiven && $slips < $fewestSlips) {
                $nearest = $name;
                $fewestSlips = $slips;
            }
            if (str_starts_with($candidate, $word)) {
                $completions[] = $name;
            }
        }
        // A word that begins exactly one name was cut short, which is likelier than a slip.
        return count($completions) === 1 ? $completions[0] : $nearest;
    }

    /** The last word, without its dashes. What all the candidates share must not make them look near. */
    private static function essence(string $name): string
    {
        return strtolower((string) preg_replace('/^(\S+ )?-*/', '', $name));
    }

    /** How many letters are wrong, missing or extra. Two neighbours that changed places are one slip. */
    private static function slips(string $typed, string $name): int
    {
        $slips = levenshtein($typed, $name);
        // levenshtein() counts a swap as two, so beyond this no swap can bring the name near enough.
        if ($slips > 2 * self::MAX_SLIPS) {
            return $slips;
        }
        for ($at = 0; $at + 1 < strlen($typed); $at++) {
            $swapped = substr_replace($typed, $typed[$at + 1] . $typed[$at], $at, 2);
            $slips = min($slips, 1 + levenshtein($swapped, $name));
        }
        return $slips;
    }
}
