<?php

namespace Tests\Database;

use Tests\Support\MysqlServer;
use Tests\Support\Pages;
use Tests\Support\Site;
use Tests\Support\TestCase;

/** What was recorded under a wrong clock stops mattering once the clock is right. */
final class ClockRecoveryTest extends TestCase
{
    private const DAY = 86400;
    private const WRONG = self::NOON + 1826 * self::DAY;
    private const TIMES = 'SELECT t1, t2, t3, t4, t5 FROM ceventlog';

    /**
     * @testWith ["sqlite", true]
     *           ["sqlite", false]
     *           ["server", true]
     *           ["server", false]
     */
    public function testAnEventForgetsTimesFromTheFutureAndLimitsAgain(string $database, bool $wasFlushed): void
    {
        $site = $this->site($database);
        $now = self::NOON;
        $wrong = time() + 1826 * self::DAY;
        $site->run(static function () use ($wrong, $wasFlushed) {
            tally_freeze_time($wrong);
            InitCEvent(1, 'e', 2, 3600);
            times(5, fn() => ShiftCEvent(1, 'e'));
            if ($wasFlushed) {
                tally_flush();
            }
        });

        $reached = $site->run(static function () use ($now) {
            tally_freeze_time($now);
            $reached = times(3, fn() => CEventLimitReached(1, 'e') ?: (int) ShiftCEvent(1, 'e'));
            tally_flush();
            tally_freeze_time($now + 3601);
            return [...$reached, CEventLimitReached(1, 'e')];
        });

        $this->assertSame([0, 0, 1, 0], $reached);
        $this->assertSame([[$now, $now, 0, 0, 0]], $site->database->rows(self::TIMES));
    }

    /**
     * @testWith ["sqlite", 0]
     *           ["server", 0]
     *           ["server", 1]
     */
    public function testTheAdminIsMailedAgainAndStillOnlyTwiceADay(string $database, int $cluster): void
    {
        $site = $this->site($database, ['admin_email' => 'a@example.org', 'cluster' => $cluster]);
        $site->run(static fn() => InitCEvent(1, 'ADM_MSG', 2, 86400) ?? tally_flush());
        $wrong = time() + 1826 * self::DAY;
        $site->database->rows("UPDATE ceventlog SET t1 = $wrong, t2 = $wrong");

        $site->run(static fn() => tally_freeze_time(time() + 61) ?? times(4, fn() => AdminMessageNotify()));

        $this->assertCount(2, $site->sentMail());
    }

    public function testAHostThatIsBehindRemovesNoTimeOfAnother(): void
    {
        $right = $this->site('server', ['cluster' => 0]);
        $behind = new Site(['cluster' => 0], $right->database);
        $now = time();
        $right->run(static function () use ($now) {
            tally_freeze_time($now);
            InitCEvent(1, 'e', 2, 3600);
            ShiftCEvent(1, 'e');
            tally_flush();
        });

        $behind->run(static fn() => tally_freeze_time(1000) ?? ShiftCEvent(1, 'e') ?? tally_flush());

        $this->assertSame([[$now, 1000, 0, 0, 0]], $right->database->rows(self::TIMES));
    }

    public function testLimitsBucketsAndNotificationsRecoverWithinTheirPeriod(): void
    {
        $site = $this->site();
        $passesAt = fn(int $time) => $site->run(static fn() => tally_freeze_time($time) ?? [
            tally_allow('log', 1, 3600),
            tally_bucket('bucket', 1, 1 / 3600)->allowed,
            tally_notify('mail', 1, 3600, 'a@example.org', 'Hello')
        ]);
        $this->assertSame([true, true, true], $passesAt(self::WRONG));
        $this->assertSame([false, false, false], $passesAt(self::NOON));
        $this->assertSame([true, true, true], $passesAt(self::NOON + 3601));
    }

    /** @group mysql */
    public function testAClusterRecoversFromItsDatabasesClock(): void
    {
        $server = (new MysqlServer())->start();
        $dying = new Site(['cluster' => 1], $server->create());
        $other = new Site(['cluster' => 1], $dying->database);
        $setClock = fn(int $time) => $dying->database->rows("SET GLOBAL init_connect = 'SET timestamp = $time'");
        $attempt = static fn() => tally_allow('login', 1, 3600);
        $setClock(self::WRONG);
        $this->assertTrue($other->run($attempt));
        $this->assertKilled($dying->crashingAt('mail-fetched')->start(
            static fn() => tally_notify('n', 1, 9, 'a@example.org', 'Last words')
        ));

        $setClock(self::NOON);
        $this->assertFalse($other->run($attempt));
        $this->assertSame(1, $other->flush()['mail']['sent']);
        $setClock(self::NOON + 3601);
        $this->assertTrue($other->run(static fn() => tally_freeze_time(time() + 5) ?? tally_allow('login', 1, 3600)));
    }

    /** @dataProvider databases */
    public function testAnExpiryWeekInTheFutureStartsAfresh(string $database): void
    {
        $pages = new Pages();
        $site = $this->site($database, ['expiry_hosts' => $pages->host, 'expiry_owner_domains' => 'example.org']);
        $url = $pages->page('old.html', '2020-01-01', 'ann@example.org');
        $visitAt = fn(int $time) => $site->run(static function () use ($time, $url) {
            tally_freeze_time($time);
            tally_expiry_hit($url, '2020-01-01', 'ann@example.org');
            return tally_expiry_run()['steps'];
        });
        $visitAt(time() + 1826 * self::DAY);

        $this->assertSame([], $visitAt(self::NOON));
        $this->assertSame(['move', 'recheck', 'mail'], $visitAt(self::NOON + 5 * self::DAY));
        $this->assertCount(1, $site->sentMail());
        $this->assertHas('starts afresh', $site->log());
    }

    public function testALeapOfYearsStartsNoExpiryWeekByItself(): void
    {
        $pages = new Pages();
        $site = $this->site(settings: ['expiry_hosts' => $pages->host, 'expiry_owner_domains' => 'example.org']);
        $url = $pages->page('renewed.html', gmdate('Y-m-d', time() + 400 * self::DAY), 'ann@example.org');
        $site->run(static fn() => tally_expiry_run() && tally_expiry_hit($url, '2020-01-01', 'ann@example.org'));
        $state = $site->database->rows('SELECT week, phase FROM tally_expiry');

        foreach (range(0, 8) as $days) {
            $wrong = time() + (1826 + $days) * self::DAY;
            $site->run(static fn() => tally_freeze_time($wrong) ?? tally_tick());
        }

        $this->assertSame([], $site->sentMail());
        $this->assertSame($state, $site->database->rows('SELECT week, phase FROM tally_expiry'));
        $this->assertHas('leapt over a year ahead', $site->log());
    }

    /** @group mysql */
    public function testTheExpiryCheckerWaitsWhileTheClocksDisagreeAboutTheDay(): void
    {
        $server = (new MysqlServer())->start();
        $site = new Site(['expiry_hosts' => (new Pages())->host], $server->create());
        $site->database->rows("SET GLOBAL init_connect = 'SET timestamp = " . (time() - 30 * self::DAY) . "'");

        $answer = $site->run(static fn() => attempt(fn() => json_encode(tally_expiry_run())));

        $this->assertHas('over a day apart', $answer);
        $this->assertSame(0, $site->database->number('SELECT COUNT(*) FROM tally_expiry'));
    }
}
