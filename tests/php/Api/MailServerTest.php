<?php

namespace Tests\Api;

use Tests\Support\Link;
use Tests\Support\Machine;
use Tests\Support\Site;
use Tests\Support\SmtpServer;
use Tests\Support\TestCase;

/** Mail servers as they really answer. */
final class MailServerTest extends TestCase
{
    private SmtpServer $smtp;

    private function mailing(string $options = ''): Site
    {
        $this->smtp = new SmtpServer();
        return $this->site(settings: ['smtp' => $this->smtp->url . $options]);
    }

    private function notify(Site $site, array $wrapper = []): void
    {
        $site->run(static fn() => tally_notify(uniqid(), 1, 9, 'a@example.org', 'Hello'), $wrapper);
    }

    /**
     * @testWith ["web1", "", "[127.0.0.1]"]
     *           ["web1.example.org", "", "web1.example.org"]
     *           ["web1", "?helo=mail.example.org", "mail.example.org"]
     *           ["web1", "?helo=192.0.2.7", "[192.0.2.7]"]
     */
    public function testTheGreetingGivesAFullNameOrAnAddress(string $host, string $options, string $helo): void
    {
        $site = $this->mailing($options);
        touch("{$this->smtp->folder}/full-names");
        $this->notify($site, ['unshare', '--uts', 'sh', '-c', 'hostname "$0" && exec "$@"', $host]);
        $this->assertSame([$helo], array_column($this->smtp->mails(), 'helo'));
    }

    /**
     * @testWith ["?helo=a%0D%0ARSET", "helo= that is no host name"]
     *           ["?ehlo=mail.example.org", "\"ehlo\""]
     */
    public function testABadOptionIsNamedAndTheMailWaits(string $options, string $named): void
    {
        $site = $this->mailing($options);
        $this->notify($site);
        $this->assertSame(1, $site->status()['outbox']['waiting']);
        $this->assertHas($named, $site->status()['outbox']['error']);
    }

    public function testTheWrongSchemeForThePortSuggestsTheOther(): void
    {
        $site = $this->mailing();
        $this->notify($site->with(['smtp' => "smtps://127.0.0.1:{$this->smtp->port}"]));
        $this->assertHas('try smtp://', $site->status()['outbox']['error']);

        // Port 465 is free in a network of the test's own.
        $listen = 'ip link set lo up && exec python3 -c "$0" "$@"';
        $python = 'import socket, subprocess, sys; s = socket.create_server(("127.0.0.1", 465)); '
            . 'sys.exit(subprocess.call(sys.argv[1:]))';
        $flushed = $site->with(['smtp' => 'smtp://127.0.0.1:465'])
            ->run(static fn() => tally_flush(), ['unshare', '--net', 'sh', '-c', $listen, $python]);
        $this->assertHas('try smtps://', $flushed['mail']['error']);
    }

    /**
     * @testWith ["rcpt", "504 5.5.2 <web1>: Helo command rejected: need fully-qualified hostname"]
     *           ["rcpt", "550 5.1.0 <www@web1>: Sender address rejected: User unknown"]
     *           ["rcpt", "554 5.7.1 Relay access denied"]
     *           ["data", "550 5.7.26 Unauthenticated email is not accepted"]
     */
    public function testAMailThatIsTurnedAwayForTheSitesSetUpIsShownAndSentOnceThatIsMended($at, $reply): void
    {
        $site = $this->mailing();
        file_put_contents($mood = "{$this->smtp->folder}/answer-$at", $reply);
        $this->notify($site);
        $outbox = $site->status()['outbox'];
        $this->assertSame([1, 0], [$outbox['waiting'], $outbox['refused']]);
        $this->assertHas(substr($reply, 4), $outbox['error']);

        unlink($mood);
        $site->flush();
        $this->assertSame([['Hello'], null], [$this->smtp->subjects(), $site->status()['outbox']['error']]);
    }

    /**
     * @testWith ["rcpt", "550 5.1.1 The account does not exist"]
     *           ["data", "552 5.3.4 Message too big"]
     */
    public function testAMailIsGivenUpForAFaultOfItsOwn(string $at, string $reply): void
    {
        $site = $this->mailing();
        file_put_contents("{$this->smtp->folder}/answer-$at", $reply);
        $this->notify($site);
        $outbox = $site->status()['outbox'];
        $this->assertSame([0, 1], [$outbox['waiting'], $outbox['refused']]);
    }

