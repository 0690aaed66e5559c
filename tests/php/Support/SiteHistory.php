<?php

namespace Tests\Support;

use PHPUnit\Framework\Assert;

/**
 * A few minutes in the life of a site, which leave everything half done, and what must be found afterwards.
 * One release lives them and another does the finding.
 *
 * The files in tests/fixtures/releases hold this history, so a change to it means making them again.
 */
final class SiteHistory
{
    /** 14 November 2023, 22:13:20 UTC. */
    public const START = 1_700_000_000;
    public const SETTINGS = [
        'members_fields' => 'page',
        'expiry_hosts' => 'example.org',
        'mail_from' => 'site@example.org'
    ];

    private const SEALED_AT = self::START + 100;
    private const KILLED_AT = self::START + 200;
    /** No deferred mail is due again yet. */
    private const REOPENED_AT = self::KILLED_AT + 10;
    /** The cluster goes by the database's clock, which cannot be frozen, so its limits must outlast the fixtures. */
    private const FORTY_YEARS = 40 * 365 * 86400;

    public static function live(Site $site): void
    {
        $smtp = new SmtpServer();
        touch("$smtp->folder/defer");
        $site = $site->with(self::SETTINGS + ['smtp' => $smtp->url]);
        if ($site->database->isMysql()) {
            $site->database->pdo()->exec(
                'CREATE TABLE members (member_id INT PRIMARY KEY, timestamp INT, hits INT, page VARCHAR(99));
                INSERT INTO members VALUES (23, 0, 0, NULL), (24, 0, 0, NULL)'
            );
        }
        self::useEveryFeature($site, self::START);
        self::flushAt($site, self::START + 50);
        self::leaveABatchSealed($site);
        self::useEveryFeature($site, self::KILLED_AT - 40);
        self::leaveMailHalfDelivered($site);
        self::dieWithMailQueued($site);
    }

    private static function useEveryFeature(Site $site, int $now): void
    {
        $site->run(static function () use ($now) {
            tally_freeze_time($now);
            tally_hit('', 5);
            tally_hit("caf\xe9", 7);
            tally_member_hit(23, ['page' => "/at/$now"]);
            tally_member_hit(24);
            InitCEvent(1, 'Event', 2, 86400);
            ShiftCEvent(1, 'Event');
            tally_expiry_hit("http://example.org/$now", '15/6/03', 'ann@example.org', 'Fees');
            tally_bucket('bucket', 10, 0.0001, 3);
            // A read leaves its count in the store.
            tally_hits("caf\xe9");
            // One attempt a second makes a log of several segments.
            for ($second = 0; $second < 40; $second++) {
                tally_freeze_time($now + $second);
                tally_allow('limit', 100, 86400);
            }
        });
    }

    private static function flushAt(Site $site, int $now): void
    {
        self::startFlushAt($site, $now)->result();
    }

    private static function startFlushAt(Site $site, int $now): Process
    {
        return $site->start(static function () use ($now) {
            tally_freeze_time($now);
            tally_flush();
        });
    }

    /**
     * On MySQL the batch has not landed. On SQLite it has, and is not acknowledged.
     *
     * A release has no crash points, so a lock in the database holds the flusher once it has sealed the batch.
     */
    private static function leaveABatchSealed(Site $site): void
    {
        $now = self::SEALED_AT;
        $site->run(static function () use ($now) {
            tally_freeze_time($now);
            tally_hit("caf\xe9", 20);
            tally_hit('/sealed', 300);
        });
        $file = StoreFile::of($site);
        $database = $site->database;
        $database->pdo()->exec($database->isMysql() ? 'LOCK TABLES tally_hits WRITE' : 'BEGIN IMMEDIATE');
        $flusher = self::startFlushAt($site, $now);
        $sealed = fn() => array_column($file->records(StoredRecord::HITS), 'isSealed');
        Machine::waitFor('a sealed batch', fn() => $sealed() === [true, true]);

        if ($database->isMysql()) {
            $flusher->signal(SIGKILL)->wait();
            $database->pdo()->exec('UNLOCK TABLES');
        } else {
            $flusher->signal(SIGSTOP)->waitUntilStopped();
            $beforeTheAcknowledgement = $file->bytes();
            $database->pdo()->exec('ROLLBACK');
            $flusher->signal(SIGCONT)->result();
            $file->put($beforeTheAcknowledgement);
        }
        $database->close();
    }

