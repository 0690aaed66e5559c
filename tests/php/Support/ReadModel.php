<?php

namespace Tests\Support;

/**
 * What each of two hosts may read for a key, when the other's changes reach it late.
 *
 * A host's count is all the hits that it has ever recorded, flushed or not, plus a foreign part: the other rows, less
 * its own hits that have been erased. The foreign part may be as it was at any moment that is not too long ago, but
 * never older than what the host has shown already. Each host's hits go to a day of its own, so the rows tell whose
 * they are, however a flusher has died.
 */
final class ReadModel
{
    /** @var array<string, array<string, int>> By host and key. */
    private array $recorded = [];
    /** @var array<string, array<string, int>> By host and key. */
    private array $erased = [];
    /** @var array<string, array<string, list<array{hits: int, since: int}>>> By host and key, oldest first. */
    private array $foreignParts = [];

    /** @param array<string, string> $days The day of each host's hits. */
    public function __construct(private Database $database, private array $days)
    {
        $this->noteRows(0);
    }

    public function hit(string $host, string $key, int $by): void
    {
        $this->recorded[$host][$key] = $this->own($host, $key) + $by;
    }

    /** `$forget` has the host forget the key. That erases all of its own hits, and the other's flushed ones. */
    public function forget(string $forgetter, string $key, int $now, callable $forget): void
    {
        foreach ($this->days as $host => $day) {
            $flushed = $this->sums("day = '$day'")[$key] ?? 0;
            $this->erased[$host][$key] = $host === $forgetter
                ? $this->own($host, $key)
                : ($this->erased[$host][$key] ?? 0) + $flushed;
        }
        $forget();
        $this->noteRows($now);
        $this->foreignParts[$forgetter][$key] = array_slice($this->foreignParts[$forgetter][$key], -1);
    }

    /** To be called after anything that may have changed the rows. */
    public function noteRows(int $now): void
    {
        foreach ($this->days as $host => $day) {
            $sums = $this->sums("day <> '$day'");
            foreach (array_keys($sums + ($this->foreignParts[$host] ?? [])) as $key) {
                $hits = ($sums[$key] ?? 0) - ($this->erased[$host][$key] ?? 0);
                $earlier = array_column($this->foreignParts[$host][$key] ?? [], 'hits');
                if (end($earlier) !== $hits) {
                    $this->foreignParts[$host][$key][] = ['hits' => $hits, 'since' => $now];
                }
            }
        }
    }

    /**
     * @param int $seenUntil The host must show every change up to this time.
     * @return list<int> Oldest first.
     */
    public function allowed(string $host, string $key, int $seenUntil): array
    {
        $parts = $this->foreignParts[$host][$key];
        $mustBeSeen = array_filter($parts, fn($part) => $part['since'] <= $seenUntil);
        $recent = array_slice($parts, array_key_last($mustBeSeen) ?? 0);
        return array_map(fn($part) => $this->own($host, $key) + $part['hits'], $recent);
    }

    /** From now on the host may show nothing older than this count. */
    public function noteShown(string $host, string $key, int $count): void
    {
        $parts = $this->foreignParts[$host][$key];
        $shown = array_search($count - $this->own($host, $key), array_column($parts, 'hits'), strict: true);
        $this->foreignParts[$host][$key] = array_slice($parts, $shown);
    }

    private function own(string $host, string $key): int
    {
        return $this->recorded[$host][$key] ?? 0;
    }

    private function sums(string $condition): array
    {
        return $this->database->pairs("SELECT name, SUM(`count`) FROM tally_hits WHERE $condition GROUP BY name");
    }
}
