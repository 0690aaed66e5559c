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
        $shown = $typed === '' ? "''" : $typed;
        $message = "there is no $what $shown";
        $meant = Spelling::nearest($typed, $known);
        if ($meant !== null) {
            $message .= "; did you mean $meant?";
        } elseif ($advice !== '') {
            $message .= "; $advice";
        }
        return new self($message);
    }
}
