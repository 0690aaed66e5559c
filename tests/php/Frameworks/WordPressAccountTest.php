<?php

namespace Tests\Frameworks;

use Tests\Support\TestCase;
use Tests\Support\WordPress;

/** Logins behind a proxy, where an address may be shared or forged. */
final class WordPressAccountTest extends TestCase
{
    private const PROXY = '10.0.0.5';
    private const LOGINS = '/wp-admin/admin.php?page=tally&tab=logins';

    private WordPress $wp;

    protected function setUp(): void
    {
        parent::setUp();
        $this->wp = new WordPress($this->site('mysql'), workers: 8);
        // A test cannot connect from just any address. And a hundred hashes at WordPress's own cost take long.
        $this->wp->addCode('
            if (isset($_SERVER["HTTP_X_PEER"])) $_SERVER["REMOTE_ADDR"] = $_SERVER["HTTP_X_PEER"];
            add_filter("wp_hash_password_options", fn () => ["cost" => 4]);
        ');
    }

    protected function assertPostConditions(): void
    {
        $this->assertSame([], $this->wp->complaints());
    }

    /** From a browser with no cookie but the device cookie given. Returns the function that waits for the answer. */
    private function send(
        string $user,
        string $password,
        ?string $client,
        string $peer = self::PROXY,
        string $way = 'form',
        ?string $device = null
    ): \Closure {
        $this->wp->web->forgetCookies();
        if ($device !== null) {
            $this->wp->web->setCookie('tally_device', $device);
        }
        [$path, $headers, $body] = WordPress::loginRequest($way, $user, $password);
        $forwarded = $client === null ? [] : ["X-Forwarded-For: $client"];
        return $this->wp->web->send($path, [...$headers, "X-Peer: $peer", ...$forwarded], $body);
    }

    private function statusOf(string $user, string $password, ?string $client, ...$more): int
    {
        return $this->send($user, $password, $client, ...$more)()['status'];
    }

    /** Logs in, and returns the device cookie that the browser is given. */
    private function deviceOf(string $user): string
    {
        $this->assertSame(302, $this->statusOf($user, WordPress::PASSWORD, '198.51.100.200'));
        return $this->device();
    }

    private function device(): string
    {
        $this->wp->addCode('isset($_GET["device"]) && exit($_COOKIE["tally_device"] ?? "");');
        return $this->wp->web->body('/?device');
    }

    /** Guesses at once, by each way and name in turn, each from a forged address. Returns how many were answered. */
    private function forge(int $count, array $ways, array $names): int
    {
        $guess = function (int $n) use ($ways, $names): \Closure {
            $name = $names[intdiv($n, count($ways)) % count($names)];
            return $this->send($name, "wrong$n", "203.0.113.$n", way: $ways[$n % count($ways)]);
        };
        $answers = array_map(fn($answer) => $answer(), array_map($guess, range(1, $count)));
        return count(array_filter($answers, fn($answer) => !isset($answer['retry-after'])));
    }

    public function testFiveReadersTyposDoNotLockOutTheAdministrator(): void
    {
        foreach (['a private proxy' => self::PROXY, 'Cloudflare' => '172.64.0.9'] as $what => $peer) {
            foreach (range(1, 5) as $n) {
                $this->assertSame(200, $this->statusOf('reader', 'typo', "203.0.113.$n", $peer), $what);
            }
            $this->assertSame(302, $this->statusOf('admin', WordPress::PASSWORD, '203.0.113.6', $peer), $what);
        }
    }

    public function testAForgedHeaderFromAnUntrustedPeerNeverChoosesTheClient(): void
    {
        $guess = fn(int $n) => $this->statusOf('admin', 'wrong', "203.0.113.$n", '198.51.100.7');
        $this->assertSame([200, 200, 200, 200, 200, 429], array_map($guess, range(1, 6)));

        array_map(fn() => $this->statusOf('admin', 'wrong', '203.0.113.9', '198.51.100.8'), range(1, 6));
        $this->assertSame(302, $this->statusOf('admin', WordPress::PASSWORD, '203.0.113.9'));
    }

    public function testAForgerOnAPrivatePeerGetsTheAccountsHundredGuessesAndItsOwnerStillGetsIn(): void
    {
        $token = $this->wp->createToken();
        [$admins, $readers] = [$this->deviceOf('admin'), $this->deviceOf('reader')];
        $spellings = ['admin', ' ADMIN ', 'ädmin', "ad\u{200B}min", 'ａdmin', 'admin@example.org', 'Admin@EXAMPLE.org'];
        $this->assertSame(100, $this->forge(110, ['form', 'xml-rpc', 'rest'], $spellings));

        $client = '198.51.100.1';
        $passwords = ['form' => WordPress::PASSWORD, 'xml-rpc' => WordPress::PASSWORD, 'rest' => $token];
        foreach ($passwords as $way => $right) {
            $ifRight = $this->send('admin', $right, $client, way: $way)();
            $ifWrong = $this->send('admin', 'wrong', $client, way: $way)();
            $this->assertFalse(WordPress::isIn($ifRight), $way);
            // A second may pass between the two.
            $shown = fn($response) => [$response['status'], str_replace('1 hour', '60 minutes', $response['body'])];
            $this->assertSame($shown($ifWrong), $shown($ifRight), $way);
        }
        $this->assertHas('Too many failed logins to this account', $this->send('admin', 'x', $client)()['body']);
        $this->assertSame(302, $this->statusOf('editor', WordPress::PASSWORD, $client), 'those tries earned no ban');
        $this->assertSame(429, $this->statusOf('admin', WordPress::PASSWORD, $client, device: $readers));

        $this->assertSame(302, $this->statusOf('admin@example.org', WordPress::PASSWORD, $client, device: $admins));
        $page = $this->wp->web->body(self::LOGINS);
        $row = '/name="account" value="admin".*?name="_wpnonce" value="(\w+)"/';
        $this->assertSame(1, preg_match($row, $page, $nonce));
        $unlock = fn(string $account, string $nonce) => $this->wp->web->post(
            '/wp-admin/admin-post.php',
            ['action' => 'tally_unlock_account', 'account' => $account, '_wpnonce' => $nonce]
        )['status'];
        $this->assertSame([403, 400], [$unlock('admin', 'forged'), $unlock('<b>', $nonce[1])]);
        $this->assertSame(302, $unlock('Admin@example.org', $nonce[1]));
        $this->assertHas('No account is locked', $this->wp->web->body(self::LOGINS));
        $this->assertSame(302, $this->statusOf('admin', WordPress::PASSWORD, $client));
    }

    public function testSupportFindsAndLiftsALockByTheAddressOrTheUserName(): void
    {
        foreach (['198.51.100.1', '2001:db8:1:2::7'] as $client) {
            array_map(fn() => $this->statusOf('editor', 'typo', $client), range(1, 6));
        }
        $this->wp->run(static function () {
            $limits = \Tally\WordPress\LoginThrottle::limits();
            foreach (range(1, 100) as $n) {
                (new \Tally\Login('reader', 'reader', '', $limits, "203.0.113.$n"))->attempt();
            }
        });
        $locks = [
            ['198.51.100.1', 'editor', '198.51.100.1'],
            ['2001:db8:1:2::7', 'editor', '2001:db8:1:2::7'],
            ['reader', 'reader', '198.51.100.2'],
        ];
        foreach ($locks as [$known, $user, $client]) {
            $this->assertSame(429, $this->statusOf($user, WordPress::PASSWORD, $client), $known);
            $this->assertHas('wordpress-login', $this->wp->site->command('limits', 'show', $known)->output());
            $this->deviceOf('admin');
            $search = "action=tally_dashboard&tally_show=limits&tally_find=$known";
            $found = $this->wp->web->body("/wp-admin/admin-post.php?$search");
            $this->assertMatchesRegularExpression('/banned now: [1-9]/', $found, $known);

            $this->wp->site->command('limits', 'reset', $known);
            $this->assertSame(302, $this->statusOf($user, WordPress::PASSWORD, $client), $known);
        }
    }

    public function testANameThatNoAccountHasIsLockedInTheSameWay(): void
    {
        $spellings = ['nobody', ' NOBODY ', 'nöbody', "no\u{200B}body"];
        $this->assertSame(100, $this->forge(105, ['form', 'xml-rpc'], $spellings));
        $refusal = $this->send('nobody', 'x', '198.51.100.1')();
        $this->assertHas('Too many failed logins to this account', $refusal['body']);
    }

    public function testWhereAllVisitorsHaveOneAddressAKnownBrowserGetsInAndAStolenCookieBuysTenGuesses(): void
    {
        $stolen = $this->deviceOf('admin');
        $this->assertSame(302, $this->statusOf('admin', WordPress::PASSWORD, null, device: $stolen));
        $owners = $this->device();
        array_map(fn() => $this->statusOf('reader', 'typo', null), range(1, 6));
        $this->assertSame(429, $this->statusOf('admin', WordPress::PASSWORD, null));

        $guesses = array_map(fn() => $this->statusOf('admin', 'wrong', null, device: $stolen), range(1, 12));
        $this->assertSame([200 => 10, 429 => 2], array_count_values($guesses));
        $this->assertSame(302, $this->statusOf('admin', WordPress::PASSWORD, null, device: $owners));
    }

    public function testANewPasswordRevokesCookiesAndTheBrowserThatResetsItIsKnown(): void
    {
        $old = $this->deviceOf('reader');
        array_map(fn() => $this->statusOf('editor', 'typo', null), range(1, 6));

        $key = $this->wp->run(static fn() => get_password_reset_key(get_user_by('login', 'reader')));
        $this->wp->web->forgetCookies();
        $cookie = $this->wp->web->get("/wp-login.php?action=rp&key=$key&login=reader")['set-cookie'];
        $this->wp->web->setCookie(...explode('=', strtok($cookie, ';')));
        $this->wp->web->post('/wp-login.php?action=resetpass', ['rp_key' => $key, 'pass1' => 'new', 'pass2' => 'new']);

        $this->assertSame(302, $this->statusOf('reader', 'new', null, device: $this->device()));
        $this->assertSame(429, $this->statusOf('reader', 'new', null, device: $old));
    }

    public function testASessionThatIsOlderThanThePluginMakesItsBrowserKnown(): void
    {
        $this->deviceOf('admin');
        $this->wp->web->setCookie('tally_device', '');
        $this->wp->web->body('/wp-admin/profile.php');
        $device = $this->device();
        array_map(fn() => $this->statusOf('reader', 'typo', null), range(1, 6));
        $this->assertSame(302, $this->statusOf('admin', WordPress::PASSWORD, null, device: $device));
    }

    public function testKnownBrowsersStayKnownWhenALoginRehashesThePassword(): void
    {
        $password = WordPress::PASSWORD;
        $device = $this->wp->run(static function () use ($password) {
            // WordPress replaces a plain MD5 as it checks it.
            $GLOBALS['wpdb']->update('wp_users', ['user_pass' => md5($password)], ['ID' => 1]);
            $secret = \Tally\WordPress\Accounts::secretOf(get_userdata(1));
            return \Tally\Login\DeviceCookie::parse(null)->with('admin', $secret)->value();
        });
        array_map(fn() => $this->statusOf('reader', 'typo', null), range(1, 6));
        $this->assertSame(302, $this->statusOf('admin', $password, null, device: $device));
        $this->assertSame(302, $this->statusOf('admin', $password, null, device: $this->device()));
        $this->assertNotSame(md5($password), $this->wp->run(static fn() => get_userdata(1)->user_pass));
        $this->assertSame(302, $this->statusOf('admin', $password, null, device: $device), 'as another browser has it');

        $this->wp->run(static fn() => wp_set_password('new', 1));
        $this->assertSame(429, $this->statusOf('admin', 'new', null, device: $device));
    }

    public function testAnAccountNamedAfterAnothersAddressBuysNoGuessesAtIt(): void
    {
        $password = WordPress::PASSWORD;
        $this->wp->run(static function () use ($password) {
            $id = wp_create_user('mallory', $password, 'mallory@example.org');
            $GLOBALS['wpdb']->update('wp_users', ['user_login' => 'admin@example.org'], ['ID' => $id]);
        });
        $device = $this->deviceOf('mallory@example.org');
        $guess = fn() => $this->statusOf('admin@example.org', 'wrong', '203.0.113.9', device: $device);
        $this->assertSame([200, 200, 200, 200, 200, 429], array_map($guess, range(1, 6)));
        $used = $this->wp->site->command('limits', 'show', '--name', 'wordpress-login, account', '--json')->json();
        $this->assertSame(['admin' => 5], array_column($used, 'used', 'key'));
    }
}
