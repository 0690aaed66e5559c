<?php

namespace Tests\Support;

/** Turns a `static` closure into a script for another PHP, with the variables that it captures. */
final class Script
{
    public static function of(\Closure $closure): string
    {
        $about = new \ReflectionFunction($closure);
        $variables = var_export(serialize($about->getStaticVariables()), true);
        $helpers = file_get_contents(__DIR__ . '/child.php');
        return (
            "$helpers\nextract(unserialize($variables));\n\$result = ("
            . self::source($about)
            . ")();\n"
            . 'echo "\0result\0", serialize($result);'
        );
    }

    private static function source(\ReflectionFunction $about): string
    {
        static $files = [];
        [$source, $depth] = ['', 0];
        foreach (
            $files[$about->getFileName()] ??= \PhpToken::tokenize(
                file_get_contents($about->getFileName())
            ) as $token
        ) {
            if ($source === '' && !( $token->is(T_STATIC) && $token->line === $about->getStartLine() )) {
                continue;
            }
            if (!$token->is(T_ENCAPSED_AND_WHITESPACE)) {
                $depth += (int) $token->is(['(', '[', '{']) - (int) $token->is([')', ']', '}']);
                if ($depth < 0 || $depth === 0 && $token->is([',', ';'])) {
                    return $source;
                }
            }
            $source .= $token->text;
        }
        throw new \LogicException('the closure must be static, and the first such on its line');
    }
}
