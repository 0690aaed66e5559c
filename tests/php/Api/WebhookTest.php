<?php

namespace Tests\Api;

use Tests\Support\Machine;
use Tests\Support\Pages;
use Tests\Support\Site;
use Tests\Support\SmtpServer;
use Tests\Support\TestCase;
use Tests\Support\WebhookServer;

/** What reaches each service, and what never shows. */
final class WebhookTest extends TestCase
{
    private const ALL = '@slack, @discord, @ntfy, @json';
    private const CHATS = ['slack', 'discord', 'ntfy'];

    private WebhookServer $hooks;

    private function posting(array $settings = [], bool $hasTls = false): Site
    {
        $this->hooks = new WebhookServer($hasTls);
        return $this->site(settings: $settings + ['webhooks' => $this->hooks->setting()]);
    }

    public function testOneCallReachesEveryServiceAndTheMailWithTheDatabaseDown(): void
    {
        $smtp = new SmtpServer();
        $site = $this->posting(['smtp' => $smtp->url, 'database' => $this->deadDatabase()]);
        $to = 'ann@example.org, ' . self::ALL;
        $this->assertTrue($site->run(static fn() => tally_notify('disk', 1, 60, $to, 'Disk full', "Größe: 99%\n")));

        foreach (self::CHATS as $chat) {
            $this->assertSame(["Disk full\nGröße: 99%"], array_column($this->hooks->messages($chat), 'text'));
        }
        [$mail] = $smtp->mails();
        $this->assertSame([['ann@example.org'], 'ann@example.org'], [$mail['to'], $mail['to-header']]);
        $id = substr($mail['message-id'], 1, 16);
        $this->assertEquals(
            [['site' => 'main', 'key' => 'disk', 'subject' => 'Disk full', 'body' => "Größe: 99%\n", 'id' => $id]],
            $this->hooks->messages('json')
        );
        $outbox = $site->status()['outbox'];
        $this->assertSame([0, 5], [$outbox['waiting'], $outbox['sent']]);
        $this->assertSame([], preg_grep('/the database/', array_filter(explode("\n", $site->log())), PREG_GREP_INVERT));
    }

    public function testTextStaysText(): void
    {
        $subject = '<!channel> @everyone <@1> *b* & _c_';
        $body = "# Title\n> quote\n[a](https://a.example/b_c) `d` ||e|| \\\r\nClick: https://a.example\n\xff";
        $to = self::ALL;
        $this->posting()->run(static fn() => tally_notify('k', 1, 60, $to, "$subject\r\nEmail: a@b.example", $body));
        $text = "$subject Email: a@b.example\n" . str_replace("\xff", "\u{fffd}", $body);
        foreach (self::CHATS as $chat) {
            $this->assertSame([['text' => $text, 'markup' => false, 'long' => false]], $this->hooks->messages($chat));
        }
    }

    public function testTextThatIsTooLongIsCutAtACharacterAndSaysSo(): void
    {
        $to = self::ALL;
        $body = str_repeat('é<😀*', 16_384);
        $this->posting()->run(static fn() => [
            tally_notify('k', 2, 60, $to, 'Long', $body),
            tally_notify('k', 2, 60, $to, ''),
        ]);
        foreach (self::CHATS as $chat) {
            [$long, $empty] = $this->hooks->messages($chat);
            $this->assertSame([false, false, '(no subject)'], [$long['markup'], $long['long'], $empty['text']]);
            $this->assertStringEndsWith('… (cut)', $long['text']);
            $this->assertStringStartsWith(substr($long['text'], 0, -strlen('… (cut)')), "Long\n$body");
            $this->assertGreaterThan(1000, mb_strlen($long['text']));
        }
        $this->assertSame($body, $this->hooks->messages('json')[0]['body']);
    }

