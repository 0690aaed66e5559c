<?php

declare(strict_types=1);

namespace Tally\Cli\Scan;

/**
 * What becomes of a piece of the site once it runs on PHP 8 with Tally.
 */
enum Outcome: string
{
    case TakenOver = 'taken over';
    case Skipped = 'skipped';
    case Kept = 'kept';
    case Collides = 'collides';
    case Removed = 'removed';
    case OldRecipe = 'old recipe';
    case Unread = 'unread';

    /** Whether PHP would stop with an error there, or might, since the file could not be read. */
    public function isObstacle(): bool
    {
        return $this === self::Collides || $this === self::Removed || $this === self::Unread;
    }

    /** Whether the site's definition is never used, so that nothing in it runs. */
    public function isReplaced(): bool
    {
        return $this === self::TakenOver || $this === self::Skipped;
    }
}
