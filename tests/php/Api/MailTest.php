<?php

namespace Tests\Api;

use Tests\Support\Machine;
use Tests\Support\Site;
use Tests\Support\SmtpServer;
use Tests\Support\TestCase;

final class MailTest extends TestCase
{
    private SmtpServer $smtp;

    private function mailing(string $mode = 'plain'): Site
    {
        $this->smtp = new SmtpServer($mode);
        return $this->site(settings: [
            'smtp' => $this->smtp->url,
            'admin_email' => 'admin@example.org',
            'mail_from' => 'Shop <shop@example.org>'
        ]);
    }

    public function testSimultaneousCallsSendExactlyTheLimit(): void
    {
        $site = $this->mailing();
        Site::race([$site], 32, static fn() => AdminMessageNotify());
        $this->assertSame(2, array_sum(Site::race([$site], 32, static fn() => tally_notify(
            'k',
            2,
            3600,
            'a@example.org',
            'Race'
        ))));
        $this->assertSame(['New adm msg', 'New adm msg', 'Race', 'Race'], $this->smtp->subjects());
        $this->assertSame([['admin@example.org'], "New message to admin!\r\n"], [
            $this->smtp->mails()[0]['to'],
            $this->smtp->mails()[0]['body']
        ]);
    }

    public function testSteadyTrafficNeverSilencesTheMailNorExceedsTwoADay(): void
    {
        $start = self::NOON;
        $this->mailing()->run(static fn() => times(30 * 24, function ($hour) use ($start) {
            tally_freeze_time($start + ( 3600 * $hour ));
            AdminMessageNotify();
            if ($hour % 5 === 0) {
                tally_flush();
            }
        }));
        $times = array_map(strtotime(...), array_column($this->smtp->mails(), 'date'));
        sort($times);
        $this->assertCount(58, $times);
        $this->assertGreaterThan(86400, min(array_map(fn($n) => $times[$n + 2] - $times[$n], range(0, 55))));
        $this->assertSame(28, array_count_values($this->smtp->subjects())['New adm msg (+23 more)']);
    }

    public function testTheNextMailCountsWhatWasHeldBack(): void
    {
        $this->mailing()->run(static fn() => array_map(function ($time) {
            tally_freeze_time($time);
            tally_notify('k', 1, 60, 'a@example.org', 'Disk');
        }, [...array_fill(0, 38, 1000000), 2000000, 3000000]));
        $this->assertSame(['Disk', 'Disk (+37 more)', 'Disk'], $this->smtp->subjects());
    }

    public function testUsersTextStaysText(): void
    {
        $subject = trim(str_repeat('Größe 😀 ', 20));
        $bodies = [
            implode(array_map(chr(...), range(0, 255))),
            "a\r\n.\r\nQUIT\r\nné " . str_repeat('x', 2000) . "\r\n",
            str_repeat("\xff", 131072)
        ];
        $this->mailing()->run(static fn() => array_map(fn($body) => tally_notify(
            $body,
            1,
            9,
            ' Ann <a@example.org>; ',
            "$subject\r\nBcc: b@example.org",
            $body
        ), $bodies));
        $this->assertEqualsCanonicalizing($bodies, array_column($this->smtp->mails(), 'body'));
        foreach ($this->smtp->mails() as $mail) {
            $this->assertSame(["$subject Bcc: b@example.org", ['a@example.org'], null], [
                $mail['subject'],
                $mail['to'],
                $mail['bcc'] ?? null
            ]);
            $this->assertMatchesRegularExpression('/^<\S+@example.org>$/', $mail['message-id']);
            $this->assertEqualsWithDelta(time(), strtotime($mail['date']), 60);
            $this->assertSame(['Shop <shop@example.org>', 'Shop <shop@example.org>'], [
                $mail['from'],
                $mail['reply-to']
            ]);
        }
    }

    public function testARefusedRecipientCostsOnlyItselfAndIsKept(): void
    {
        $site = $this->mailing();
        $site->run(static fn() => tally_notify('k', 1, 9, 'a@example.org, gone@example.org, b@example.org', 'Three'));
        $site->flush();
        $this->assertSame([['a@example.org', 'b@example.org']], array_column($this->smtp->mails(), 'to'));
        [$kept] = $site->command('outbox', '--json')->json();
        $this->assertSame([['gone@example.org'], []], [$kept['refused'], $kept['waiting']]);
        $this->assertHas('no such user', $kept['reason']);
        $this->assertExit(1, $site->command('outbox', 'retry', $kept['id']));
        $this->assertExit(0, $site->command('outbox', 'drop', $kept['id']));
        $this->assertSame([1, []], [count($this->smtp->mails()), $site->command('outbox', '--json')->json()]);
    }

