<?php

namespace Tests\Api;

use Tests\Support\Machine;
use Tests\Support\Site;
use Tests\Support\TestCase;

/** Sessions as applications really keep them. */
final class SessionFormatTest extends TestCase
{
    private const VISITORS_TEXT = '";hits|i:70;memberid|i:3;';
    private const SYMFONY = '_sf2_attributes/memberid, _sf2_attributes/timestamp, _sf2_attributes/hits';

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
        $this->assertHas('sess_a is left in place', $this->assertExit(1, $site->command('check'))->output());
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

    /**
     * @testWith ["php"]
     *           ["php_binary"]
     *           ["php_serialize"]
     */
    public function testAPathLeadsIntoAFrameworksArrayInAStoredOrTheCurrentSession(string $serializer): void
    {
        $site = $this->sessionSite(['session_keys' => self::SYMFONY, 'session.serialize_handler' => $serializer]);

        $moved = $site->run(static function () {
            session_id('a') . session_start();
            $bag = $_SESSION['_sf2_attributes'] = ['memberid' => 23, 'timestamp' => 1000, 'hits' => 5];
            $moved = [tally_session_flush(), $bag['hits']];
            $_SESSION['_sf2_attributes']['hits'] += 2;
            session_write_close();
            $moved[] = tally_session_flush('a');
            session_start();
            return [...$moved, $_SESSION['_sf2_attributes']['hits'], tally_member(23)];
        });

        $this->assertSame([5, 5, 2, 0, ['hits' => 7, 'seen' => 1000]], $moved);
    }

    public function testAKeyOfThatVeryNameComesBeforeThePath(): void
    {
        $site = $this->sessionSite(['session_keys' => 'user/id, at, bag/stats/hits']);
        $this->store('sess_a', 'user/id|i:23;user|a:1:{s:2:"id";i:3;}bag|a:1:{s:10:"stats/hits";i:5;}');

        $this->collect($site, 0);

        $this->assertSame(5, $site->run(static fn() => tally_member(23)['hits']));
    }

    public function testFiguresThatNoKeyLeadsToAreLeftAndTheSettingIsNamed(): void
    {
        $site = $this->sessionSite();
        $this->store('sess_a', '_sf2_attributes|a:2:{s:8:"memberid";i:23;s:4:"hits";i:5;}');
        $this->store('sess_b', 'user|O:4:"User":1:{s:2:"id";i:23;}hits|i:5;');

        $byPath = $site->with(['session_keys' => 'user/id, timestamp, hits']);
        $setting = str_replace(' ', '', self::SYMFONY);
        $this->assertHas('sess_b is left in place: its user is an object', $byPath->run(
            static fn() => tally_session_flush('b') ?: tally_status()['faults']['last']
        ));
        $this->assertHas("set tally.session_keys to \"$setting\"", $this->collect($site, 1));
        $this->assertHas('moved 5 hits', $this->collect($site->with(['session_keys' => $setting]), 0));
    }

    public function testAListedFieldIsTakenFromTheSessionThatWasUsedLast(): void
    {
        $site = $this->sessionSite(['members_fields' => 'last_page']);
        foreach (['first' => 1000, 'second' => 2000, 'third' => 3000] as $id => $seen) {
            $this->store("sess_$id", "memberid|i:23;timestamp|i:$seen;hits|i:1;last_page|" . serialize("/$id"));
        }

        $pages = $site->run(static fn() => [
            tally_session_flush('third') && tally_session_flush('second') ? tally_member(23)['last_page'] : null,
            tally_flush() && tally_session_flush('first') ? tally_member(23)['last_page'] : null
        ]);
        $site->flush();

        $this->assertSame(['/third', '/third'], $pages);
        $this->assertSame([[3, '/third']], $site->database->rows('SELECT hits, last_page FROM members'));
    }

    public function testAFieldOfTheCurrentSessionMayStandBesideTheMemberAndNeverCostsTheHits(): void
    {
        $site = $this->sessionSite(['members_fields' => 'last_page, cart', 'session_keys' => self::SYMFONY]);

        $site->run(static function () {
            session_start();
            $_SESSION['_sf2_attributes'] = ['memberid' => 23, 'hits' => 5, 'last_page' => '/fees', 'cart' => [1]];
            return tally_session_flush() && tally_flush();
        });

        $this->assertSame([[5, '/fees']], $site->database->rows('SELECT hits, last_page FROM members'));
        $this->assertHas("a session's cart is no scalar", $site->log());
    }

    public function testIdleFilesOfAnotherHandlerAreCounted(): void
    {
        $site = $this->sessionSite();
        foreach (['ci_session1', 'ci_session2', '.keep'] as $name) {
            $this->store($name, 'memberid|i:23;hits|i:5;');
        }

        $this->assertHas('Passed over 2 other files', $this->collect($site, 0));
        $this->assertSame(0, $site->run(static fn() => tally_session_gc(60)));
        $this->assertHas('2 idle files in the session folder were passed over', $site->log());
    }
}
