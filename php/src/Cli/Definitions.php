<?php

declare(strict_types=1);

namespace Tally\Cli;

use PhpToken;

/**
 * Finds Tally's names in PHP source, and says what the extension would do with each.
 *
 * It mirrors the extension's takeover in plain PHP, since it has to work before the extension is installed.
 */
final class Definitions
{
    /** With their numbers of parameters. */
    private const FUNCTIONS = [
        'initcevent' => 4,
        'resetcevent' => 2,
        'shiftcevent' => 2,
        'ceventlimitreached' => 2,
        'lazyrecordhit' => 0,
        'savehitstodb' => 0,
        'adminmessagenotify' => 0,
    ];
    private const OWN = '/^tally_(hits?|top|recent_hits|forget|allow|limit(_reset)?|bucket|notify'
        . '|member(_hit)?|members_online|session_(flush|gc)|expiry_(hit|run)|flush|tick|status|freeze_time|admin)$/';
    private const REMEDY = 'rename it, or set tally.legacy_names=0';

    /** @param list<PhpToken> $tokens */
    private function __construct(private readonly array $tokens)
    {
    }

    /** @return list<array{outcome: string, name: string, place: string, note: string}> */
    public static function in(string $source, string $file): array
    {
        // Old sites use the short open tag, whatever this PHP's setting is.
        $tokens = PhpToken::tokenize((string) preg_replace('/<\?(?!php|=|xml)/i', '<?php ', $source));
        $tokens = array_values(array_filter($tokens, static fn (PhpToken $token): bool => !$token->isIgnorable()));
        $found = [];
        foreach ((new self($tokens))->walk(0, count($tokens), true) as [$token, $outcome, $note]) {
            $place = "$file:$token->line";
            $found[] = ['outcome' => $outcome, 'name' => $token->text, 'place' => $place, 'note' => $note];
        }
        return $found;
    }

    /** @return list<array{PhpToken, string, string}> */
    private function walk(int $from, int $to, bool $isTopLevel): array
    {
        $found = [];
        for ($at = $from; $at < $to; $at++) {
            if ($this->is($at, T_NAMESPACE) && !$this->is($at + 1, '{')) {
                $at = $this->is($at + 2, '{') ? $this->end($at + 2) : $to;
            } elseif ($this->is($at, T_USE)) {
                $at += $this->is($at + 1, T_FUNCTION) ? 1 : 0;
            } elseif ($this->is($at, T_FUNCTION)) {
                $found = [...$found, ...$this->judgeFunction($at + ($this->is($at + 1, '&') ? 2 : 1), $isTopLevel)];
            } elseif ($this->is($at, [T_CLASS, T_INTERFACE, T_TRAIT, T_ENUM]) && !$this->is($at - 1, T_DOUBLE_COLON)) {
                $found = [...$found, ...$this->judgeClass($at, $isTopLevel)];
                $at = $this->end($this->next($at, '{'));
            } elseif ($this->is($at, '{')) {
                $end = $this->end($at);
                $found = [...$found, ...$this->walk($at + 1, $end, $isTopLevel && $this->is($at - 1, T_NAMESPACE))];
                $at = $end;
            }
        }
        return $found;
    }

    /** @return list<array{PhpToken, string, string}> */
    private function judgeFunction(int $at, bool $isTopLevel): array
    {
        $name = strtolower($this->tokens[$at]->text ?? '');
        $expected = self::FUNCTIONS[$name] ?? null;
        if ($expected === null && preg_match(self::OWN, $name) !== 1) {
            return [];
        }
        [$outcome, $note] = match (true) {
            !$isTopLevel => $this->conditional($name, 'function_exists'),
            $expected === null => ['collides', 'Tally has a function of this name; rename it'],
            $this->parameters($at) !== $expected => ['collides', "Tally's has $expected parameters; " . self::REMEDY],
            $name === 'adminmessagenotify' => ['taken over', 'only where php.ini sets tally.admin_email'],
            default => ['taken over', ''],
        };
        return [[$this->tokens[$at], $outcome, $note]];
    }

    /** @return list<array{PhpToken, string, string}> */
    private function judgeClass(int $at, bool $isTopLevel): array
    {
        $name = strtolower($this->tokens[$at + 1]->text ?? '');
        if ($name !== 'server' && $name !== 'sitestatcounter') {
            return [];
        }
        [$outcome, $note] = match (true) {
            $name === 'server' => ['kept', "the application's class wins"],
            !$isTopLevel => $this->conditional($name, 'class_exists'),
            $this->is($at, T_CLASS) && $this->is($at + 2, '{') && !$this->hasOtherMember($at + 2) => ['taken over', ''],
            default => ['collides', 'it has other public members, or a parent; ' . self::REMEDY],
        };
        return [[$this->tokens[$at + 1], $outcome, $note]];
    }

    /** @return array{string, string} */
    private function conditional(string $name, string $guard): array
    {
        foreach ($this->tokens as $at => $token) {
            $asked = strtolower(trim($this->tokens[$at + 2]->text ?? '', '\'"\\'));
            if (strtolower(ltrim($token->text, '\\')) === $guard && $asked === $name) {
                return ['skipped', "$guard() will find Tally's"];
            }
        }
        return ['collides', "it is declared inside a block; guard it with $guard(), or move it out"];
    }

    private function hasOtherMember(int $open): bool
    {
        for ($at = $open + 1, $close = $this->end($open); $at < $close; $at = $end + 1) {
            $head = $this->next($at, [';', '{']);
            $end = $this->is($head, '{') ? $this->end($head) : $head;
            $function = $this->next($at, T_FUNCTION);
            $name = $function < $head ? strtolower($this->tokens[$function + 1]->text ?? '') : '';
            $isOurs = in_array($name, ['lazyrecordhit', 'savehitstodb'], true)
                && $this->parameters($function + 1) === 0;
            if (!$isOurs && $this->next($at, [T_PRIVATE, T_PROTECTED]) > min($head, $function)) {
                return true;
            }
        }
        return false;
    }

    private function parameters(int $name): int
    {
        $list = array_slice($this->tokens, $name, $this->next($name, ['{', ';']) - $name);
        return count(array_filter($list, static fn (PhpToken $token): bool => $token->is(T_VARIABLE)));
    }

    /** @param int|string|list<int|string> $kind */
    private function is(int $at, int|string|array $kind): bool
    {
        $token = $this->tokens[$at] ?? null;
        return $token !== null && !$token->is([T_ENCAPSED_AND_WHITESPACE, T_INLINE_HTML]) && $token->is($kind);
    }

    /** @param int|string|list<int|string> $kind */
    private function next(int $at, int|string|array $kind): int
    {
        while ($at < count($this->tokens) && !$this->is($at, $kind)) {
            $at++;
        }
        return $at;
    }

    /** Where the brace at $at closes. */
    private function end(int $at): int
    {
        for ($depth = 0; $at < count($this->tokens); $at++) {
            $depth += (int) $this->is($at, ['{', '${']) - (int) $this->is($at, '}');
            if ($depth === 0) {
                break;
            }
        }
        return $at;
    }
}
