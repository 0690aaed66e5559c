<?php

declare(strict_types=1);

namespace Tally\Cli;

/**
 * The command line is wrong, and nothing has been done.
 */
final class UsageError extends \InvalidArgumentException
{
    /**
     * @param list<string> $known
     * @param string $advice What to say if none of the known names is near the typed one.
     */
    public static function unknown(string $what, string $typed, array $known, string $advice = ''): self
    {
        $meant = Spelling::nearest($typed, $known);
        $hint = $meant === null ? $advice : "did you mean $meant?";
        $shown = $typed === '' ? "''" : $typed;
        return new self("there is no $what $shown" . ($hint === '' ? '' : "; $hint"));
    }
}
