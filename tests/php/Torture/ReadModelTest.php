<?php

namespace Tests\Torture;

use Tests\Support\History;
use Tests\Support\Machine;
use Tests\Support\Process;
use Tests\Support\ReadModel;
use Tests\Support\Site;
use Tests\Support\TestCase;
use Tests\Support\WebServer;

/**
 * Random hits, flushes, forgets, prunes, kills and reads on two hosts that share a database. Every count and top list
 * is compared with what `ReadModel` allows.
 */
final class ReadModelTest extends TestCase
{
    private const KEYS = 160;
    private const LENGTH = 4;
    /** How often each method is called in a round. */
    private const ROUND = [
        'visit' => 62,
        'runScript' => 6,
        'flush' => 10,
        'killAFlusher' => 6,
        'forget' => 2,
        'prune' => 1,
        'wait' => 13
    ];

    // How late docs/api.md lets another host's change show, in seconds.
    private const LATE_IN_A_PAGE = 120;
    private const LATE_IN_A_SCRIPT = 60;

    private const AN_HOUR = 3600;
    private const CRASH_POINTS = [
        'flush-record-sealed',
        'flush-committing',
        'flush-written',
        'flush-written-through',
        'flush-record-acknowledged',
        'word-written'
    ];
    private const PAGE = <<<'PHP'
        <?php
        ['now' => $now, 'hits' => $hits, 'keys' => $keys] = json_decode($argv[1] ?? $_GET['do'], true);
        tally_freeze_time($now);
        array_map(tally_hit(...), array_keys($hits), $hits);
        $counts = array_combine($keys, array_map(tally_hits(...), $keys));
        $top = array_column(tally_top(LENGTH), 'hits', 'key');
        echo json_encode([$counts, $top, tally_degraded()]);
        PHP;

    /** @var array{west: Site, east: Site} */
    private array $hosts;
    /** @var array{west: WebServer, east: WebServer} */
    private array $servers;
    private ReadModel $model;
    private int $now;
    private int $lastMoment;
    private int $keepDays = 40;
    /** @var array<string, int> When each key was last hit. */
    private array $hitAt = [];
    private int $rowsChangedAt = 0;

    /** @dataProvider databases */
    public function testEveryReadIsRightWithinTheDocumentedStaleness(string $database): void
    {
        $this->begin($database);
        $done = [];
        foreach (self::shuffledSteps(rounds: Machine::scale(3, 30)) as $step) {
            $done[] = $this->$step(array_rand($this->hosts));
        }
        $counts = array_count_values($done);
        Machine::report("$database: " . json_encode($counts));
        foreach (['read', 'kill', 'forget', 'prune'] as $what) {
            $this->assertArrayHasKey($what, $counts);
        }
        $this->assertLessThan($counts['read'] / 20, $counts['degraded read'] ?? 0);

        array_map($this->flush(...), array_keys($this->hosts));
        $this->now += self::LATE_IN_A_PAGE;
        foreach ($this->hosts as $site) {
            $this->assertEquals($site->database->hitsByKey(), array_filter($this->allCounts($site)));
        }
    }

    /** The clocks stay within one day of UTC, which in the eastern host's zone is part of the next. */
    private function begin(string $database): void
    {
        $west = (new History(self::KEYS, days: 40))->loadInto($this->applicationSite($database));
        if ($database === 'sqlite') {
            // The web server's user writes it too.
            $file = substr($west->settings['database'], strlen('sqlite:'));
            chmod($file, 0666);
            chmod(dirname($file), 0777);
        }
        $east = $west->with(['site' => 'east', 'date.timezone' => 'Pacific/Kiritimati']);
        $this->hosts = ['west' => $west, 'east' => $east];
        $this->now = strtotime('today 10:00 UTC');
        $this->lastMoment = strtotime('today 23:50 UTC');
        $days = ['west' => gmdate('Y-m-d', $this->now), 'east' => gmdate('Y-m-d', $this->now + 86400)];
        $this->model = new ReadModel($west->database, $days);

        $page = str_replace('LENGTH', self::LENGTH, self::PAGE);
        $west->write('script.php', $page);
        $this->servers = array_map(fn(Site $site) => WebServer::fpm($site, ['page.php' => $page]), $this->hosts);
    }

    /** @return list<string> */
    private static function shuffledSteps(int $rounds): array
    {
        $steps = [];
        foreach (self::ROUND as $step => $times) {
            array_push($steps, ...array_fill(0, $rounds * $times, $step));
        }
        shuffle($steps);
        return $steps;
    }

    private function visit(string $host): string
    {
        $send = fn(string $request) => $this->servers[$host]->body('/page.php?do=' . urlencode($request));
        return $this->hitAndRead($host, $send, self::LATE_IN_A_PAGE);
    }

    private function runScript(string $host): string
    {
        $site = $this->hosts[$host];
        $script = "$site->folder/script.php";
        $send = fn(string $request) => $this->assertExit(0, $site->php([$script, $request]))->output();
        return $this->hitAndRead($host, $send, self::LATE_IN_A_SCRIPT);
    }

