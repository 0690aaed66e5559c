<?php

namespace Tests\Support\Party;

use Tests\Support\Site;

/** A site, and one outside party that it depends on. */
abstract class Party
{
    public Site $site;

    /** @param string $state `sound`, `refusing`, `silent`, `dripping`, `cut` or `locked`. */
    abstract public function enter(string $state): void;

    /** What a page does, which leaves the site owing one thing. */
    abstract public function page(): \Closure;

    /** What cron does to pay that. */
    abstract public function cron(): \Closure;

    /** Runs cron again, and says how many things have arrived. */
    abstract public function arrived(): int;
}