    /** The server takes mail for ann, defers it for later, and refuses it for gone. */
    private static function leaveMailHalfDelivered(Site $site): void
    {
        $now = self::KILLED_AT;
        $site->run(static function () use ($now) {
            tally_freeze_time($now);
            tally_notify('part', 1, 86400, 'ann@example.org, later@example.org, gone@example.org', 'Part sent');
            tally_notify('deferred', 1, 86400, 'later@example.org', 'Deferred');
            tally_notify('refused', 1, 86400, 'gone@example.org', 'Refused');
            times(3, fn() => tally_notify('throttled', 1, 86400, 'ann@example.org', 'Sent once'));
            tally_admin('send_mail');
        });
    }

    /** On MySQL the cluster's mail is left in `tally_outbox`. With SQLite the cluster is this host. */
    private static function dieWithMailQueued(Site $site): void
    {
        $now = self::KILLED_AT;
        $period = self::FORTY_YEARS;
        $body = self::longBody();
        $worker = $site->start(static function () use ($now, $period, $body) {
            tally_freeze_time($now);
            times(3, fn() => tally_allow('login', 5, $period, cluster: true));
            tally_notify('cluster', 1, $period, 'ann@example.org', 'Of the cluster', $body, cluster: true);
            tally_notify('untried', 1, 86400, 'ann@example.org', 'Untried', $body);
            posix_kill(getmypid(), 9);
        });
        if ($worker->wait() !== -SIGKILL) {
            throw new \RuntimeException("the worker failed before its end: {$worker->errors()}");
        }
    }

    /** It takes more than one record, and is not text. */
    private static function longBody(): string
    {
        return str_repeat("body \xff", 1000);
    }

    /** Asserts that all of the history is there, and that what it left half done is finished exactly once. */
    public static function assertWhole(Site $site): void
    {
        $smtp = new SmtpServer();
        $site = $site->with(self::SETTINGS + ['smtp' => $smtp->url]);
        $earlierLog = $site->log();
        self::assertHalfDone($site);
        self::assertFigures($site, 'before the flush');
        self::flushAt($site, self::REOPENED_AT);
        self::assertFigures($site, 'after the flush');
        self::assertRows($site->database);
        self::assertMailGoesOn($site, $smtp);
        self::assertLimitsGoOn($site);

        $verified = $site->run(static fn() => tally_admin('verify'));
        Assert::assertSame([], [...$verified['faults'], ...$verified['repaired']]);
        Assert::assertSame($earlierLog, $site->log());
    }

    /** Shows that the history did leave the dangers that it was meant to. */
    private static function assertHalfDone(Site $site): void
    {
        $records = StoreFile::of($site)->records(StoredRecord::HITS);
        Assert::assertEqualsCanonicalizing([true, true, false], array_column($records, 'isSealed'));
        $database = $site->database;
        Assert::assertSame($database->isMysql() ? 7 : 327, $database->keyedHits());
        Assert::assertSame($database->isMysql() ? 1 : 0, $database->number('SELECT COUNT(*) FROM tally_outbox'));
    }

    private static function assertFigures(Site $site, string $when): void
    {
        $now = self::REOPENED_AT;
        $period = self::FORTY_YEARS;
        $figures = $site->run(static function () use ($now, $period) {
            tally_freeze_time($now);
            return [
                'site' => tally_hits(),
                'recent' => tally_recent_hits(),
                'top' => array_column(tally_top(), 'hits', 'key'),
                'key' => tally_hits("caf\xe9"),
                'member' => tally_member(23),
                'event reached' => CEventLimitReached(1, 'event'),
                'left of the limit' => tally_limit('limit', 100, 86400, 0)->remaining,
                'wait for the first 40' => tally_limit('limit', 41, 86400, 0)->retryAfter,
                'left in the bucket' => tally_bucket('bucket', 10, 0.0001, 0)->remaining,
                'left in the cluster' => tally_limit('login', 5, $period, 0, cluster: true)->remaining,
                'expired' => array_column(tally_admin('expiry_list')['live'], 'url')
            ];
        });
        $lastUse = self::KILLED_AT - 40;
        $expected = [
            'site' => 10,
            'recent' => 10,
            'top' => ['/sealed' => 300, "caf\xe9" => 34],
            'key' => 34,
            'member' => ['hits' => 2, 'seen' => $lastUse, 'page' => "/at/$lastUse"],
            'event reached' => 1,
            'left of the limit' => 20,
            'wait for the first 40' => self::START + 39 + 86400 - $now,
            'left in the bucket' => 4,
            'left in the cluster' => 2,
            'expired' => ['http://example.org/' . self::START, "http://example.org/$lastUse"]
        ];
        Assert::assertSame($expected, $figures, $when);
    }