    public function testADeferredMailIsRetriedAfterABackOffWithItsMessageId(): void
    {
        $site = $this->mailing();
        touch("{$this->smtp->folder}/defer");
        $site->run(static fn() => tally_notify('k', 1, 9, 'a@example.org, later@example.org', 'Two'));
        unlink("{$this->smtp->folder}/defer");
        $this->assertSame(0, $site->flush()['mail']['sent']);
        $site->run(static fn() => tally_freeze_time(time() + 31) ?? tally_tick());
        $this->assertSame([['a@example.org'], ['later@example.org']], array_column($this->smtp->mails(), 'to'));
        $this->assertCount(1, array_unique(array_column($this->smtp->mails(), 'message-id')));
    }

    public function testMailOutlastsADeadServerAndNeedsNoDatabase(): void
    {
        $site = $this->mailing()->with(['database' => $this->deadDatabase()]);
        $this->smtp->process->stop();
        $site->run(static fn() => AdminMessageNotify());
        $this->assertSame(1, $site->status()['outbox']['waiting']);
        $this->assertHas('cannot use the mail server', $site->status()['outbox']['error']);
        $this->smtp->start();
        $this->assertFalse($site->run(static fn() => saveHitsToDb()));
        $this->assertSame([['New adm msg'], null], [$this->smtp->subjects(), $site->status()['outbox']['error']]);
    }

    /**
     * @testWith ["starttls", "smtp"]
     *           ["tls", "smtps"]
     */
    public function testTlsAndLogin(string $mode, string $scheme): void
    {
        $site = $this->mailing($mode);
        $ca = Machine::certificate()[0];
        $at = "localhost:{$this->smtp->port}";
        $site->with(['smtp' => "$scheme://ann:wrong@$at?ca=$ca"])->run(static fn() => AdminMessageNotify());
        $this->assertHas('535', $site->status()['outbox']['error']);
        $this->assertHas(
            'certificate',
            $site->with(['smtp' => "$scheme://ann:p%40ss%20word@$at"])->flush()['mail']['error']
        );
        $file = $site->write('password', "p@ss word\r\n");
        $site->with(['smtp' => "$scheme://ann@$at?ca=$ca", 'smtp_password_file' => $file])->flush();
        $this->assertSame(['New adm msg'], $this->smtp->subjects());
    }

    public function testSendmailPathGetsTheMailAndItsFailureKeepsIt(): void
    {
        $site = $this->site();
        $site->with(['sendmail_path' => 'echo no room >&2; exit 75'])->run(static function () {
            pcntl_signal(SIGCHLD, SIG_IGN);
            tally_notify('k', 1, 9, 'a@example.org', '$(touch x)', 'Body');
        });
        $this->assertHas('exit code 75: no room', $site->status()['outbox']['error']);
        $site->flush();
        $this->assertMatchesRegularExpression(
            '/^Subject: \$\(touch x\)\n.*^To: a@example.org\n.*\n\nBody$/ms',
            $site->sentMail()[0]
        );
    }

    public function testTallyAlertsOnceWhenFlushesKeepFailingOrTheStoreFills(): void
    {
        $site = $this->mailing()->with([
            'database' => $this->deadDatabase(),
            'alert_email' => 'ops@example.org',
            'max_size' => '4M'
        ]);
        $site->run(static fn() => times(2, fn() => tally_hit() && saveHitsToDb()));
        $this->assertSame([], $this->smtp->subjects());
        $site->run(
            static fn() => (
                times(5, fn() => saveHitsToDb())
                && times(60000, fn($n) => tally_hit("k$n"))
                && times(3, fn() => saveHitsToDb())
            )
        );
        $this->assertSame(
            [' flushes keep failing', ' the store is nearly full'],
            array_map(fn($subject) => explode(':', $subject)[1], $this->smtp->subjects())
        );
    }

    public function testAnyAddressThatAMailProgramTakesIsDelivered(): void
    {
        $written = [
            'Ann Lee (Ops) <ann@example.org>',
            'ann@example.org (Ann Lee)',
            'a@example.org,,b@example.org',
            '=?UTF-8?B?SsO2cmc=?= <j@example.org>'
        ];
        $this->mailing()->run(static fn() => array_map(fn($to) => tally_notify($to, 1, 9, $to, md5($to)), $written));

        $mails = array_column($this->smtp->mails(), null, 'subject');
        $this->assertSame(
            [['ann@example.org'], ['ann@example.org'], ['a@example.org', 'b@example.org'], ['j@example.org']],
            array_map(fn($to) => $mails[md5($to)]['to'], $written)
        );
        $this->assertSame('Jörg <j@example.org>', $mails[md5($written[3])]['to-header']);
    }

    public function testASubjectWithNoSpaceIsFolded(): void
    {
        $this->mailing()->run(static fn() => tally_notify('k', 1, 9, 'a@example.org', str_repeat('x', 1500)));
        $this->assertSame([str_repeat('x', 1500)], $this->smtp->subjects());
    }
}