    public function testMessagesArriveInOrderAndSlackGetsOneASecond(): void
    {
        $this->posting()->run(static fn() => times(3, fn($n) => tally_notify('k', 9, 60, '@slack @json', "No. $n")));
        $this->assertSame([200, 200, 200], array_column($this->hooks->requests('slack'), 'status'));
        $this->assertSame(['No. 0', 'No. 1', 'No. 2'], $this->hooks->subjects('slack'));
        $this->assertSame(['No. 0', 'No. 1', 'No. 2'], $this->hooks->subjects('json'));
    }

    public function testRacingScriptsPostEachMessageOnce(): void
    {
        $site = $this->posting();
        Site::race([$site], 16, static fn() => tally_notify('k', 10, 60, '@json, @ntfy', 'From ' . getmypid()));
        $this->assertCount(10, array_unique($this->hooks->subjects('json')));
        $this->assertCount(20, $this->hooks->requests());
    }

    public function testAPageCanGiveNeitherAnUnknownNameNorAUrl(): void
    {
        $site = $this->posting();
        $url = "http://127.0.0.1:{$this->hooks->port}/json/x";
        $errors = $site->run(static fn() => array_map(
            fn($to) => attempt(fn() => tally_notify('k', 1, 60, $to, 'No')),
            ['@json, @nobody', $url, "@json+$url"]
        ));
        $this->assertSame('ValueError: tally_notify(): $to names @nobody, which is not in tally.webhooks', $errors[0]);
        $this->assertHas('$to must not be a URL', $errors[1]);
        $this->assertHas('$to must not be a URL', $errors[2]);
        $this->assertSame([], $this->hooks->requests());
    }

    public function testTheDropInNameAndTallysOwnAlertsGoToAChatWithNoMailSetUp(): void
    {
        $site = $this->posting(['admin_email' => '@ntfy', 'alert_email' => '@json', 'sendmail_path' => '/nonexistent']);
        $site->run(static fn() => times(3, fn() => AdminMessageNotify()));
        $this->assertSame(['New adm msg', 'New adm msg'], $this->hooks->subjects('ntfy'));
        $this->assertExit(0, $site->command('check'));

        $site->run(static fn() => tally_notify('k', 1, 60, 'ann@example.org', 'Cannot leave'));
        $site->flush();
        $this->assertSame(['Tally on ' . gethostname() . ': mail not delivered'], $this->hooks->subjects('json'));
    }

    public function testTheWebmasterOfExpiredPagesMayBeAWebhook(): void
    {
        $pages = new Pages();
        $site = $this->posting(['expiry_hosts' => $pages->host, 'expiry_webmaster' => '@json']);
        $url = $pages->put('old.html', '<img src="/expirychecker.php?expiry=2020-01-01">');
        $wednesday = self::NOON;
        $site->run(static fn() => tally_freeze_time($wednesday) ?? tally_expiry_hit($url, '2020-01-01', ''));
        $site->run(static fn() => tally_freeze_time($wednesday) ?? tally_expiry_run());
        $site->run(static fn() => tally_freeze_time($wednesday + 5 * 86400) ?? tally_expiry_run());
        [$reminder] = $this->hooks->messages('json');
        $this->assertSame('expiry', $reminder['key']);
        $this->assertHas($url, $reminder['body']);
    }

    public function testAWebhookThatIsGoneIsReportedToTheOtherRecipients(): void
    {
        $site = $this->posting(['alert_email' => 'ann@example.org, @slack']);
        $this->hooks->answer('slack', '410');
        $site->run(static fn() => tally_notify('k', 1, 60, '@slack', 'Lost?'));
        $site->flush();
        [$alert] = $site->sentMail();
        $this->assertHas('webhook failing', $alert);
        $this->assertHas('@slack did not take a message: 410 Gone', quoted_printable_decode($alert));
        $this->assertSame(1, $site->status()['outbox']['waiting']);
    }

