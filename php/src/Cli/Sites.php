<?php

declare(strict_types=1);

namespace Tally\Cli;

use Tally\Report;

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

    /**
     * The sites that `status` and `check` are to show; '' is the one that the settings or `--site` name.
     *
     * @return list<string>
     */
    public static function asked(Input $input): array
    {
        if (!$input->has('--all') || !extension_loaded('tally')) {
            return [''];
        }
        if ($input->has('--site')) {
            throw new UsageError('--all and --site do not go together');
        }
        $names = self::names();
        try {
            tally_admin('require_store');
        } catch (\Tally\Exception $error) {
            // Where every site has a file of its own, php.ini's is no site at all.
            if ($names !== [] && Application::exitCode($error) === Command::NO_STORE) {
                return $names;
            }
        }
        return ['', ...$names];
    }

    public static function enter(Input $input, string $site): void
    {
        self::choose($site === '' ? $input->text('--site') : self::folder() . "/$site.ini");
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
        return new Report($input->has('--all') ? $list : $list[0]['report'] ?? null);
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
