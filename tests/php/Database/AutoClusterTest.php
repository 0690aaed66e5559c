<?php

namespace Tests\Database;

use Tests\Support\DatabaseServer;
use Tests\Support\Link;
use Tests\Support\Machine;
use Tests\Support\RedisServer;
use Tests\Support\Site;
use Tests\Support\TestCase;
use Tests\Support\WebServer;

/** `tally.cluster=auto`. Each host is a store of its own, and sets nothing but the database. */
final class AutoClusterTest extends TestCase
{
    private const HEARTBEATS = 'SELECT COUNT(*) FROM tally_limits WHERE kind = 0';

    private function hosts(int $count, array $settings = []): array
    {
        $database = DatabaseServer::shared()->create();
        return array_map(fn() => new Site($settings, $database), range(1, $count));
    }

    /** The same host, by a way that counts its connections. */
    private static function through(Link $link, Site $host): Site
    {
        $port = DatabaseServer::shared()->port;
        return $host->with(['database' => str_replace(":$port/", ":$link->address/", $host->database->url)]);
    }

    /** @group quick */
    public function testOneHostAsksOnceAndThenDecidesByItself(): void
    {
        $link = new Link(DatabaseServer::shared()->port);
        $host = self::through($link, $this->hosts(1)[0]);
        $host->run(static fn() => tally_hit() && tally_allow('here', 1, 60, cluster: false));
        $this->assertSame(0, $link->connections());

        $allowed = Site::race([$host], 4, static fn() => array_sum(times(50, fn() => tally_allow('k', 5, 60))));
        $this->assertSame([5, 1], [array_sum($allowed), $link->connections()]);
        $this->assertFalse($host->status()['cluster']);
        $this->assertSame(1, $host->database->number('SELECT COUNT(*) FROM tally_limits'));
    }

    /** @group quick */
    public function testWhatAHostAllowedAloneCountsOnceItHasCompany(): void
    {
        [$first, $second] = $this->hosts(2);
        $use = static fn() => [
            tally_limit('k', 10, 3600, 3)->remaining,
            (new \Tally\Limit('small', 10, 3600))->attempt('k', 3)->remaining,
            // A lease takes a little more.
            (int) round((new \Tally\Limit('large', 30_000, 3600))->attempt('k', 9000)->remaining, -3),
            tally_window('app', 'k', 3, 3600, 20, '', 'k', true, null)['count'],
            tally_notify('n', 2, 3600, 'a@example.org', 'Disk')
        ];
        $this->assertSame([7, 7, 21_000, 3, true], $first->run($use));
        $first->run(static fn() => times(2, fn() => (new \Tally\Limit('login', 1, 1, [3600]))->attempt('eve')));
        $this->assertSame([7, 7, 21_000, 3, true], $second->run($use), 'they overlap until the first has heard');
        $this->assertSame([false, true], [$first->status()['cluster'], $second->status()['cluster']]);

        $first->flush();
        $first->flush();
        $this->assertSame([1, 1, 3000, 9, false], $second->run($use));
        $this->assertSame([1, 1, 3000, 12, false], $first->run($use));
        $this->assertGreaterThan(
            3500,
            $second->run(static fn() => (new \Tally\Limit('login', 1, 1, [3600]))->attempt('eve')->retryAfter)
        );
        $this->assertSame('', $first->log() . $second->log());
    }

    public function testAttemptsThatTheDatabaseHadAlreadyAreNotCountedTwice(): void
    {
        [$first, $second] = $this->hosts(2);
        $first->run(static fn() => tally_allow('shared', 5, 3600, 2, cluster: true) && tally_allow('own', 5, 3600, 2));
        $second->run(static fn() => tally_allow('other', 1, 60));
        $first->flush();
        $this->assertSame(
            [3, 3],
            $second->run(static fn() => array_map(
                fn($key) => tally_limit($key, 5, 3600, 0)->remaining,
                ['shared', 'own']
            ))
        );
    }

    public function testAKeyThatIsUsedBeforeItsTurnToBeCarriedCountsOnce(): void
    {
        [$first, $second] = $this->hosts(2);
        $first->run(static fn() => times(1500, fn($n) => tally_allow("k$n", 5, 3600, 4)));
        $valkey = ['cluster_store' => 'redis://127.0.0.1:' . (new RedisServer())->port];
        $left = static fn() => array_unique(times(1500, fn($n) => tally_limit("k$n", 5, 3600, 0)->remaining));
        $this->assertSame([5], $second->with($valkey)->run($left));
        $this->assertSame([1], $first->with($valkey)->run(static function () {
            tally_tick(); // It has no housekeeping before its next tick.
            return array_unique(times(100, fn($n) => tally_allow("k$n", 5, 3600, 2) ? 0 : 1));
        }));
        $first->with($valkey)->flush();
        $this->assertSame([1], $second->with($valkey)->run($left));
    }

    public function testANewHostThatCannotAskSaysSoUntilItCan(): void
    {
        [$fleet, $new] = $this->hosts(2);
        $link = (new Link(DatabaseServer::shared()->port))->set('refusing');
        $new = self::through($link, $new);
        $fleet->run(static fn() => tally_allow('k', 5, 3600));
        $isDegraded = static fn() => tally_limit('k', 5, 3600)->degraded;
        $this->assertSame([true, true], [$new->run($isDegraded), $new->run($isDegraded)]);
        $link->set('sound');
        $new->command('check');
        $this->assertSame([false, true], [$new->run($isDegraded), $new->status()['cluster']]);
    }