    public function testASecondWebhookThatFailsIsNewsAndSoIsTheFirstToANewReader(): void
    {
        $site = $this->posting(['alert_email' => '@json']);
        $alerts = [];
        foreach (['slack', 'slack', 'discord', 'discord'] as $service) {
            $this->hooks->answer($service, '404');
            $site->run(static fn() => tally_notify('k', 9, 60, "@$service", 'Lost?'));
            $site->flush();
            $alerts[] = count($this->hooks->messages('json'));
        }
        $this->assertSame([1, 1, 2, 2], $alerts);
        $this->assertHas('@discord did not take a message', $this->hooks->messages('json')[1]['body']);

        $site->with(['alert_email' => '@ntfy'])->flush();
        $this->assertSame(['Tally on ' . gethostname() . ': webhook failing'], $this->hooks->subjects('ntfy'));
    }

    public function testACertificateIsVerifiedAndCheckSendsNoMessage(): void
    {
        $site = $this->posting(hasTls: true);
        $site->run(static fn() => tally_notify('k', 1, 60, '@json', 'Secure'));
        $this->assertHas('certificate: UnknownIssuer', $site->log());
        $check = $this->assertExit(2, $site->command('check'))->output();
        $this->assertMatchesRegularExpression('/@ntfy cannot be reached: .*certificate: UnknownIssuer/', $check);

        $site->environment['SSL_CERT_FILE'] = Machine::certificate()[0];
        $this->assertHas('the server of @ntfy can be reached', $site->command('check')->output());
        $this->assertSame([], $this->hooks->requests());
        $site->flush();
        $this->assertSame(['Secure'], $this->hooks->subjects('json'));
        $this->assertExit(0, $site->command('check'));

        $byAnotherName = $site->with(['webhooks' => str_replace('localhost', '127.0.0.1', $this->hooks->setting())]);
        $this->assertHas('not valid for', $this->assertExit(1, $byAnotherName->command('notify', '@json'))->output());
    }

    public function testALoginAndOptionsInTheAddressAreKept(): void
    {
        $site = $this->posting();
        $server = "127.0.0.1:{$this->hooks->port}";
        $webhooks = "a=ntfy+http://ann:p%40ss@$server/ntfy/t";
        $webhooks .= ", b=discord+http://$server/discord/t?thread_id=7&wait=false";
        $this->assertExit(0, $site->with(['webhooks' => $webhooks])->command('notify', '@a, @b'));
        $this->assertSame('Basic ' . base64_encode('ann:p@ss'), $this->hooks->requests('ntfy')[0]['authorization']);
        $this->assertSame('/discord/t?thread_id=7&wait=true', $this->hooks->requests('discord')[0]['path']);
    }

    public function testAnAddressShowsNowhere(): void
    {
        $site = $this->posting(['alert_email' => 'ann@example.org']);
        $secret = WebhookServer::SECRET;
        $site->settings['webhooks'] .= ", typo=slak+https://a.example/$secret, json+https://a.example/$secret";
        foreach (['slack' => '404', 'discord' => '302', 'ntfy' => 'cut', 'json' => '400'] as $service => $mood) {
            $this->hooks->answer($service, $mood);
        }
        $to = self::ALL . ', @typo';
        $shown = [print_r($site->run(static fn() => [tally_notify('k', 1, 60, $to, 'S'), tally_flush()]), true)];
        $commands = [['check'], ['status', '--json'], ['metrics'], ['outbox'], ['flush'], ['notify', $to]];
        foreach ($commands as $words) {
            $command = $site->command(...$words);
            $shown[] = $command->output() . $command->errors();
        }
        $info = $this->assertExit(0, $site->php(['--ri', 'tally']))->output();
        $this->assertHas('tally.webhooks => slack=slack+***, ', $info);
        $all = implode([...$shown, $info, $site->log(), ...$site->sentMail(), file_get_contents($site->store())]);
        foreach (['404 Not Found', 'redirects are not followed', '400 Bad Request', '@typo', 'entry 6'] as $cause) {
            $this->assertHas($cause, implode($shown));
        }
        $this->assertStringNotContainsString($secret, $all);
        $this->assertStringNotContainsString(":{$this->hooks->port}", $all);
    }
}