    private static function assertRows(Database $database): void
    {
        $lastUse = self::KILLED_AT - 40;
        Assert::assertSame(10, $database->siteHits());
        Assert::assertEquals(['/sealed' => 300, "caf\xe9" => 34], $database->hitsByKey());
        Assert::assertEquals([23 => 2, 24 => 2], $database->pairs('SELECT member_id, hits FROM members'));
        Assert::assertEquals([[$lastUse, self::START, 0]], $database->rows('SELECT t1, t2, t3 FROM ceventlog'));
        Assert::assertSame(2, $database->number('SELECT COUNT(*) FROM `expirydata-live`'));
        Assert::assertSame(0, $database->number('SELECT COUNT(*) FROM tally_outbox'));
    }

    /** To be called after the first flush, which sends only the mail that was never tried. */
    private static function assertMailGoesOn(Site $site, SmtpServer $smtp): void
    {
        $bodies = array_column($smtp->mails(), 'body', 'subject');
        Assert::assertEquals(['Of the cluster' => self::longBody(), 'Untried' => self::longBody()], $bodies);
        $later = ['later@example.org'];
        $gone = ['gone@example.org'];
        $refused = ['waiting' => [], 'refused' => $gone, 'attempts' => 1];
        $expected = [
            'Part sent' => ['waiting' => $later, 'refused' => $gone, 'attempts' => 1],
            'Deferred' => ['waiting' => $later, 'refused' => [], 'attempts' => 1],
            'Refused' => $refused
        ];
        Assert::assertEquals($expected, self::progressOfMail($site));
        $queued = array_column(self::outbox($site), null, 'subject');
        Assert::assertStringContainsString('try later', $queued['Deferred']['reason']);
        Assert::assertStringContainsString('no such user', $queued['Refused']['reason']);

        self::flushAt($site, self::REOPENED_AT + 60);
        $retried = array_slice($smtp->mails(), count($bodies));
        Assert::assertEquals(['Part sent' => $later, 'Deferred' => $later], array_column($retried, 'to', 'subject'));
        Assert::assertCount(4, $smtp->mails());
        foreach ($retried as $mail) {
            $id = $queued[$mail['subject']]['id'];
            Assert::assertSame("<$id." . self::KILLED_AT . '@example.org>', $mail['message-id']);
        }
        $expected = ['Part sent' => ['attempts' => 2] + $refused, 'Refused' => $refused];
        Assert::assertEquals($expected, self::progressOfMail($site));
    }

    private static function outbox(Site $site): array
    {
        $now = self::REOPENED_AT;
        return $site->run(static function () use ($now) {
            tally_freeze_time($now);
            return tally_admin('outbox');
        });
    }

    /** By subject. */
    private static function progressOfMail(Site $site): array
    {
        $progress = [];
        foreach (self::outbox($site) as $mail) {
            $progress[$mail['subject']] = [
                'waiting' => $mail['waiting'],
                'refused' => $mail['refused'],
                'attempts' => $mail['attempts']
            ];
        }
        return $progress;
    }

    private static function assertLimitsGoOn(Site $site): void
    {
        $now = self::REOPENED_AT + 60;
        $period = self::FORTY_YEARS;
        $allowed = $site->run(static function () use ($now, $period) {
            tally_freeze_time($now);
            $allowed = [
                'limit' => array_sum(times(30, fn() => tally_allow('limit', 100, 86400))),
                'cluster' => array_sum(times(5, fn() => tally_allow('login', 5, $period, cluster: true))),
                'cluster mail' => tally_notify('cluster', 1, $period, 'ann@example.org', 'Again', cluster: true)
            ];
            tally_freeze_time($now + 86400);
            tally_notify('throttled', 1, 86400, 'ann@example.org', 'Next');
            $allowed['next day'] = preg_grep('/^Next/', array_column(tally_admin('outbox'), 'subject'));
            return $allowed;
        });
        $allowed['next day'] = array_values($allowed['next day']);
        $expected = ['limit' => 20, 'cluster' => 2, 'cluster mail' => false, 'next day' => ['Next (+2 more)']];
        Assert::assertSame($expected, $allowed);
    }
}
