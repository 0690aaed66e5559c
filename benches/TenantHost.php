<?php

declare(strict_types=1);

namespace Tests\Bench;

use Tests\Support\Site;
use Tests\Support\WebServer;

/** A new host of a large site, under php-fpm with the usual flush interval, and a visitor to its tenants' pages. */
final class TenantHost
{
    /** The pages are those of this many tenants, if the site has them. */
    private const MAX_TENANTS = 1000;
    /** The visitor leaves the cores some rest, so that a page's time is not a wait for one. */
    private const PAUSE_MICROSECONDS = 2000;

    private const SETTINGS = [
        'zend_extension' => 'opcache',
        'opcache.file_update_protection' => 0,
        'auto_flush' => 60
    ];

    private const PAGE = <<<'PHP'
        <?php
        if (isset($_GET['hit'])) {
            tally_hit($_GET['hit']);
        }
        $list = tally_top(10, $_GET['from'] ?? null, null, $_GET['prefix'] ?? '');
        echo count($list) === 10 && !tally_degraded() ? 'whole' : 'degraded';
        PHP;

    public readonly Site $site;
    public readonly WebServer $web;
    /** @var list<float> The seconds that each tenant's page has taken. */
    public array $times = [];
    public int $degradedPages = 0;

    public function __construct(private LargeSite $large)
    {
        $this->site = $large->newHost(self::SETTINGS);
        $this->web = WebServer::fpm($this->site, ['list.php' => self::PAGE]);
    }

    public function tenants(): int
    {
        return min(self::MAX_TENANTS, count($this->large->tenants));
    }

    /** Visits the next tenant's page, which counts a hit. Half of the tenants list all time, and half 30 days. */
    public function visit(): void
    {
        $tenant = count($this->times) % $this->tenants();
        $prefix = $this->large->tenants[$tenant];
        $query = http_build_query([
            'hit' => sprintf('%s%02d', $prefix, mt_rand(0, 99)),
            'prefix' => $prefix,
            'from' => $tenant % 2 === 0 ? null : LargeSite::firstOfTheLast(30)
        ]);
        usleep(self::PAUSE_MICROSECONDS);
        $start = microtime(true);
        $body = $this->web->body("/list.php?$query");
        $this->times[] = microtime(true) - $start;
        $this->degradedPages += (int) ($body !== 'whole');
    }

    /** As many pages as it takes to show each list of the largest site once. */
    public function visitAll(): void
    {
        for ($page = 0; $page < self::MAX_TENANTS; $page++) {
            $this->visit();
        }
    }

    /** How many times this host has asked the database for a list. */
    public function listsLoaded(): int
    {
        return $this->site->status()['reads']['heavy'];
    }
}
