<?php

declare(strict_types=1);

namespace Tally\Cli;

/**
 * The sites that have a settings file of their own.
 */
final class Sites
{
    public static function folder(): string
    {
        $folder = getenv('TALLY_CONFIG_DIR');
        return is_string($folder) && $folder !== '' ? $folder : '/etc/tally';
    }

    /** @return list<string> */
    public static function names(): array
    {
        $files = is_readable(self::folder()) ? scandir(self::folder()) : [];
        $files = array_filter($files ?: [], static fn (string $file): bool => str_ends_with($file, '.ini'));
        return array_values(array_map(static fn (string $file): string => basename($file, '.ini'), $files));
    }

    /** Takes a site's name or the path of its file. Null goes back to php.ini. */
    public static function choose(?string $site): void
    {
        if ($site === null || str_contains($site, '/')) {
            tally_admin('use_config', [$site]);
            return;
        }
        $file = self::folder() . '/' . basename($site, '.ini') . '.ini';
        if (!file_exists($file)) {
            throw UsageError::unknown('site file in ' . self::folder() . ' for', $site, self::names());
        }
        tally_admin('use_config', [$file]);
    }
}
