<?php

declare(strict_types=1);

namespace Tally\WordPress;

use Tally\Report;

/**
 * Adds another plugin's counts to Tally's, a chunk of posts at a time, and each post once.
 *
 * Tally imports the same text only once. So each chunk is saved before it is imported, and an interrupted import is
 * repeated with that very text, even if the other plugin has counted more since.
 */
final class Import
{
    private const SECONDS_A_REQUEST = 10;

    private readonly string $option;

    public function __construct(private readonly OldCounts $source)
    {
        $this->option = "tally_import_$source->value";
    }

    public function isDone(): bool
    {
        return $this->progress()->flag('is_done');
    }

    public function viewsSoFar(): int
    {
        return $this->progress()->int('views');
    }

    /** Imports for up to SECONDS_A_REQUEST. */
    public function run(): void
    {
        $lock = "MD5(CONCAT(DATABASE(), ' " . Database::connection()->options . " tally import'))";
        if (Database::rows("SELECT GET_LOCK($lock, 0)") !== [['1']]) {
            throw new \RuntimeException(__('Another import is running.', 'tally'));
        }
        try {
            $stopAt = time() + self::SECONDS_A_REQUEST;
            while (!$this->isDone() && time() < $stopAt) {
                $this->importNextChunk();
            }
        } finally {
            Database::rows("SELECT RELEASE_LOCK($lock)");
        }
    }

    private function importNextChunk(): void
    {
        $progress = $this->progress();
        if (!$progress->has('text')) {
            $posts = $this->source->nextPosts(after: $progress->int('last_post'));
            if ($posts === []) {
                $this->save($progress, ['is_done' => true]);
                return;
            }
            $text = self::asCsv($this->source->ofPosts(min($posts), max($posts)));
            $progress = $this->save($progress, ['text' => $text, 'last_post' => max($posts)]);
        }
        $imported = Report::of('import_text', $progress->text('text'));
        $this->save($progress, ['text' => null, 'views' => $progress->int('views') + $imported->int('hits')]);
    }

    /** @param array<int, array<string, int>> $views */
    private static function asCsv(array $views): string
    {
        $text = "key,day,hits\n";
        foreach ($views as $post => $byDay) {
            foreach (array_filter($byDay, static fn (int $count): bool => $count > 0) as $day => $count) {
                $text .= Counts::key($post) . ",$day,$count\n";
            }
        }
        return $text;
    }

    /** It bypasses WordPress's cache, which may be older than another request's progress. */
    private function progress(): Report
    {
        $options = Database::connection()->options;
        $rows = Database::rows("SELECT option_value FROM $options WHERE option_name = '$this->option'");
        return new Report(json_decode($rows[0][0] ?? '[]', associative: true));
    }

    /** @param array<string, mixed> $changes */
    private function save(Report $earlier, array $changes): Report
    {
        $progress = new Report($changes + (is_array($earlier->data) ? $earlier->data : []));
        wp_cache_delete($this->option, 'options');
        if (!update_option($this->option, json_encode($progress->data), autoload: false)) {
            throw new \RuntimeException(__("The import's progress could not be saved.", 'tally'));
        }
        return $progress;
    }
}
