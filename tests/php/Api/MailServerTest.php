<?php

namespace Tests\Api;

use Tests\Support\Link;
use Tests\Support\Machine;
use Tests\Support\Process;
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
}
