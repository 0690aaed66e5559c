<?php

declare(strict_types=1);

namespace Tally\Fallback;

/**
 * Keeps a log from repeating on every request that Tally cannot be used. With no store, only a file can remember.
 *
 * @internal
 */
final class Notice
{
    private const FILE = 'tally-was-unusable';
    private const SECONDS_BETWEEN = 86_400;

    /** True for one caller in a day. Never, if the folder is not writable. */
    public static function isDue(string $folder): bool
    {
        $file = "$folder/" . self::FILE;
        clearstatcache();
        $toldAt = (int) @filemtime($file);
        if (time() - $toldAt < self::SECONDS_BETWEEN) {
            return false;
        }
        if ($toldAt !== 0 && !@unlink($file)) {
            return false;
        }
        // Of requests that race, only one creates it.
        return @fopen($file, 'x') !== false;
    }
}
