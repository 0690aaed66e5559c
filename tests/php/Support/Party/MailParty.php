<?php

namespace Tests\Support\Party;

/** A party that takes mail. */
abstract class MailParty extends Party
{
    public function page(): \Closure
    {
        return static fn() => tally_notify('k', 1, 60, 'ann@example.org', 'Hello');
    }

    public function cron(): \Closure
    {
        return static fn() => tally_flush();
    }

    public function arrived(): int
    {
        $this->site->run(static fn() => tally_freeze_time(time() + 7200) ?? tally_flush());
        return count($this->mails());
    }

    abstract protected function mails(): array;
}