    private function hitAndRead(string $host, callable $send, int $late): string
    {
        $hits = self::randomHits();
        foreach ($hits as $key => $by) {
            $this->model->hit($host, $key, $by);
            $this->hitAt[$key] = $this->now;
        }
        $keys = array_values(array_unique([...array_keys($hits), self::randomKey(), History::key(mt_rand(1, 5))]));
        $answer = $send(json_encode(['now' => $this->now, 'hits' => $hits, 'keys' => $keys]));
        [$counts, $top, $isDegraded] = json_decode($answer, associative: true);
        if ($isDegraded) {
            return 'degraded read';
        }

        $allowed = fn(string $key) => $this->model->allowed($host, $key, seenUntil: $this->now - $late);
        $place = "on $host at $this->now, seed " . Machine::seed();
        foreach ($counts as $key => $count) {
            $this->assertContains($count, $allowed($key), "the count of $key $place");
        }
        $this->assertCount(self::LENGTH, $top);
        foreach ($top as $key => $count) {
            $this->assertContains($count, $allowed($key), "$key on the list $place");
        }
        foreach (array_diff([...array_keys($hits), ...$this->keysThatCannotBeLate($late)], array_keys($top)) as $key) {
            $this->assertLessThanOrEqual(min($top), min($allowed($key)), "$key is missing from the list $place");
        }
        foreach ($counts as $key => $count) {
            $this->model->noteShown($host, $key, $count);
        }
        return 'read';
    }

    /** Another request's unflushed hits may take 2 s to bring a key onto a list. */
    private function keysThatCannotBeLate(int $late): array
    {
        if ($this->now < $this->rowsChangedAt + $late) {
            return [];
        }
        return array_filter(self::allKeys(), fn(string $key) => ($this->hitAt[$key] ?? 0) + 2 < $this->now);
    }

    private function flush(string $host): string
    {
        $this->startFlush($this->hosts[$host])->result();
        $this->noteRows();
        return 'flush';
    }

    private function killAFlusher(string $host): string
    {
        $point = self::CRASH_POINTS[array_rand(self::CRASH_POINTS)];
        $wasKilled = $this->startFlush($this->hosts[$host]->crashingAt($point))->wait() === -SIGKILL;
        // A commit that was on its way to the server may still land.
        usleep(50_000);
        $this->noteRows();
        return $wasKilled ? 'kill' : 'flush';
    }

    private function forget(string $host): string
    {
        $this->flush($host);
        $key = mt_rand(0, 3) === 0 ? History::key(mt_rand(1, 8)) : self::randomKey();
        $now = $this->now;
        $forget = fn() => $this->hosts[$host]->run(static fn() => tally_freeze_time($now) ?? tally_forget($key));
        $this->model->forget($host, $key, $now, $forget);
        return 'forget';
    }

    /** Pruning is due once an hour. Its days are reckoned by the earlier of the host's clock and the database's. */
    private function prune(string $host): string
    {
        if ($this->now + 2 * self::AN_HOUR > $this->lastMoment) {
            return $this->wait();
        }
        $this->now += self::AN_HOUR + 1;
        $this->keepDays -= 2;
        $days = fn() => $this->hosts[$host]->database->number('SELECT COUNT(DISTINCT day) FROM tally_hits');
        $daysBefore = $days();
        $this->startFlush($this->hosts[$host]->with(['keep_days' => $this->keepDays]))->result();
        $this->noteRows();
        return $days() < $daysBefore ? 'prune' : 'flush';
    }

    private function wait(): string
    {
        $this->now = min($this->now + mt_rand(1, 150), $this->lastMoment);
        return 'wait';
    }

    private function startFlush(Site $site): Process
    {
        $now = $this->now;
        return $site->start(static fn() => tally_freeze_time($now) ?? tally_flush());
    }

    private function noteRows(): void
    {
        $this->model->noteRows($this->now);
        $this->rowsChangedAt = $this->now;
    }

    private function allCounts(Site $site): array
    {
        $now = $this->now;
        $keys = array_combine(self::allKeys(), self::allKeys());
        return $site->run(static fn() => tally_freeze_time($now) ?? tally_hits_many($keys));
    }

    /** @return array<string, int> Now and then a key gets enough to lead the list. */
    private static function randomHits(): array
    {
        $hits = [];
        for ($n = mt_rand(0, 3); $n > 0; $n--) {
            $hits[self::randomKey()] = mt_rand(0, 30) === 0 ? mt_rand(10_000, 60_000) : mt_rand(1, 50);
        }
        return $hits;
    }

    /** Half of the draws go to a few keys, so that both hosts often hit and read the same one. */
    private static function randomKey(): string
    {
        return History::key(mt_rand(1, mt_rand(0, 1) === 0 ? 12 : self::KEYS));
    }

    private static function allKeys(): array
    {
        return array_map(History::key(...), range(1, self::KEYS));
    }
}
