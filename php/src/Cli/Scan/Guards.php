<?php

declare(strict_types=1);

namespace Tally\Cli\Scan;

/**
 * Finds the tests, such as `function_exists`, that keep a file's definitions from being made where Tally is loaded.
 */
final class Guards
{
    public function __construct(private readonly Tokens $tokens)
    {
    }

    /** The function that guards the definition of $name at $at, if any does. */
    public function of(int $at, string $name): ?string
    {
        for ($call = 0; $call < $at; $call++) {
            if (!$this->findsTally($call)) {
                continue;
            }
            // A test for this very name is trusted wherever it is, since it may be followed by `return`.
            if ($this->tokens->firstArgument($call) === $name || $this->encloses($call, $at)) {
                return $this->tokens->name($call);
            }
        }
        return null;
    }

    /** Whether this is a call that is true where Tally is loaded. */
    private function findsTally(int $call): bool
    {
        $asked = $this->tokens->firstArgument($call);
        return match ($this->tokens->name($call)) {
            'function_exists', 'is_callable' => Names::isFunction($asked),
            'class_exists' => $asked === 'sitestatcounter',
            'extension_loaded' => $asked === 'tally',
            default => false,
        };
    }

    /** Whether $at is in the branch of an `if (call)` or `if (!call)` that is taken only without Tally. */
    private function encloses(int $call, int $at): bool
    {
        $tokens = $this->tokens;
        $isNegated = $tokens->is($call - 1, '!');
        $conditionStart = $isNegated ? $call - 2 : $call - 1;
        $keyword = $conditionStart - 1;
        $callEnd = $tokens->end($call + 1);
        $conditionEnd = $callEnd + 1;
        if (!$tokens->is($keyword, [T_IF, T_ELSEIF]) || !$tokens->is($conditionEnd, ')')) {
            return false;
        }
        $branch = $conditionEnd + 1;
        if ($isNegated) {
            return $at < $this->endOfBranch($branch);
        }
        $end = $this->endOfBranch($branch);
        // A branch that opens with a colon ends at its `else`, and any other just before it.
        $else = $tokens->is($end, T_ELSE) ? $end : $end + 1;
        return $tokens->is($else, T_ELSE) && $else < $at && $at < $this->endOfBranch($else + 1);
    }

    /** Where the branch ends that opens with the brace or the colon at $at. */
    private function endOfBranch(int $at): int
    {
        $tokens = $this->tokens;
        if ($tokens->is($at, '{')) {
            return $tokens->end($at);
        }
        if (!$tokens->is($at, ':')) {
            return $tokens->next($at, ';');
        }
        while ($at < $tokens->count && !$tokens->is($at, [T_ELSE, T_ELSEIF, T_ENDIF])) {
            // An `else` inside braces belongs to another `if`.
            $at = $tokens->is($at, '{') ? $tokens->end($at) : $at + 1;
        }
        return $at;
    }
}
