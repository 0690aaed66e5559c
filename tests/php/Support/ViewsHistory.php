<?php

namespace Tests\Support;

use PHPUnit\Framework\Assert;

/**
 * Like `SiteHistory`, for what came with 0.2.0: visitors, referrers, named limits, bans, leases, digests, webhooks and
 * cached lists. The files in tests/fixtures/releases hold this history, so a change to it means making them again.
 */
final class ViewsHistory
{
    private const SETTINGS = ['secret' => 'the same for every release and host', 'mail_from' => 'site@example.org'];
    private const START = SiteHistory::START;
    private const KILLED_AT = self::START + 200;
    private const REOPENED_AT = self::KILLED_AT + 10;
    private const A_DAY = 86400;
    /** The cluster goes by the database's clock, which cannot be frozen, so its limits must outlast the fixtures. */
    private const FORTY_YEARS = 40 * 365 * self::A_DAY;
    /** More than a sketch counts exactly. */
    private const CROWD = 600;

    /** The arguments of each `Tally\Limit`, and how much of it the history uses. */
    private const LIMITS = [
        'small' => [['limit' => 5, 'period' => self::A_DAY], 3],
        'nearly large' => [['limit' => 10_000, 'period' => self::A_DAY], 9000],
        'large' => [['limit' => 50_000, 'period' => self::A_DAY], 21_000],
        'banning' => [['limit' => 3, 'period' => 60, 'ban' => [self::A_DAY, 3 * self::A_DAY]], 6],
        'shared' => [['limit' => 5, 'period' => self::FORTY_YEARS, 'cluster' => true], 3],
        'leased' => [['limit' => 100_000, 'period' => self::FORTY_YEARS, 'cluster' => true], 30_000],
        'shared ban' => [['limit' => 3, 'period' => 60, 'ban' => [self::FORTY_YEARS], 'cluster' => true], 6]
    ];

    public static function live(Site $site): void
    {
        $hooks = new WebhookServer();
        $site = $site->with(self::SETTINGS + ['webhooks' => $hooks->setting()]);
        if ($site->database->isMysql()) {
            $site->database->pdo()->exec(
                'CREATE TABLE members (member_id INT PRIMARY KEY, timestamp INT, hits INT);
                INSERT INTO members VALUES (23, 0, 0)'
            );
        }
        self::view($site, self::START, '/crowd', range(1001, 1000 + self::CROWD), from: 'news');
        self::view($site, self::START, '/a', [1, 2, 3], from: 'friend');
        self::flushAt($site, self::START + 50);
        // Reads leave their answers in the store. A flush then changes those, and more hits stay unflushed.
        self::read($site, self::START + 60);
        self::view($site, self::START + 70, '/a', [3, 4], from: 'friend');
        self::flushAt($site, self::START + 80);
        self::view($site, self::KILLED_AT, '/a', [4, 5], from: 'friend');
        self::view($site, self::KILLED_AT, '/b', [1], from: 'blog');
        self::assertReads($site, self::KILLED_AT, newViews: 0);
        self::useLimits($site);
        self::leaveMessages($site, $hooks);
    }

    /** Each call is also a visit by a member. */
    private static function view(Site $site, int $now, string $page, array $visitors, string $from): void
    {
        $request = ['HTTP_USER_AGENT' => Browser::PERSON, 'HTTP_HOST' => 'example.org'];
        $request['HTTP_REFERER'] = "https://$from.example/";
        $site->run(static function () use ($now, $page, $visitors, $request) {
            tally_freeze_time($now);
            foreach ($visitors as $visitor) {
                tally_view($page, ['REMOTE_ADDR' => long2ip(ip2long('198.18.0.0') + $visitor)] + $request);
            }
            tally_member_hit(23);
        });
    }

    private static function flushAt(Site $site, int $now): void
    {
        $site->run(static fn() => tally_freeze_time($now) ?? tally_flush());
    }

    private static function useLimits(Site $site): void
    {
        $now = self::KILLED_AT;
        $limits = self::LIMITS;
        $site->run(static function () use ($now, $limits) {
            tally_freeze_time($now);
            foreach ($limits as $name => [$arguments, $used]) {
                $limit = new \Tally\Limit($name, ...$arguments);
                // Many small attempts make a host take a lease.
                $cost = max(1, intdiv($used, 300));
                times(intdiv($used, $cost), fn() => $limit->attempt('key', $cost));
            }
        });
    }

    /** One is put off, and one is never tried. On MySQL one more is in `tally_webhooks`, and a digest has a row. */
    private static function leaveMessages(Site $site, WebhookServer $hooks): void
    {
        $now = self::KILLED_AT;
        $period = self::FORTY_YEARS;
        $site->run(static function () use ($now, $period) {
            tally_freeze_time($now);
            times(4, fn($n) => tally_notify('digest', 1, 3600, '@json', "Own $n", digest: true));
            times(3, fn($n) => tally_notify('all', 1, $period, '@ntfy', "All $n", cluster: true, digest: true));
            tally_flush();
        });
        $hooks->answer('json', '503');
        $site->run(static fn() => tally_freeze_time($now) ?? tally_notify('put off', 1, 60, '@json', 'Put off'));
        $worker = $site->start(static function () use ($now) {
            tally_freeze_time($now);
            tally_notify('cluster', 1, 60, '@discord', 'Of the cluster', cluster: true);
            tally_notify('untried', 1, 60, '@json, ann@example.org', 'Untried');
            posix_kill(getmypid(), 9);
        });
        Assert::assertSame(-SIGKILL, $worker->wait(), $worker->errors());
    }

