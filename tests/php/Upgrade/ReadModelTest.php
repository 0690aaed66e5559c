<?php

namespace Tests\Upgrade;

use Tests\Support\History;
use Tests\Support\Machine;
use Tests\Support\Process;
use Tests\Support\Site;
use Tests\Support\TestCase;
use Tests\Support\WebServer;

/**
 * Random hits, flushes, forgets, prunes, kills and reads on two hosts. One serves pages with today's code, and the
 * other runs the first release. Now and then a flusher of the first release works on the new host's store too.
 */
final class ReadModelTest extends TestCase
{
    private const STEPS = 1500;
    private const KEYS = 160;
    private const LENGTH = 4;

    // The documented staleness, in seconds.
    private const AT_ONCE = 0;
    private const ONE_INTERVAL = 60;
    private const TWO_INTERVALS = 120;
    private const AN_HOUR = 3600;

    private const CRASH_POINTS = [
        'flush-record-sealed',
        'flush-committing',
        'flush-written',
        'flush-absorbed',
        'flush-record-acknowledged',
        'word-written',
        'totals-corrected'
    ];
    private const PAGE = <<<'PHP'
        <?php
        ['now' => $now, 'hits' => $hits, 'keys' => $keys] = json_decode($argv[1] ?? $_GET['do'], true);
        tally_freeze_time($now);
        array_map(tally_hit(...), array_keys($hits), $hits);
        $counts = array_combine($keys, array_map(tally_hits(...), $keys));
        $top = array_column(tally_top(LENGTH), 'hits', 'key');
        echo json_encode([$counts, $top, function_exists('tally_degraded') && tally_degraded()]);
        PHP;

    /** @var array{new: Site, old: Site} */
    private array $hosts;
    private WebServer $web;
    private ReadModel $model;
    private int $now;
    private int $lastMoment;
    private int $keepDays = 40;
    /** Until then a key may still be on its way onto the new host's list. */
    private int $listSettlesAt = 0;
    private array $done = [];

    /** @dataProvider databases */
    public function testEveryReadIsRightWithinTheDocumentedStaleness(string $database): void
    {
        $this->begin($database);
        for ($step = 0; $step < self::STEPS; $step++) {
            $host = mt_rand(0, 2) === 0 ? 'old' : 'new';
            $draw = mt_rand(0, 99);
            $what = match (true) {
                $draw < 68 => $this->visit($host),
                $draw < 78 => $this->flush($host),
                $draw < 84 => $this->killAFlusher($host),
                $draw < 86 => $this->forget($host),
                $draw < 87 => $this->prune($host),
                default => $this->wait(mt_rand(1, 150))
            };
            $this->done[$what] = ($this->done[$what] ?? 0) + 1;
        }
        ksort($this->done);
        Machine::report("$database: " . json_encode($this->done));
        foreach (['read on new', 'read on old', 'kill on new', 'forget on old', 'prune on new'] as $what) {
            $this->assertGreaterThan(0, $this->done[$what] ?? 0, $what);
        }
        $this->assertLessThan($this->done['read on new'] / 20, $this->done['degraded read on new'] ?? 0);

        array_map($this->flush(...), ['old', 'new']);
        // The totals are checked twice an interval, so the clock moves on even if it has stood at its last moment.
        $this->now += self::ONE_INTERVAL / 2;
        $this->startFlush($this->hosts['new'])->result();
        $database = $this->hosts['new']->database;
        $this->assertEquals($database->hitsByKey(), $database->pairs('SELECT name, `count` FROM tally_totals'));
    }

    /** The clocks stay within one day of UTC, which in the old host's zone is part of the next. */
    private function begin(string $database): void
    {
        $new = (new History(self::KEYS, days: 40))->loadInto($this->applicationSite($database));
        $new->settings['auto_flush'] = 0;
        if ($database === 'sqlite') {
            // The web server's user writes it too.
            $file = substr($new->settings['database'], strlen('sqlite:'));
            chmod($file, 0666);
            chmod(dirname($file), 0777);
        }
        $old = $new->with(['site' => 'old', 'date.timezone' => 'Pacific/Kiritimati'])->onTheFirstRelease();
        $this->hosts = ['new' => $new, 'old' => $old];
        $this->now = strtotime('today 10:00 UTC');
        $this->lastMoment = strtotime('today 23:59 UTC');
        $days = ['new' => gmdate('Y-m-d'), 'old' => gmdate('Y-m-d', time() + 86400)];
        $this->model = new ReadModel($new->database, $days);

        $page = str_replace('LENGTH', self::LENGTH, self::PAGE);
        $old->write('page.php', $page);
        $this->web = WebServer::fpm($new, ['page.php' => $page]);
    }

