<?php

declare(strict_types=1);

namespace Tally\Cli;

use Tally\Report;

/**
 * The sites that have a settings file of their own.
 */
final class Sites
{
    /** Stands for the site that `--site` names or, without that, for php.ini's. */
    public const DEFAULT = '';

    public static function folder(): string
    {
        $folder = getenv('TALLY_CONFIG_DIR');
        return is_string($folder) && $folder !== '' ? $folder : '/etc/tally';
    }

    /** @return list<string> */
    public static function names(): array
    {
        if (!is_readable(self::folder())) {
            return [];
        }
        $files = scandir(self::folder()) ?: [];
        $names = [];
        foreach ($files as $file) {
            if (str_ends_with($file, '.ini')) {
                $names[] = basename($file, '.ini');
            }
        }
        return $names;
    }

    /**
     * The sites that `status` and `check` are to show.
     *
     * @return list<string>
     */
    public static function asked(Input $input): array
    {
        if (!$input->has('--all') || !extension_loaded('tally')) {
            return [self::DEFAULT];
        }
        if ($input->has('--site')) {
            throw new UsageError('--all and --site do not go together');
        }
        $names = self::names();
        try {
            tally_admin('require_store');
        } catch (\Tally\Exception $error) {
            // Where every site has a file of its own, php.ini's settings have no store, and are left out.
            if ($names !== [] && Application::meansNoStore($error)) {
                return $names;
            }
        }
        return [self::DEFAULT, ...$names];
    }

    /** From here on, the extension works with this site's settings. */
    public static function enter(Input $input, string $site): void
    {
        if ($site === self::DEFAULT) {
            self::choose($input->text('--site'));
        } else {
            self::choose(self::folder() . "/$site.ini");
        }
    }

    /**
     * Puts a site's name before a message about it.
     *
     * @param int|string $site An array gives back a key such as '2026' as a number.
     */
    public static function label(int|string $site, string $message): string
    {
        return $site === self::DEFAULT ? $message : "$site: $message";
    }

    /**
     * What `--json` prints: with `--all` a list of sites and their reports, and otherwise the one report.
     *
     * @param array<array-key, Report> $reports By site.
     */
    public static function reports(Input $input, array $reports): Report
    {
        $list = [];
        foreach ($reports as $site => $report) {
            $list[] = ['site' => (string) $site, 'report' => $report->data];
        }
        if ($input->has('--all')) {
            return new Report($list);
        }
        return new Report($list[0]['report'] ?? null);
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