    public function testADeferredMailOutlastsWeeksOfAFaultyNameService(): void
    {
        $site = $this->mailing();
        file_put_contents($mood = "{$this->smtp->folder}/answer-rcpt", '450 4.1.2 Domain not found');
        $this->notify($site);
        $site->run(static fn() => times(30, fn($day) => tally_freeze_time(time() + 86400 * $day) ?? tally_flush()));
        unlink($mood);
        $site->flush();
        $this->assertSame(['Hello'], $this->smtp->subjects());
    }

    /**
     * @testWith [1, 0]
     *           [64, 0]
     *           [65, 0]
     *           [67, 1]
     *           [68, 0]
     *           [69, 0]
     *           [77, 0]
     *           [78, 0]
     *           [127, 0]
     */
    public function testOfSendmailsExitCodesOnlyAnUnknownUserGivesTheMailUp(int $code, int $refused): void
    {
        $site = $this->site();
        $this->notify($site->with(['sendmail_path' => "head -c 50000000 /dev/zero >&2; exit $code"]));
        $site->flush();
        $this->assertSame([$refused, 1 - $refused], [$site->status()['outbox']['refused'], count($site->sentMail())]);
    }

    public function testQueueingDoesNotEndTheBackOffOfAServerThatFailed(): void
    {
        $site = $this->mailing();
        $link = new Link($this->smtp->port);
        $site = $site->with(['smtp' => "smtp://127.0.0.1:$link->address"]);
        file_put_contents($mood = "{$this->smtp->folder}/answer-rcpt", '421 4.3.2 Shutting down');
        $now = time();
        for ($request = 0; $request < 20; $request++) {
            $site->run(static fn() => tally_freeze_time($now) ?? tally_notify(uniqid(), 1, 9, 'a@example.org', 'Hi'));
        }
        $this->assertSame(1, $link->connections());

        unlink($mood);
        $site->run(static fn() => tally_freeze_time($now + 6) ?? tally_tick());
        $this->assertSame([2, 20], [$link->connections(), count($this->smtp->mails())]);
    }

    public function testALongOutboxIsNotReadIntoMemory(): void
    {
        $site = $this->site(settings: ['smtp' => 'smtp://127.0.0.1:' . Machine::port(), 'max_size' => '256M']);
        $site->run(static function () {
            $body = str_repeat('x', 131072);
            times(300, fn($n) => tally_notify("$n", 1, 9, 'a@b.org', 'Hi', $body));
        });

        // 39 MB wait. Past this limit, an allocation ends the process.
        $counts = $site->run(static function () {
            tally_hit();
            preg_match('/VmData:\s+(\d+)/', file_get_contents('/proc/self/status'), $data);
            posix_setrlimit(POSIX_RLIMIT_DATA, $most = ($data[1] << 10) + (20 << 20), $most);
            return [tally_flush()['mail']['sent'], tally_status()['outbox']['waiting']];
        });
        $this->assertSame([0, 300], $counts);
    }

    public function testSendmailGetsTheExtraParametersThatMailWouldPass(): void
    {
        $site = $this->site();
        $program = $site->write('sendmail', "cat > /dev/null; printf '%s|' \"\$@\" >> $site->folder/arguments\n");
        $site = $site->with([
            'sendmail_path' => "sh $program -t",
            'mail.force_extra_parameters' => '-fbounce@example.org -F "Ann Lee" $HOME;'
        ]);
        $site->run(static fn() => mail('a@example.org', 'Hello', ''));
        $ofMail = file_get_contents("$site->folder/arguments");
        unlink("$site->folder/arguments");

        $this->notify($site);
        $this->assertSame('-t|-fbounce@example.org|-F|Ann Lee|$HOME;|', $ofMail);
        $this->assertSame($ofMail, file_get_contents("$site->folder/arguments"));
    }

    public function testNotifySendsATestMessageAndShowsTheAnswer(): void
    {
        $site = $this->mailing();
        $this->assertMatchesRegularExpression(
            '/^ann@example.org +sent +250 OK$/m',
            $this->assertExit(0, $site->command('notify', 'ann@example.org'))->output()
        );
        $this->assertSame([['ann@example.org']], array_column($this->smtp->mails(), 'to'));

        $this->assertHas('no such user', $this->assertExit(1, $site->command('notify', 'gone@example.org'))->output());
        $this->assertHas('must be mail addresses', $this->assertExit(64, $site->command('notify', 'ann'))->errors());
        $this->smtp->process->stop();
        $this->assertHas('refused', $this->assertExit(1, $site->command('notify', 'ann@example.org'))->errors());
        $this->assertFileDoesNotExist($site->store());
    }
}
