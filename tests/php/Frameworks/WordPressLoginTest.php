<?php

namespace Tests\Frameworks;

use Tests\Support\TestCase;
use Tests\Support\WordPress;

/** Each way in is limited. Each part of a test comes from an address of its own. */
final class WordPressLoginTest extends TestCase
{
    private const LOCKED = 'Too many failed logins';

    private WordPress $wp;
    private string $token;

    protected function setUp(): void
    {
        parent::setUp();
        $this->wp = new WordPress($this->site('mysql'), workers: 32);
        $this->token = $this->wp->createToken();
    }

    protected function assertPostConditions(): void
    {
        $this->assertSame([], $this->wp->complaints());
    }

    private function attempt(string $way, string $user, string $password, string $from): array
    {
        $this->wp->web->forgetCookies();
        return $this->wp->web->send(...WordPress::loginRequest($way, $user, $password), from: $from)();
    }

    public function testOf32RacingGuessesFiveAreAnsweredAndThenNotEvenTheRightPassword(): void
    {
        $ways = [['form', WordPress::PASSWORD], ['xml-rpc', WordPress::PASSWORD], ['xml-rpc', $this->token]];
        foreach ([...$ways, ['rest', $this->token]] as $number => [$way, $right]) {
            $from = '127.0.1.' . ($number + 1);
            $rights = $this->wp->web->race(...WordPress::loginRequest($way, 'admin', $right), from: $from);
            $this->assertCount(32, array_filter($rights, WordPress::isIn(...)), $way);

            $this->wp->web->forgetCookies();
            $send = fn(int $n) => $this->wp->web->send(...WordPress::loginRequest($way, 'admin', "no$n"), from: $from);
            $guesses = array_map(fn($answer) => $answer(), array_map($send, range(1, 32)));
            $this->assertCount(5, array_filter($guesses, fn($guess) => !isset($guess['retry-after'])), $way);

            [$ifRight, $ifWrong] = array_map(fn($guess) => $this->attempt($way, 'admin', $guess, $from), [$right, 'x']);
            $this->assertFalse(WordPress::isIn($ifRight), $way);
            $this->assertSame([$ifWrong['status'], $ifWrong['body']], [$ifRight['status'], $ifRight['body']], $way);
            $this->assertTrue(WordPress::isIn($this->attempt($way, 'admin', $right, '127.0.0.1')), $way);
        }
    }

    public function testAllWaysAndNamesCountTogetherAndBansGrow(): void
    {
        $from = '127.0.0.2';
        $guesses = [['form', 'nobody'], ['xml-rpc', 'admin'], ['rest', 'admin'], ['form', 'admin@example.org']];
        foreach ($guesses as [$way, $user]) {
            $this->attempt($way, $user, 'wrong', $from);
            // Neither seeing the form nor a login of one's own counts, or clears anything.
            $this->wp->web->send('/wp-login.php', from: $from)();
            $this->assertTrue(WordPress::isIn($this->attempt('form', 'reader', WordPress::PASSWORD, $from)));
        }
        $this->assertSame(200, $this->attempt('form', 'admin', 'wrong', $from)['status']);
        $refusal = $this->attempt('form', 'admin', WordPress::PASSWORD, $from);
        $this->assertSame([429, '900'], [$refusal['status'], $refusal['retry-after']]);
        $this->assertHas(self::LOCKED . ' from your address. Try again in 15 min', $refusal['body']);

        $this->wp->addCode('tally_freeze_time(' . (time() + 902) . ');');
        $waits = array_map(fn() => $this->attempt('form', 'admin', 'x', $from)['retry-after'] ?? 0, range(1, 6));
        $this->assertSame([0, 0, 0, 0, 0, '3600'], $waits);

        foreach ([3 => false, 1 => true] as $user => $isUnlocked) {
            $this->wp->run(static function () use ($from, $user) {
                $_SERVER['REMOTE_ADDR'] = $from;
                reset_password(get_userdata($user), 'new');
            });
            $answer = $this->attempt('form', 'editor', WordPress::PASSWORD, $from);
            $this->assertSame($isUnlocked, WordPress::isIn($answer));
        }
    }

    public function testVisitorsWithNoAddressAreLimitedTogetherAndAScriptIsNot(): void
    {
        $this->wp->addCode('$_SERVER["REMOTE_ADDR"] = "unix:";');
        $this->wp->run(static fn() => times(9, fn() => wp_authenticate('admin', 'wrong')));
        $this->wp->logIn('admin');
        $this->assertHas('REMOTE_ADDR', $this->wp->web->body('/wp-admin/admin.php?page=tally&tab=logins'));
        $statuses = array_map(fn($n) => $this->attempt('form', 'admin', 'x', "127.0.1.$n")['status'], range(1, 6));
        $this->assertSame([200, 200, 200, 200, 200, 429], $statuses);
    }

    public function testUnlockingTakesTheCapabilityAndANonce(): void
    {
        $wp = $this->wp;
        $wp->web->race(...WordPress::loginRequest('form', 'admin', 'wrong'), from: '127.0.0.2');
        $isLockedOut = fn() => $wp->site->command('limits', 'show', '--reached', '--json')->json() !== [];
        $wp->addCode('add_action("admin_post_nonce", fn() => exit(wp_create_nonce("tally_unlock")));');
        $unlock = fn(string $client, ?string $nonce = null) => $wp->web->post('/wp-admin/admin-post.php', [
            'action' => 'tally_unlock',
            'client' => $client,
            '_wpnonce' => $nonce ?? $wp->web->body('/wp-admin/admin-post.php?action=nonce'),
        ])['status'];

        $wp->logIn('editor');
        $this->assertSame(403, $unlock('127.0.0.2'));
        $this->assertSame(403, $wp->web->get('/wp-admin/admin.php?page=tally')['status']);
        $this->assertSame(403, $wp->web->get('/wp-admin/admin-post.php?action=tally_dashboard')['status']);
        $wp->logIn('admin');
        $this->assertSame([403, 400, true], [$unlock('127.0.0.2', 'forged'), $unlock('<b>'), $isLockedOut()]);
        $this->assertSame([302, false], [$unlock(' 127.0.0.2 '), $isLockedOut()]);

        $page = fn() => $wp->web->body('/wp-admin/admin.php?page=tally&tab=logins', ['X-Forwarded-For: 203.0.113.9']);
        $this->assertStringNotContainsString('tally.trusted_proxies', $page());
        $wp->addCode('$_SERVER["REMOTE_ADDR"] = "198.51.100.1";');
        $this->assertHas('tally.trusted_proxies', $page());
    }
}