    /** Asserts that all of the history is there, and that the site goes on from it. */
    public static function assertWhole(Site $site): void
    {
        $hooks = new WebhookServer();
        $site = $site->with(self::SETTINGS + ['webhooks' => $hooks->setting()]);
        $earlierLog = $site->log();
        self::assertReads($site, self::REOPENED_AT, newViews: 0);
        self::assertLimitsGoOn($site);
        self::view($site, self::REOPENED_AT, '/a', [1, 5], from: 'friend');
        self::assertReads($site, self::REOPENED_AT + 3, newViews: 2);
        self::flushAt($site, self::REOPENED_AT + 3);
        self::assertReads($site, self::REOPENED_AT + 3, newViews: 2);
        self::assertMessagesGoOn($site, $hooks);

        $verified = $site->run(static fn() => tally_admin('verify'));
        Assert::assertSame([], [...$verified['faults'], ...$verified['repaired']]);
        Assert::assertSame($earlierLog, $site->log());
    }

    private static function read(Site $site, int $now): array
    {
        return $site->run(static fn() => tally_freeze_time($now) ?? [
            'site' => tally_hits(),
            'page' => tally_hits('/a'),
            'top' => array_column(tally_top(), 'hits', 'key'),
            'visitors' => [tally_visitors('/a'), tally_visitors('/b')],
            'referrers' => array_map(array_values(...), tally_referrers()),
            'member' => tally_member(23)['hits'],
            'online' => count(tally_members_online()),
            'crowd' => tally_visitors('/crowd'),
            'degraded' => tally_degraded()
        ]);
    }

    /** @param int $newViews Of `/a`, in one call since the history, by visitors who had seen it already. */
    private static function assertReads(Site $site, int $now, int $newViews): void
    {
        $read = self::read($site, $now);
        Assert::assertEqualsWithDelta(self::CROWD, $read['crowd'], self::CROWD / 20);
        $expected = [
            'site' => self::CROWD + 8 + $newViews,
            'page' => 7 + $newViews,
            'top' => ['/crowd' => self::CROWD, '/a' => 7 + $newViews, '/b' => 1],
            'visitors' => [5, 1],
            'referrers' => [['news.example', self::CROWD], ['friend.example', 7 + $newViews], ['blog.example', 1]],
            'member' => $newViews === 0 ? 5 : 6,
            'online' => 1,
            'crowd' => $read['crowd'],
            'degraded' => false
        ];
        Assert::assertSame($expected, $read);
    }

    private static function assertLimitsGoOn(Site $site): void
    {
        $now = self::REOPENED_AT;
        $limits = self::LIMITS;
        $verdicts = $site->run(static function () use ($now, $limits) {
            tally_freeze_time($now);
            $verdicts = [];
            foreach ($limits as $name => [$arguments]) {
                $verdicts[$name] = get_object_vars((new \Tally\Limit($name, ...$arguments))->attempt('key'));
            }
            return $verdicts;
        });
        Assert::assertNotContains(true, array_column($verdicts, 'degraded'));
        $left = array_map(fn(array $verdict) => $verdict['allowed'] ? $verdict['remaining'] : 'refused', $verdicts);
        // The unused part of a lease may go on counting.
        Assert::assertThat($left['leased'], Assert::logicalAnd(Assert::greaterThan(60_000), Assert::lessThan(70_000)));
        $expected = [
            'small' => 1,
            'nearly large' => 999,
            'large' => 28_999,
            'banning' => 'refused',
            'shared' => 1,
            'leased' => $left['leased'],
            'shared ban' => 'refused'
        ];
        Assert::assertSame($expected, $left);
        Assert::assertSame(self::KILLED_AT + self::A_DAY - $now, $verdicts['banning']['retryAfter']);
        Assert::assertGreaterThan(self::A_DAY, $verdicts['shared ban']['retryAfter']);
        Assert::assertSame(3 * self::A_DAY, self::nextBan($site));
    }

    private static function nextBan(Site $site): int
    {
        $now = self::KILLED_AT + self::A_DAY + 1;
        [$arguments] = self::LIMITS['banning'];
        return $site->run(static function () use ($now, $arguments) {
            tally_freeze_time($now);
            $limit = new \Tally\Limit('banning', ...$arguments);
            return times(4, fn() => $limit->attempt('key')->retryAfter)[3];
        });
    }

    private static function assertMessagesGoOn(Site $site, WebhookServer $hooks): void
    {
        self::flushAt($site, self::KILLED_AT + 3601);
        Assert::assertEqualsCanonicalizing(['Put off', 'Untried', 'Own 3 (+2 more)'], $hooks->subjects('json'));
        $keys = array_column($hooks->messages('json'), 'key');
        Assert::assertEqualsCanonicalizing(['put off', 'untried', 'digest'], $keys);
        Assert::assertSame(['Of the cluster'], $hooks->subjects('discord'));
        Assert::assertCount(1, preg_grep('/^Subject: Untried/m', $site->sentMail()));

        // The cluster's digest is not due for years, so its limit is made to end.
        $now = self::KILLED_AT + self::FORTY_YEARS + 1;
        if ($site->database->isMysql()) {
            $site->database->pdo()->exec("UPDATE tally_limits SET log = ''; UPDATE tally_digests SET due = 1");
        }
        self::flushAt($site, $now);
        Assert::assertStringContainsString('All 2 (+1 more)', json_encode($hooks->requests('ntfy')));
        Assert::assertCount(1, $hooks->requests('ntfy'));
    }
}
