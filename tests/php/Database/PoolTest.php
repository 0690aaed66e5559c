<?php

namespace Tests\Database;

use Tests\Support\DatabaseServer;
use Tests\Support\Link;
use Tests\Support\Machine;
use Tests\Support\Process;
use Tests\Support\Site;
use Tests\Support\TestCase;

/** The connections that a host's workers share for their limits. A script that has ticked is such a worker. */
final class PoolTest extends TestCase
{
    private Link $link;
    private Site $host;

    protected function setUp(): void
    {
        parent::setUp();
        $server = DatabaseServer::shared();
        $database = $server->create();
        $this->link = new Link($server->port);
        $url = str_replace(":$server->port/", ":{$this->link->address}/", $database->url);
        $this->host = new Site(['cluster' => 1, 'database' => $url], $database);
    }

    /** A worker that has started the pool, and then idles. */
    private function startOwner(): Process
    {
        $owner = $this->host->start(static function () {
            tally_tick();
            tally_allow('owner', 9, 60);
            echo 'ready';
            sleep(60);
        });
        Machine::waitFor('the pool', $owner->output(...));
        return $owner;
    }

    /** Whether an attempt was exact, and how long it took. */
    private function attempt(): array
    {
        return $this->host->run(static fn() => tally_tick() ?? timed(fn() => !tally_limit('k', 999, 60)->degraded));
    }

    private static function threadsOf(Process $process): int
    {
        return count(glob("/proc/$process->pid/task/*"));
    }

    private static function socketsOf(int $pid): array
    {
        return preg_grep('/^socket:/', array_map(fn($link) => (string) @readlink($link), glob("/proc/$pid/fd/*")));
    }

    /** @group quick */
    public function testManyWorkersShareThreeConnections(): void
    {
        $this->startOwner();
        $allowed = Site::race([$this->host], 12, static fn() => array_sum(times(20, function ($job) {
            tally_tick();
            return tally_allow("k$job", 5, 60);
        })));
        $this->assertSame(100, array_sum($allowed));
        $this->assertBetween(2, 3, $this->link->connections());
        $this->assertSame('', $this->host->log());
    }

    public function testAStoppedOwnerCostsOneWaitAndADeadOneNone(): void
    {
        $owner = $this->startOwner()->signal(SIGSTOP)->waitUntilStopped();
        [[$isExact, $waited], [$isStillExact, $again]] = [$this->attempt(), $this->attempt()];
        $this->assertSame([true, true], [$isExact, $isStillExact]);
        $this->assertBetween(0.4, 1, $waited);
        $this->assertLessThan(0.4, $again);

        $this->host = $this->host->with(['site' => 'another']);
        $this->startOwner()->signal(SIGKILL)->wait();
        [$isExact, $waited] = $this->attempt();
        $this->assertSame([true, ''], [$isExact, $this->host->log()]);
        $this->assertLessThan(0.4, $waited);
        $owner->signal(SIGKILL);
    }

    public function testAConnectionThatWasCutIsNoOutageAndAnIdleOneIsClosed(): void
    {
        $owner = $this->startOwner();
        $this->link->set('refusing')->set('sound');
        $this->assertTrue($this->attempt()[0]);
        $this->assertGreaterThan(1, self::threadsOf($owner));
        Machine::waitFor('the pool to end', fn() => self::threadsOf($owner) === 1, 12);
        $this->assertSame([], array_diff(self::socketsOf($owner->pid), self::socketsOf(getmypid())));
    }

    public function testAForkedChildThatOutlivesItsPoolCostsOneWait(): void
    {
        $parent = $this->host->start(static function () {
            tally_tick();
            tally_allow('owner', 9, 60);
            $child = pcntl_fork();
            $child === 0 ? sleep(10) : print $child;
        });
        $parent->wait();
        $before = $this->link->connections();
        $this->host->run(static fn() => times(20, fn($job) => tally_tick() ?? tally_allow("k$job", 1, 60)));
        posix_kill((int) $parent->output(), SIGKILL);
        $this->assertBetween(1, 4, $this->link->connections() - $before);
    }

    public function testALockedTableCostsOneWaitAndIsNoOutage(): void
    {
        $this->startOwner();
        $this->host->database->lock('tally_limits');
        [[$isExact, $waited], [, $again]] = [$this->attempt(), $this->attempt()];
        $this->assertSame([false, null], [$isExact, $this->host->status()['database_error']]);
        $this->assertBetween(0.9, 1.5, $waited);
        $this->assertLessThan(0.4, $again);
        $this->host->database->close();
    }

    public function testARowThatTallyDidNotWriteIsReportedAndLeftAlone(): void
    {
        $attempts = static fn() => array_column([
            tally_limit('k', 9, 60),
            (new \Tally\Limit('n', 9, 60))->attempt('k')
        ], 'degraded');
        $this->assertSame([false, false], $this->host->run($attempts));
        $this->host->database->rows("UPDATE tally_limits SET log = 'a note from Ann!'");
        $this->assertSame([true, true], $this->host->run($attempts));
        $this->assertSame(
            ['a note from Ann!', 'a note from Ann!'],
            $this->host->database->column('SELECT log FROM tally_limits')
        );
        $this->assertHas('did not write', json_encode($this->host->status()['health']));
        $this->assertFalse($this->host->run(static fn() => tally_limit('other', 9, 60)->degraded));
    }
}
