<?php

namespace Tests\Upgrade;

use PHPUnit\Framework\Assert;
use Tests\Support\Bounds;
use Tests\Support\Machine;
use Tests\Support\Process;
use Tests\Support\Scoreboard;
use Tests\Support\Site;
use Tests\Support\SmtpServer;

/** Writers and flushers on one store, who are killed and replaced, and the account of all that they were told. */
final class Crew
{
    private const MAX_SEATS = 8;

    /** The site with the crew's mail server, under today's code. */
    public readonly Site $site;
    /** @var array<string, Bounds> By the name of the total, for the processes that are dead. */
    private array $bounds = [];
    /** @var array<int, array<string, int>> What the scoreboard showed for each seat, summed over its dead. */
    private array $sums = [];
    /** @var array<int, array{site: Site, job: string, process: Process, id: int}> By seat. */
    private array $seated = [];
    private Scoreboard $board;
    private SmtpServer $smtp;
    private int $nextId = 0;

    public function __construct(Site $site)
    {
        $this->smtp = new SmtpServer();
        $this->board = Scoreboard::create(self::MAX_SEATS, Worker::numbers());
        $this->site = $site->with(['smtp' => $this->smtp->url, 'max_size' => '32M']);
        $this->site->extensions[] = 'shmop';
        if ($site->database->isMysql()) {
            // So many processes share the machine's cores that the cluster needs a long wait.
            $this->site->settings['database'] .= '?timeout=15';
            $site->database->rows('CREATE TABLE members (member_id INT PRIMARY KEY, timestamp INT, hits INT)');
            for ($member = 0; $member < Worker::MEMBERS; $member++) {
                $site->database->rows('INSERT INTO members VALUES (?, 0, 0)', [$member]);
            }
        }
    }

    /**
     * Fills the first free seat, and returns it.
     *
     * @param string $job A method of `Worker` that never returns.
     */
    public function hire(Site $site, string $job): int
    {
        $seat = min(array_diff(range(0, self::MAX_SEATS - 1), array_keys($this->seated)));
        $this->start($seat, $site, $job);
        return $seat;
    }

    private function start(int $seat, Site $site, string $job): void
    {
        $this->board->clear($seat);
        $root = Machine::ROOT;
        $address = $this->board->address();
        $id = $this->nextId++;
        $seed = mt_rand();
        $process = $site->start(static function () use ($root, $address, $seat, $id, $seed, $job) {
            require "$root/tests/php/bootstrap.php";
            mt_srand($seed);
            $worker = new \Tests\Upgrade\Worker(\Tests\Support\Scoreboard::open($address), $seat, $id);
            $worker->$job();
        });
        $this->seated[$seat] = ['site' => $site, 'job' => $job, 'process' => $process, 'id' => $id];
    }

    /** Waits until the process in this seat has gone twice more round its loop, and so has the store open. */
    public function waitForProgress(int $seat): void
    {
        $this->waitForRounds($seat, $this->board->get($seat, 'rounds') + 2);
    }

    private function waitForRounds(int $seat, int $rounds): void
    {
        $process = $this->seated[$seat]['process'];
        Machine::waitFor('progress', fn() => $this->board->get($seat, 'rounds') >= $rounds || !$process->isRunning());
    }

    /** Kills so many at random moments. Each is followed by another of its release and job. */
    public function killAndReplace(int $kills): void
    {
        for ($n = 0; $n < $kills; $n++) {
            $seat = array_rand($this->seated);
            ['site' => $site, 'job' => $job] = $this->seated[$seat];
            $this->kill($seat);
            $this->start($seat, $site, $job);
        }
    }

    public function killAll(): void
    {
        foreach (array_keys($this->seated) as $seat) {
            $this->kill($seat);
        }
    }

