<?php

declare(strict_types=1);

namespace Tally\Cli\Scan;

use PhpToken;

/**
 * A PHP file's tokens, without spaces and comments. It is not parsed, since PHP 8 could not parse much old code.
 *
 * A position beyond either end is no token, and a search that finds nothing ends at `count`.
 */
final class Tokens
{
    /** All that each closing bracket can close. */
    private const OPENERS = [')' => ['('], ']' => ['#[', '['], '}' => ['{', '${']];

    public readonly int $count;

    /** @var list<PhpToken> */
    private array $tokens = [];

    public function __construct(string $source, private readonly string $file)
    {
        // Old sites use the short open tag, whatever this PHP's setting is.
        $source = (string) preg_replace('/<\?(?!php|=|xml)/i', '<?php ', $source);
        // Old code makes the tokenizer warn, as about an octal escape that is out of range.
        foreach (@PhpToken::tokenize($source) as $token) {
            if (!$token->isIgnorable()) {
                $this->tokens[] = $token;
            }
        }
        $this->count = count($this->tokens);
    }

    public function text(int $at): string
    {
        return $this->tokens[$at]->text ?? '';
    }

    /** A name as PHP compares it, whether it is bare or quoted: in lower case, and with no leading backslash. */
    public function name(int $at): string
    {
        return strtolower(trim($this->text($at), '\'"\\'));
    }

    /** The name that is the first argument of the call at $call, as in `function_exists('name')`. */
    public function firstArgument(int $call): string
    {
        return $this->name($call + 2);
    }

    /** @param int $linesIn How many lines into the token. */
    public function place(int $at, int $linesIn = 0): string
    {
        $line = ($this->tokens[$at]->line ?? 0) + $linesIn;
        return "$this->file:$line";
    }

    /** @param int|string|list<int|string> $kind */
    public function is(int $at, int|string|array $kind): bool
    {
        $token = $this->tokens[$at] ?? null;
        // A piece of a string or of HTML may be a lone brace, and is no code.
        return $token !== null && !$token->is([T_ENCAPSED_AND_WHITESPACE, T_INLINE_HTML]) && $token->is($kind);
    }

    /** Whether this is a quoted string, or a piece of one between its variables. */
    public function isString(int $at): bool
    {
        $token = $this->tokens[$at] ?? null;
        return $token !== null && $token->is([T_CONSTANT_ENCAPSED_STRING, T_ENCAPSED_AND_WHITESPACE]);
    }

    /**
     * Where the first token of this kind is, from $at on.
     *
     * @param int|string|list<int|string> $kind
     */
    public function next(int $at, int|string|array $kind): int
    {
        while ($at < $this->count && !$this->is($at, $kind)) {
            $at++;
        }
        return $at;
    }

    /** Where the brace, parenthesis or attribute that opens at $at closes. */
    public function end(int $at): int
    {
        $closer = match ($this->text($at)) {
            '(' => ')',
            '#[' => ']',
            default => '}',
        };
        $openers = self::OPENERS[$closer];
        $depth = 0;
        for (; $at < $this->count; $at++) {
            if ($this->is($at, $openers)) {
                $depth++;
            } elseif ($this->is($at, $closer)) {
                $depth--;
            }
            if ($depth === 0) {
                break;
            }
        }
        return $at;
    }

    /** Where the body of the function or class that is declared at $at closes. */
    public function endOfBody(int $at): int
    {
        return $this->end($this->next($at, '{'));
    }

    /** Whether a class, interface, trait or enum is declared here, unlike in `A::class` or `f(class: 1)`. */
    public function declaresClass(int $at): bool
    {
        return $this->is($at, [T_CLASS, T_INTERFACE, T_TRAIT, T_ENUM])
            && !$this->is($at - 1, T_DOUBLE_COLON)
            && !$this->is($at + 1, ':');
    }

    /** Where the name is, of the function whose keyword is at $at. */
    public function functionName(int $at): int
    {
        return $this->is($at + 1, '&') ? $at + 2 : $at + 1;
    }

    /** How many parameters the function has whose name is at $at. */
    public function parameters(int $at): int
    {
        $parameters = 0;
        $end = $this->end($at + 1);
        for (; $at < $end; $at++) {
            if ($this->is($at, T_VARIABLE)) {
                $parameters++;
            }
        }
        return $parameters;
    }
}
