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
}
