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

    /** @var array<string, true> */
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
        $settled = self::providedFor($tokens);
        $namespace = '';
        for ($at = 0; $at < $tokens->count; $at++) {
            if ($tokens->is($at, T_NAMESPACE)) {
                $namespace = $tokens->name($at + 1);
            }
            $remedy = self::remedyForCall($tokens, $at) ?? self::remedyForVariable($tokens, $at);
            $name = $tokens->name($at);
            if ($remedy === null || isset($settled[$name]) || $definitions->isReplaced($at)) {
                continue;
            }
            $settled[$name] = true;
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
            if (array_intersect_key(array_flip($suspect['meanings']), $this->declared) === []) {
                $findings[] = $suspect['finding'];
            }
        }
        return $findings;
    }

    private static function remedyForCall(Tokens $tokens, int $at): ?string
    {
        if (!$tokens->is($at, self::NAMES) || !$tokens->is($at + 1, '(')) {
            return null;
        }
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
                $names[$tokens->name($at + 2)] = true;
            } elseif ($tokens->is($at, T_VARIABLE) && $tokens->is($at + 1, '=')) {
                $names[$tokens->name($at)] = true;
            } elseif ($tokens->is($at, T_USE) && $tokens->is($at + 1, T_FUNCTION)) {
                foreach (range($at + 2, $tokens->next($at, ';')) as $word) {
                    // A name without a namespace imports nothing new, unless it is an alias or in a group.
                    $isPlain = $word === $at + 2 && !str_contains($tokens->name($word), '\\');
                    if (!$isPlain) {
                        $names[basename(strtr($tokens->name($word), '\\', '/'))] = true;
                    }
                }
            }
        }
        return $names;
    }
}