    /** @group fpm */
    public function testWhatHostsHaveUsedOutlivesARollingDeployAndTheirStop(): void
    {
        [$old, $new, $next] = $this->hosts(3, ['auto_flush' => 60]);
        $pages = ['index.php' => '<?php echo tally_limit("k", 9, 3600)->remaining;'];
        [$oldWeb, $newWeb] = [WebServer::fpm($old, $pages), WebServer::fpm($new, $pages)];
        $this->assertSame(['8', '8'], [$oldWeb->body('/index.php'), $newWeb->body('/index.php')]);
        $oldWeb->php->signal(SIGQUIT)->wait();
        $this->assertSame('6', $newWeb->body('/index.php'));
        $newWeb->php->signal(SIGQUIT)->wait();
        $this->assertSame(5, $next->run(static fn() => tally_limit('k', 9, 3600)->remaining));
    }

    public function testAHostThatIsTooBusyToFlushStillHandsOverItsEvents(): void
    {
        [$busy, $other] = $this->hosts(2, ['auto_flush' => 1, 'busy_load' => 0]);
        $worker = $busy->start(static function () {
            InitCEvent(1, 'e', 1, 600);
            ShiftCEvent(1, 'e');
            for (print 'ready'; true; usleep(10_000)) {
                tally_tick();
            }
        });
        Machine::waitFor('the event', $worker->output(...));
        $isReached = static fn() => CEventLimitReached(1, 'e');
        Machine::waitFor('the hand-over', fn() => $other->run($isReached), 5);
        $this->assertNull($busy->status()['flush']['last']);
    }

    public function testAHostThatMovesToValkeyTakesWhatItAllowedAlong(): void
    {
        [$first, $second] = $this->hosts(2, ['cluster' => 1]);
        $first->run(static fn() => tally_allow('k', 5, 3600, 2));
        $second->run(static fn() => tally_allow('k', 5, 3600, 1));
        $valkey = ['cluster_store' => 'redis://127.0.0.1:' . (new RedisServer())->port];
        $left = static fn() => tally_limit('k', 5, 3600, 0)->remaining;
        $this->assertSame(
            [3, 2, 2],
            array_map(fn($host) => $host->with($valkey)->run($left), [$first, $second, $first])
        );
    }

    public function testAHostThatIsAloneAgainKeepsWhatWasUsedAndStopsAsking(): void
    {
        [$gone, $host] = $this->hosts(2);
        $link = new Link(DatabaseServer::shared()->port);
        $host = self::through($link, $host);
        $week = 7 * 86400;
        $gone->run(static fn() => tally_allow('weekly', 5, $week, 2));
        $host->run(static fn() => tally_allow('weekly', 5, $week, 1));
        $gone->flush();

        $before = $link->connections();
        $this->assertSame([false, true], $host->run(static function () {
            tally_freeze_time(time() + 86400 + 120);
            return [tally_status()['cluster'], tally_allow('hourly', 5, 3600)];
        }));
        $this->assertSame($before, $link->connections());
        $this->assertSame(2, $host->run(static function () use ($week) {
            tally_freeze_time(time() + 86400 + 120);
            return tally_limit('weekly', 5, $week, 0)->remaining;
        }), "the other host's attempts still count");
    }

    public function testAHeartbeatOfYesterdayIsNoCompany(): void
    {
        [$dead, $host] = $this->hosts(2);
        $dead->run(static fn() => tally_allow('k', 1, 60));
        $dead->database->rows('UPDATE tally_limits SET lapses = lapses - 86400001, suppressed = suppressed - 86400001');
        $this->assertFalse($host->run(static fn() => tally_allow('k', 1, 60) && tally_status()['cluster']));
    }

    /** @group fpm */
    public function testARedeployIsNoSecondHostAndANewOneKnowsOfTheMailsSentJustBefore(): void
    {
        [$old, $new, $added] = $this->hosts(3, ['auto_flush' => 60, 'admin_email' => 'admin@example.org']);
        $pages = ['index.php' => '<?php tally_allow("k", 9, 60); echo json_encode(tally_status()["cluster"]);'];
        $web = WebServer::fpm($old, $pages);
        $this->assertSame('false', $web->body('/index.php'));
        $this->assertSame(1, $old->database->number(self::HEARTBEATS));
        $web->php->signal(SIGQUIT)->wait();
        $this->assertSame(0, $old->database->number(self::HEARTBEATS));

        $pages['contact.php'] = '<?php AdminMessageNotify(); AdminMessageNotify();';
        $web = WebServer::fpm($new, $pages);
        $this->assertSame('false', $web->body('/index.php'));
        $web->body('/contact.php');
        Machine::waitFor('the event', fn() => $new->database->number('SELECT COUNT(*) FROM ceventlog'));
        $added->run(static fn() => AdminMessageNotify());
        $this->assertSame([], $added->sentMail());
    }

    public function testAnAccountThatCannotLeaveAHeartbeatIsToldAndItsLimitsWork(): void
    {
        [$host] = $this->hosts(1);
        $host->database->forbidCreating();
        $this->assertSame([true, false], $host->run(static fn() => times(2, fn() => tally_allow('k', 1, 60))));
        $this->assertHas('keeps its limits to itself', $this->assertExit(1, $host->command('check'))->output());
    }
}
