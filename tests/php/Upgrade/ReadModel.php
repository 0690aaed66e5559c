<?php

namespace Tests\Upgrade;

use Tests\Support\Database;

/**
 * What each of two hosts may read for a key, when the other's changes reach it late.
 *
 * A host's figure is all the hits that it has ever recorded, plus a foreign part: the other rows, less its own hits
 * that
 * have been erased. The foreign part may be as it was at any moment that is not too long ago. Each host's hits go to a
 * day of its own, so the rows tell whose they are, however a flusher has died.
 */
final class ReadModel
{
    /** @var array<string, array<string, int>> By host and key. */
    private array $recorded = [];
    private array $erased = [];
    /** @var array<string, list<array{foreign: array<string, int>, seenBy: int}>> By host, oldest first. */
    private array $states = [];

    /** @param array<string, string> $days The day of each host's hits. */
    public function __construct(private Database $database, private array $days)
    {
        $this->noteChange(array_fill_keys(array_keys($days), 0));
    }

    public function hit(string $host, string $key, int $by): void
    {
        $this->recorded[$host][$key] = ($this->recorded[$host][$key] ?? 0) + $by;
    }

    /** To be called before a host forgets a key. It flushes first, so all of its own hits go. */
    public function willForget(string $forgetter, string $key): void
    {
        foreach ($this->days as $host => $day) {
            $flushed = $this->sums("day = '$day'")[$key] ?? 0;
            $this->erased[$host][$key] = $host === $forgetter
                ? $this->recorded[$host][$key] ?? 0
                : ($this->erased[$host][$key] ?? 0) + $flushed;
        }
    }

    /** @param array<string, int> $seenBy For each host, the time from which it must show what the rows now say. */
    public function noteChange(array $seenBy): void
    {
        foreach ($this->days as $host => $day) {
            $foreign = $this->sums("day <> '$day'");
            foreach ($this->erased[$host] ?? [] as $key => $hits) {
                $foreign[$key] = ($foreign[$key] ?? 0) - $hits;
            }
            $earlier = $this->states[$host] ?? [];
            if ($earlier === [] || end($earlier)['foreign'] != $foreign) {
                $this->states[$host][] = ['foreign' => $foreign, 'seenBy' => $seenBy[$host]];
            }
        }
    }

    /** @return list<int> */
    public function allowed(string $host, string $key, int $now): array
    {
        $own = $this->recorded[$host][$key] ?? 0;
        return array_map(fn($state) => $own + ($state['foreign'][$key] ?? 0), $this->statesAt($host, $now));
    }

    private function statesAt(string $host, int $now): array
    {
        $states = $this->states[$host];
        $mustBeSeen = array_filter($states, fn($state) => $state['seenBy'] <= $now);
        return array_slice($states, array_key_last($mustBeSeen));
    }

    private function sums(string $condition): array
    {
        return $this->database->pairs("SELECT name, SUM(`count`) FROM tally_hits WHERE $condition GROUP BY name");
    }
}
