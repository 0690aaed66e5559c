<?php

declare(strict_types=1);

namespace Tally\Cli\Scan;

/**
 * Says why Tally's SiteStatCounter could not replace a site's own.
 */
final class CounterClass
{
    private const METHODS = ['lazyrecordhit', 'savehitstodb'];

    /** @param int $keyword Where `class` is. */
    public function __construct(private readonly Tokens $tokens, private readonly int $keyword)
    {
    }

    /** @return list<string> What to change. With none, the class is taken over. */
    public function changes(): array
    {
        $tokens = $this->tokens;
        if (!$tokens->is($this->keyword, T_CLASS)) {
            return ['make it a class'];
        }
        $open = $tokens->next($this->keyword, '{');
        $changes = [];
        // Anything between the name and the brace is `extends` or `implements`.
        $afterName = $this->keyword + 2;
        if ($afterName < $open) {
            $changes[] = "remove `{$this->quote($afterName, $open)}`";
        }
        $close = $tokens->end($open);
        $at = $open + 1;
        while ($at < $close) {
            if ($tokens->is($at, T_ATTRIBUTE)) {
                $at = $tokens->end($at) + 1;
                continue;
            }
            $headEnd = $tokens->next($at, [';', '{']);
            $change = $this->changeOfMember($at, $headEnd);
            if ($change !== null) {
                $changes[] = $change;
            }
            $memberEnd = $tokens->is($headEnd, '{') ? $tokens->end($headEnd) : $headEnd;
            $at = $memberEnd + 1;
        }
        return $changes;
    }

    /** A member's head runs from its first modifier to its semicolon or its body. Null if it may stay. */
    private function changeOfMember(int $start, int $headEnd): ?string
    {
        $tokens = $this->tokens;
        if ($tokens->is($start, T_USE)) {
            return "remove `{$this->quote($start, $headEnd)}`";
        }
        // The modifiers end here.
        $kind = $tokens->next($start, [T_FUNCTION, T_CONST, T_VARIABLE]);
        $declaresNothing = $kind > $headEnd;
        $isHidden = $tokens->next($start, [T_PRIVATE, T_PROTECTED]) < $kind;
        if ($declaresNothing || $isHidden) {
            return null;
        }
        if (!$tokens->is($kind, T_FUNCTION)) {
            $what = $tokens->is($kind, T_CONST) ? 'constant' : 'property';
            $names = implode(" and the $what ", $this->declared($kind, $headEnd));
            return "make the $what $names private";
        }
        $name = $tokens->functionName($kind);
        if (!in_array($tokens->name($name), self::METHODS, true)) {
            return "move the method {$tokens->text($name)}() to another class";
        }
        if ($tokens->parameters($name) > 0) {
            return "remove the parameters of {$tokens->text($name)}()";
        }
        return null;
    }

    /** @return list<string> The names in a declaration such as `const A = 1, B = 2` or `var $a, $b`. */
    private function declared(int $from, int $to): array
    {
        $names = [];
        for ($at = $from; $at < $to; $at++) {
            if ($this->tokens->is($at, T_VARIABLE) || $this->tokens->is($at + 1, '=')) {
                $names[] = $this->tokens->text($at);
            }
        }
        return $names;
    }

    /** The source from one token up to another, on one line. */
    private function quote(int $from, int $to): string
    {
        $words = array_map($this->tokens->text(...), range($from, $to - 1));
        return str_replace(' ,', ',', implode(' ', $words));
    }
}
