<?php

namespace Tests\Frameworks;

use Tests\Support\Machine;
use Tests\Support\TestCase;
use Tests\Support\WordPress;

/** Every guess counts, and nothing else does. Each case comes from an address of its own. */
final class WordPressGuessTest extends TestCase
{
    private const RIGHT = WordPress::PASSWORD;
    private const IN_THE_DIRECTORY = 'in-the-directory';

    private WordPress $wp;
    private int $addresses = 0;

    protected function setUp(): void
    {
        parent::setUp();
        $this->wp = new WordPress($this->site('mysql'), workers: 8);
        $plugins = Machine::ROOT . '/tests/apps/wordpress/other-plugins.php';
        copy($plugins, "{$this->wp->root}/wp-content/mu-plugins/others.php");
        $this->wp->addCode('
            add_filter("wp_hash_password_options", fn () => ["cost" => 4]);
            add_filter("send_auth_cookies", "__return_false");
            if (isset($_GET["used"])) {
                $verdict = (new Tally\Limit("wordpress-login", 5, 900))->peek(tally_client());
                exit((string) (5 - $verdict->remaining));
            }
        ');
    }

    protected function assertPostConditions(): void
    {
        $this->assertSame([], $this->wp->complaints());
    }

    private function moveOn(): void
    {
        $this->addresses++;
    }

    private function request(string $path, array $headers = [], ?string $body = null): \Closure
    {
        $this->wp->web->forgetCookies();
        return $this->wp->web->send($path, $headers, $body, from: "127.0.1.$this->addresses");
    }

    private function attempt(
        string $password,
        string $plugins = '',
        string $way = 'form',
        string $user = 'admin'
    ): array {
        [$path, $headers, $body] = WordPress::loginRequest($way, $user, $password);
        return $this->request($path, [...$headers, "X-Plugins: $plugins"], $body)();
    }

    private function failures(): int
    {
        return (int) $this->request('/?used')()['body'];
    }

    private static function shown(array $response): string
    {
        return $response['location'] ?? $response['body'];
    }

    public function testTheWebServersBasicAuthenticationLocksNobodyOut(): void
    {
        $token = $this->wp->createToken();
        // Only a name whose account has an application password can be a guess at one, and only the first time.
        foreach (['staging' => 0, 'editor' => 0, 'admin' => 1] as $name => $failures) {
            $this->moveOn();
            $gate = 'Authorization: Basic ' . base64_encode("$name:let-me-in");
            $reads = array_map(fn() => $this->request('/?rest_route=/wp/v2/posts', [$gate]), range(1, 8));
            $this->assertSame([200], array_unique(array_map(fn($read) => $read()['status'], $reads)), $name);
            $this->assertSame($failures, $this->failures(), $name);
            [$path, $headers, $body] = WordPress::loginRequest('form', 'admin', self::RIGHT);
            $this->assertSame(302, $this->request($path, [...$headers, $gate], $body)()['status'], $name);
        }
        $refused = $this->wp->run(static fn() => \Tally\Report::of('limits_refused', '', 0, 9)->int('count'));
        $this->assertSame(0, $refused);

        $this->moveOn();
        $guess = fn(int $n) => $this->attempt("guess$n", way: 'rest')['retry-after'] ?? null;
        $this->assertSame([null, null, null, null, null, '900'], array_map($guess, range(1, 6)));
        $this->assertFalse(WordPress::isIn($this->attempt($token, way: 'rest')));
        $this->moveOn();
        $this->assertSame([null, 1], [$guess(6), $this->failures()], 'a guess that was refused is still new');

        $this->moveOn();
        $this->assertFalse(WordPress::isIn($this->attempt($token, 'no apps', 'rest')));
        $this->assertFalse(WordPress::isIn($this->attempt($token, 'no apps', 'xml-rpc')));
        $this->assertTrue(WordPress::isIn($this->attempt(self::RIGHT, 'basic', 'rest')));
        $this->assertSame(0, $this->failures());
        $this->attempt('wrong', 'basic', 'rest');
        $this->assertSame(1, $this->failures(), 'one password, checked in two ways and several times');
    }

    public function testARightPasswordDoesNotCountWhileAPluginAsksForASecondFactor(): void
    {
        $this->moveOn();
        foreach (range(1, 6) as $time) {
            $prompt = $this->attempt(self::RIGHT, 'code,counter');
            $this->assertSame([200, 'admin code'], [$prompt['status'], $prompt['x-failed']]);
        }
        $this->assertSame('admin incorrect_password', $this->attempt('wrong', 'code,counter')['x-failed']);
        $this->assertSame([302, 1], [$this->attempt(self::RIGHT)['status'], $this->failures()]);

        // The plugins, a right password, and what that is answered with.
        $cases = [
            ['code', self::RIGHT, 'Enter your code'],
            ['code at once', self::RIGHT, 'Enter your code'],
            ['code at last', self::RIGHT, 'Enter your code'],
            ['code by redirect', self::RIGHT, '/code'],
            ['code after its own check', self::RIGHT, '/code'],
            ['code after the login', self::RIGHT, '/code'],
            ['code after the password', self::RIGHT . '123456', '/wp-admin/'],
            ['directory,code', self::IN_THE_DIRECTORY, 'Enter your code'],
            ['directory,code by redirect', self::IN_THE_DIRECTORY, '/code'],
            ['directory,captcha', self::IN_THE_DIRECTORY, '/wp-admin/'],
            ['late directory', self::IN_THE_DIRECTORY, '/wp-admin/'],
            ['directory in the check', self::IN_THE_DIRECTORY, '/wp-admin/'],
            ['directory alone', self::IN_THE_DIRECTORY, '/wp-admin/'],
            ['own form', self::RIGHT, '/wp-admin/'],
            ['own check', self::RIGHT, 'Welcome'],
        ];
        foreach ($cases as [$plugins, $right, $answer]) {
            $this->moveOn();
            $this->assertHas($answer, self::shown($this->attempt($right, $plugins)));
            $this->attempt('wrong', $plugins);
            $this->assertSame(1, $this->failures(), $plugins);
        }

        array_map(fn() => $this->attempt('wrong'), range(1, 5));
        foreach ($cases as [$plugins, $right]) {
            [$ifRight, $ifWrong] = [$this->attempt($right, $plugins), $this->attempt('wrong', $plugins)];
            $this->assertSame(self::shown($ifWrong), self::shown($ifRight), "locked out, with $plugins");
            $this->assertMatchesRegularExpression('{Too many failed logins|^/form$}', self::shown($ifRight), $plugins);
        }
        $this->assertSame(302, $this->attempt('', 'single sign-on', user: '')['status']);
    }

    public function testARefusalThatSaysNothingOfThePasswordIsNotBetrayedByTheCount(): void
    {
        $this->moveOn();
        foreach (['admin', 'admin@example.org'] as $user) {
            foreach ([self::RIGHT, 'wrong'] as $password) {
                $this->assertHas('Solve the captcha', $this->attempt($password, 'captcha', user: $user)['body']);
            }
        }
        $this->assertSame(0, $this->failures());

        $this->attempt(self::RIGHT, 'hidden code');
        $this->attempt('wrong', 'hidden code');
        $this->assertSame(2, $this->failures());
    }

    public function testAMulticallCountsItsOneGuessAndNotItsRightPasswords(): void
    {
        $call = fn(string $user, string $password) => '<value><struct>'
            . '<member><name>methodName</name><value>wp.getUsersBlogs</value></member><member><name>params</name>'
            . "<value><array><data><value>$user</value><value>$password</value></data></array></value>"
            . '</member></struct></value>';
        $calls = str_repeat($call('reader', self::RIGHT), 6) . $call('nobody', self::RIGHT) . $call('admin', 'wrong');
        $body = '<?xml version="1.0"?><methodCall><methodName>system.multicall</methodName><params><param>'
            . "<value><array><data>$calls</data></array></value></param></params></methodCall>";
        $this->moveOn();
        $answer = $this->request('/xmlrpc.php', ['Content-Type: text/xml'], $body)()['body'];
        // WordPress checks no more passwords after a wrong one.
        $this->assertSame([6, 1], [substr_count($answer, 'isAdmin'), $this->failures()]);
    }
}
