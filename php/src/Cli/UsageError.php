<?php

declare(strict_types=1);

namespace Tally\Cli;

use Tally\Report;

/**
 * The command line is wrong, and nothing has been done.
 */
final class UsageError extends \InvalidArgumentException
{
    /**
     * @param list<string> $known
     * @param string $advice What to say if no known name is near the typed one, or the extension is not loaded.
     */
    public static function unknown(string $what, string $typed, array $known, string $advice = ''): self
    {
        $shown = $typed === '' ? "''" : $typed;
        $message = "there is no $what $shown";
        $meant = extension_loaded('tally') ? Report::of('nearest_name', $typed, implode("\n", $known))->text() : '';
        if ($meant !== '') {
            $message .= "; did you mean $meant?";
        } elseif ($advice !== '') {
            $message .= "; $advice";
        }
        return new self($message);
    }
}
