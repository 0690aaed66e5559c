<?php

namespace Tests\Support\Party;

/** A party that takes hits. */
abstract class DatabaseParty extends Party
{
    /** Has the tables made. */
    protected function begin(): void
    {
        $this->site->run(static fn() => tally_hit('earlier') && tally_flush());
    }

    public function page(): \Closure
    {
        return static fn() => [tally_hit('k'), tally_hits('k'), tally_top(5), tally_limit('k', 9, 9, cluster: true)];
    }

    public function cron(): \Closure
    {
        return static fn() => attempt(tally_flush(...));
    }

    public function arrived(): int
    {
        $this->site->flush();
        return $this->site->database->hitsByKey()['k'] ?? 0;
    }
}
