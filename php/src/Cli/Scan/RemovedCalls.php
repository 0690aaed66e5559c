<?php

declare(strict_types=1);

namespace Tally\Cli\Scan;

/**
 * Finds where a site uses a function or variable that PHP 8 lacks. Each is reported once for a file.
 *
 * Another file may declare the function, so the findings are known only when every file has been read.
 */
final class RemovedCalls
{
    /** @var list<int> */
    private const NAMES = [T_STRING, T_NAME_FULLY_QUALIFIED];
    /** @var list<int> What stands before the name of a method, a class, or a function that is being declared. */
    private const NO_CALL = [T_OBJECT_OPERATOR, T_NULLSAFE_OBJECT_OPERATOR, T_DOUBLE_COLON, T_NEW, T_FUNCTION];

    /** @var list<array{finding: Finding, meanings: list<string>}> With the functions that the call might mean. */
    private array $suspects = [];

    /** @var array<string, true> The functions that the site's files declare, with their namespaces. */
    private array $declared = [];

    /** @return list<string> The removed functions that are called from one token to another. */
    public static function between(Tokens $tokens, int $from, int $to): array
    {
        $names = [];
        for ($at = $from; $at < $to; $at++) {
            if (self::remedyForCall($tokens, $at) !== null) {
                $names[] = $tokens->name($at);
            }
        }
        return array_values(array_unique($names));
    }

    public function read(Tokens $tokens, Definitions $definitions): void
    {
        $this->declared += array_fill_keys($definitions->functions(), true);
        // The names that need no finding in this file, or have one already.
        $skipped = self::providedFor($tokens);
        $namespace = '';
        for ($at = 0; $at < $tokens->count; $at++) {
            if ($tokens->is($at, T_NAMESPACE)) {
                $namespace = $tokens->name($at + 1);
            }
            $remedy = self::remedyForCall($tokens, $at) ?? self::remedyForVariable($tokens, $at);
            $name = $tokens->name($at);
            if ($remedy === null || isset($skipped[$name]) || $definitions->isReplaced($at)) {
                continue;
            }
            $skipped[$name] = true;
            $note = "PHP 8 does not have it; $remedy";
            $this->suspects[] = [
                'finding' => new Finding(Outcome::Removed, $tokens->text($at), $tokens->place($at), $note),
                'meanings' => [$name, "$namespace\\$name"],
            ];
        }
    }

    /** @return list<Finding> */
    public function findings(): array
    {
        $findings = [];
        foreach ($this->suspects as $suspect) {
            if (!$this->declaresAny($suspect['meanings'])) {
                $findings[] = $suspect['finding'];
            }
        }
        return $findings;
    }

    /** @param list<string> $functions */
    private function declaresAny(array $functions): bool
    {
        foreach ($functions as $function) {
            if (isset($this->declared[$function])) {
                return true;
            }
        }
        return false;
    }

    private static function remedyForCall(Tokens $tokens, int $at): ?string
    {
        if (!$tokens->is($at, self::NAMES) || !$tokens->is($at + 1, '(')) {
            return null;
        }
        // A function that returns a reference is declared as `function &name(`.
        $before = $tokens->is($at - 1, '&') ? $at - 2 : $at - 1;
        return $tokens->is($before, self::NO_CALL) ? null : Removed::remedyForFunction($tokens->name($at));
    }

    private static function remedyForVariable(Tokens $tokens, int $at): ?string
    {
        return $tokens->is($at, T_VARIABLE) ? Removed::remedyForVariable($tokens->text($at)) : null;
    }

    /** @return array<string, true> The names that a file tests for, imports or assigns, and so does not count on. */
    private static function providedFor(Tokens $tokens): array
    {
        $names = [];
        for ($at = 0; $at < $tokens->count; $at++) {
            if ($tokens->name($at) === 'function_exists') {
                $names[$tokens->firstArgument($at)] = true;
            } elseif ($tokens->is($at, T_VARIABLE) && $tokens->is($at + 1, '=')) {
                $names[$tokens->name($at)] = true;
            } elseif ($tokens->is($at, T_USE) && $tokens->is($at + 1, T_FUNCTION)) {
                $names += self::importedBy($tokens, $at);
            }
        }
        return $names;
    }

    /** @return array<string, true> The names that the `use function` at $use brings in, without their namespaces. */
    private static function importedBy(Tokens $tokens, int $use): array
    {
        $names = [];
        $first = $use + 2;
        foreach (range($first, $tokens->next($use, ';')) as $at) {
            $name = $tokens->name($at);
            // A name without a namespace imports nothing new, unless it is an alias or in a group.
            if ($at === $first && !str_contains($name, '\\')) {
                continue;
            }
            $lastPart = basename(strtr($name, '\\', '/'));
            $names[$lastPart] = true;
        }
        return $names;
    }
}
