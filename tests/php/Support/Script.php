<?php

namespace Tests\Support;

/** Turns a `static` closure into a script for another PHP, with the variables that it captures. */
final class Script
{
    /** Parts what the script prints from its serialized result. */
    public const RESULT_FOLLOWS = "\0result\0";

    public static function of(\Closure $closure): string
    {
        $function = new \ReflectionFunction($closure);
        $helpers = file_get_contents(__DIR__ . '/child.php');
        $variables = var_export(serialize($function->getStaticVariables()), true);
        $source = self::source($function);
        $separator = var_export(self::RESULT_FOLLOWS, true);
        return <<<PHP
            $helpers
            extract(unserialize($variables));
            \$result = ($source)();
            echo $separator, serialize(\$result);
            PHP;
    }

    /** Reflection gives only lines, so the closure is read from its `static` to the end of that expression. */
    private static function source(\ReflectionFunction $function): string
    {
        $source = '';
        $depth = 0;
        foreach (self::tokensFromStart($function) as $token) {
            // A piece of a string may be a lone bracket or comma, and is no code.
            $isCode = !$token->is(T_ENCAPSED_AND_WHITESPACE);
            if ($isCode && $depth === 0 && $token->is([',', ';', ')', ']', '}'])) {
                return $source;
            }
            if ($isCode && $token->is(['(', '[', '{'])) {
                $depth++;
            } elseif ($isCode && $token->is([')', ']', '}'])) {
                $depth--;
            }
            $source .= $token->text;
        }
        throw new \LogicException('the closure must be static, and the first such on its line');
    }

    /** @return list<\PhpToken> The rest of the file from the first `static` on the closure's line, or none. */
    private static function tokensFromStart(\ReflectionFunction $function): array
    {
        static $tokensByFile = [];
        $file = $function->getFileName();
        $tokensByFile[$file] ??= \PhpToken::tokenize(file_get_contents($file));
        foreach ($tokensByFile[$file] as $at => $token) {
            if ($token->is(T_STATIC) && $token->line === $function->getStartLine()) {
                return array_slice($tokensByFile[$file], $at);
            }
        }
        return [];
    }
}