    private function visit(string $host): string
    {
        $hits = [];
        for ($n = mt_rand(0, 3); $n > 0; $n--) {
            $hits[self::randomKey()] = mt_rand(0, 30) === 0 ? mt_rand(10_000, 60_000) : mt_rand(1, 50);
        }
        foreach ($hits as $key => $by) {
            $this->model->hit($host, $key, $by);
        }
        $keys = array_values(array_unique([...array_keys($hits), self::randomKey(), History::key(mt_rand(1, 5))]));
        $request = json_encode(['now' => $this->now, 'hits' => $hits, 'keys' => $keys]);
        $site = $this->hosts[$host];
        $body = $host === 'new'
            ? $this->web->body('/page.php?do=' . urlencode($request))
            : $this->assertExit(0, $site->php(["$site->folder/page.php", $request]))->output();
        [$counts, $top, $isDegraded] = json_decode($body, associative: true);
        if ($isDegraded) {
            return "degraded read on $host";
        }

        $place = "on $host, seed " . Machine::seed();
        foreach ([$counts, $top] as $figures) {
            foreach ($figures as $key => $hits) {
                $this->assertContains($hits, $this->model->allowed($host, $key, $this->now), "$key $place");
            }
        }
        $hasSettled = $host === 'old' || $this->now >= $this->listSettlesAt;
        $mustBeSeen = $hasSettled ? array_map(History::key(...), range(1, self::KEYS)) : array_slice($keys, 0, -2);
        foreach (array_diff($mustBeSeen, array_keys($top)) as $key) {
            $least = min($this->model->allowed($host, $key, $this->now));
            $this->assertLessThanOrEqual(min($top), $least, "$key is missing from the list $place");
        }
        return "read on $host";
    }

    private function flush(string $host): string
    {
        $site = $this->hosts[$host];
        $isBesideTheOld = $host === 'new' && mt_rand(0, 5) === 0 && $this->now < $this->lastMoment - 60;
        $this->startFlush($isBesideTheOld ? $site->onTheFirstRelease() : $site)->result();
        $this->noteChange(onNew: self::TWO_INTERVALS, onOld: self::ONE_INTERVAL);
        return $isBesideTheOld ? 'old flush on new' : "flush on $host";
    }

    /** The first release has no crash points, so it is killed at a random moment. */
    private function killAFlusher(string $host): string
    {
        $site = $this->hosts[$host];
        if ($host === 'new') {
            $flusher = $this->startFlush($site->crashingAt(self::CRASH_POINTS[array_rand(self::CRASH_POINTS)]));
        } else {
            $flusher = $this->startFlush($site);
            usleep(mt_rand(5_000, 25_000));
            $flusher->signal(SIGKILL);
        }
        $wasKilled = $flusher->wait() === -SIGKILL;
        // A commit that was on its way to the server may still land.
        usleep(50_000);
        $this->noteChange(onNew: self::TWO_INTERVALS, onOld: self::ONE_INTERVAL);
        return $wasKilled ? "kill on $host" : "flush on $host";
    }

    private function forget(string $host): string
    {
        $this->flush($host);
        $key = mt_rand(0, 3) === 0 ? History::key(mt_rand(1, 8)) : self::randomKey();
        $now = $this->now;
        $this->model->willForget($host, $key);
        $this->hosts[$host]->run(static fn() => tally_freeze_time($now) ?? tally_forget($key));
        if ($host === 'new') {
            $this->noteChange(onNew: self::AT_ONCE, onOld: self::ONE_INTERVAL);
        } else {
            $this->noteChange(onNew: self::AN_HOUR, onOld: self::AT_ONCE);
        }
        return "forget on $host";
    }

    /** Pruning is due once an hour. Its days are reckoned by the earlier of the host's clock and the database's. */
    private function prune(string $host): string
    {
        if ($this->now + 2 * self::AN_HOUR > $this->lastMoment) {
            return $this->wait(1);
        }
        $this->wait(self::AN_HOUR + 1);
        $this->keepDays -= 2;
        $rows = fn() => $this->hosts[$host]->database->number('SELECT COUNT(DISTINCT day) FROM tally_hits');
        $daysBefore = $rows();
        $this->startFlush($this->hosts[$host]->with(['keep_days' => $this->keepDays]))->result();
        $this->noteChange(onNew: $host === 'new' ? self::TWO_INTERVALS : self::AN_HOUR, onOld: self::ONE_INTERVAL);
        return $rows() < $daysBefore ? "prune on $host" : "flush on $host";
    }

    private function wait(int $seconds): string
    {
        $this->now = min($this->now + $seconds, $this->lastMoment);
        return 'wait';
    }

    private function startFlush(Site $site): Process
    {
        $now = $this->now;
        return $site->start(static fn() => tally_freeze_time($now) ?? tally_flush());
    }

    private function noteChange(int $onNew, int $onOld): void
    {
        $this->model->noteChange(['new' => $this->now + $onNew, 'old' => $this->now + $onOld]);
        $this->listSettlesAt = max($this->listSettlesAt, $this->now + max($onNew, self::TWO_INTERVALS));
    }

    private static function randomKey(): string
    {
        return History::key(mt_rand(1, self::KEYS));
    }
}
