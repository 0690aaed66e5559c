<?php

namespace Tests\Support\Party;

use Tests\Support\Link;
use Tests\Support\NameServer;
use Tests\Support\Pages;
use Tests\Support\Site;

final class ExpiryHost extends Party
{
    private Pages $pages;
    private Link|NameServer $way;
    private string $host;

    /** @param string $by `address` or `name`. */
    public function __construct(string $by)
    {
        $this->pages = new Pages();
        $port = (int) explode(':', $this->pages->host)[1];
        $this->site = new Site(['expiry_owner_domains' => 'example.org']);
        $this->way = $by === 'name' ? new NameServer($this->site) : new Link($port, cutAfter: 250);
        $this->host = $by === 'name' ? NameServer::NAME . ":$port" : "127.0.0.1:{$this->way->address}";
        $this->site->settings['expiry_hosts'] = $this->host;
    }

    public function enter(string $state): void
    {
        $isLocked = $state === 'locked' && $this->way instanceof Link;
        $this->way->set($isLocked ? 'sound' : $state);
        $image = '<img src="/expirychecker.php?expiry=2026-06-10&amp;owner=ann@example.org">';
        $text = '<!doctype html><p>' . str_repeat('Text ', 100) . $image;
        $status = $isLocked ? '423 Locked' : '200 OK';
        $this->pages->serve('fees', $text, ["HTTP/1.1 $status", 'Content-Length: ' . strlen($text)]);
    }

    public function page(): \Closure
    {
        $url = "http://$this->host/fees";
        return static function () use ($url) {
            tally_freeze_time(strtotime('2026-06-17 12:00'));
            return tally_expiry_hit($url, '2026-06-10', 'ann@example.org') && tally_expiry_run();
        };
    }

    public function cron(): \Closure
    {
        return static fn() => tally_freeze_time(strtotime('2026-06-22 12:00')) ?? tally_expiry_run();
    }

    public function arrived(): int
    {
        $this->site->run(static fn() => tally_freeze_time(strtotime('2026-06-29 12:00')) ?? tally_expiry_run());
        return count(preg_grep('~^To: ann@example.org.*/fees~ms', $this->site->sentMail()));
    }
}