    public function kill(int $seat): void
    {
        ['process' => $process, 'id' => $id] = $this->seated[$seat];
        $this->waitForRounds($seat, 1);
        usleep(mt_rand(0, 20_000));
        Assert::assertSame(-SIGKILL, $process->signal(SIGKILL)->wait(), $process->errors());
        unset($this->seated[$seat]);

        foreach (Worker::totalsOf($id) as $thing => $total) {
            $this->bounds[$total] ??= new Bounds();
            $this->bounds[$total]->begun += $this->board->get($seat, "$thing begun");
            $this->bounds[$total]->acknowledged += $this->board->get($seat, "$thing acknowledged");
        }
        foreach (Worker::numbers() as $name) {
            $this->sums[$seat][$name] = $this->sum($seat, $name) + $this->board->get($seat, $name);
        }
    }

    /** One of the scoreboard's numbers, summed over all who have died in this seat. */
    public function sum(int $seat, string $name): int
    {
        return $this->sums[$seat][$name] ?? 0;
    }

    /**
     * Flushes through `$reader`, once all are dead. Each total must have all that was acknowledged, and can be more
     * only by calls that a kill cut short.
     */
    public function assertTotalsAreExact(Site $reader): void
    {
        $reader->flush();
        Assert::assertSame(0, $reader->status()['backlog']['records']);
        $totals = $this->totalsInTheDatabase() + $this->totalsOfMail() + $this->totalsOfLimits($reader);
        foreach ($this->bounds as $name => $bounds) {
            $total = $totals[$name] ?? 0;
            $message = "$name, seed " . Machine::seed();
            Assert::assertGreaterThanOrEqual($bounds->acknowledged, $total, "some are lost of $message");
            Assert::assertLessThanOrEqual($bounds->begun, $total, "some are doubled of $message");
        }
        foreach (Worker::LIMITS as $thing => $limit) {
            $used = array_intersect_key($totals, array_flip($this->namesOfTotals($thing)));
            Assert::assertSame($limit, max($used), "the fullest $thing is not just reached, seed " . Machine::seed());
        }
    }

    private function namesOfTotals(string $thing): array
    {
        $names = array_map(fn($id) => Worker::totalsOf($id)[$thing], range(0, $this->nextId - 1));
        return array_unique($names);
    }

    private function totalsInTheDatabase(): array
    {
        $database = $this->site->database;
        $totals = $database->hitsByKey();
        $totals['site'] = $database->siteHits();
        foreach ($database->pairs('SELECT member_id, hits FROM members') as $member => $hits) {
            $totals["member-$member"] = $hits;
        }
        $shifts = '(t1 > 0) + (t2 > 0) + (t3 > 0) + (t4 > 0) + (t5 > 0)';
        return $totals + $database->pairs("SELECT cevent, $shifts FROM ceventlog");
    }

    /** A kill may have a mail sent twice, but under one Message-ID. */
    private function totalsOfMail(): array
    {
        return array_count_values(array_column($this->smtp->mails(), 'subject', 'message-id'));
    }

    private function totalsOfLimits(Site $reader): array
    {
        $logs = $this->namesOfTotals('limit');
        $buckets = $this->namesOfTotals('bucket');
        $clusterLogs = $this->namesOfTotals('cluster limit');
        $limits = Worker::LIMITS;
        $period = Worker::PERIOD;
        $refill = Worker::REFILL;
        return $reader->run(static function () use ($logs, $buckets, $clusterLogs, $limits, $period, $refill) {
            $used = fn($verdict) => $verdict->limit - $verdict->remaining;
            $totals = [];
            // Asked with the highest limit there is, a log shows all that it holds, even if that is too much.
            foreach ($logs as $key) {
                $totals[$key] = $used(tally_limit($key, 10000, $period, 0));
            }
            foreach ($clusterLogs as $key) {
                $totals[$key] = $used(tally_limit($key, 10000, $period, 0, cluster: true));
            }
            foreach ($buckets as $key) {
                $totals[$key] = $used(tally_bucket($key, $limits['bucket'], $refill, 0));
            }
            return $totals;
        });
    }
}
