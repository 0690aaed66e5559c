<?php

namespace Tests\Api;

use Tests\Support\Machine;
use Tests\Support\Site;
use Tests\Support\TestCase;

/** Sessions as applications really keep them. */
final class SessionFormatTest extends TestCase
{
    private const VISITORS_TEXT = '";hits|i:70;memberid|i:3;';

    private string $folder;

    private function sessionSite(array $settings = []): Site
    {
        $this->folder = Machine::folder('sessions');
        return $this->site(settings: $settings + [
            'session.save_path' => $this->folder,
            'session.use_cookies' => 0,
            'session.cache_limiter' => '',
            'session.gc_probability' => 0
        ]);
    }

    private function store(string $name, string $text): string
    {
        file_put_contents($file = "$this->folder/$name", $text);
        touch($file, time() - 9999);
        return $file;
    }

    private function collect(Site $site, int $code): string
    {
        $run = $this->assertExit($code, $site->command('sessions', 'gc', '--max-idle', 60));
        return $run->output() . $run->errors();
    }

    public static function unreadableSessions(): array
    {
        $longKey = str_repeat('k', 40);
        return [
            'php_binary, cut' => ["\x04notes:99:\"x|s:1:\"a" . self::VISITORS_TEXT],
            'php_binary with a long key, cut' => [chr(40) . "{$longKey}s:99:\"x|s:1:\"a" . self::VISITORS_TEXT],
            'php_serialize, cut' => ['a:1:{s:4:"note";s:99:"x|s:1:"a' . self::VISITORS_TEXT],
            'php, cut' => [str_pad('note|s:999:"', 111, 'x') . "N;\x04hitsi:70;\x08memberidi:3;"],
            'igbinary' => ["\0\0\0\2\x14\1\x11\4note\x11\x20x|s:1:\"a" . self::VISITORS_TEXT],
            'msgpack' => ["\x81\xa4note\xd9\x20x|s:1:\"a" . self::VISITORS_TEXT]
        ];
    }

    /** @dataProvider unreadableSessions */
    public function testAVisitorsTextNeverDecidesTheFormat(string $bytes): void
    {
        $site = $this->sessionSite();
        $file = $this->store('sess_a', $bytes);

        $this->assertHas('sess_a is left in place', $this->collect($site, 1));

        $this->assertSame([$bytes, null], [file_get_contents($file), $site->run(static fn() => tally_member(3))]);
    }

    /** Has PHP write a session whose member is a reference, after an object that serializes itself in some way. */
    private function storeAReferenceAfter(Site $site, string $payload, array $between): void
    {
        $site->run(static function () use ($payload, $between) {
            error_reporting(E_ALL & ~E_DEPRECATED);
            eval("class Old implements Serializable {
                function serialize() { return $payload; }
                function unserialize(\$data) {}
            }");
            session_id('a') . session_start();
            $_SESSION = ['old' => new \Old(), 'between' => $between, 'user' => ['id' => 23]];
            $_SESSION['memberid'] = &$_SESSION['user']['id'];
            $_SESSION['hits'] = 5;
        });
        touch("$this->folder/sess_a", time() - 9999);
    }

    /**
     * @testWith ["'plain text'", [4, 9]]
     *           ["json_encode(['a' => ['b' => 1]])", [4, 9]]
     *           ["serialize([1, 'two', [3]])", [4, 9]]
     *           ["serialize(1) . serialize(new stdClass())", [4, 9]]
     *           ["base64_encode(serialize([1, 2, 3]))", [null]]
     *           ["'v2:' . serialize([1, 2, 3])", []]
     */
    public function testAReferenceAfterASerializableObjectIsFollowed(string $payload, array $between): void
    {
        $site = $this->sessionSite();
        $this->storeAReferenceAfter($site, $payload, $between);

        $this->assertHas('moved 5 hits', $this->collect($site, 0));

        $this->assertSame([23], $site->run(static fn() => tally_members_online(99999)));
    }

    public function testAReferenceThatCouldMeanSeveralValuesCreditsNobody(): void
    {
        $site = $this->sessionSite();
        $this->storeAReferenceAfter($site, 'base64_encode(serialize([1, 2, 3]))', [4, 9]);

        $this->assertHas('a reference that cannot be followed', $this->collect($site, 1));
    }
}
