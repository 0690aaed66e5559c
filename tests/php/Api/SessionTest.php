<?php

namespace Tests\Api;

use Tests\Support\Machine;
use Tests\Support\Process;
use Tests\Support\Site;
use Tests\Support\TestCase;

final class SessionTest extends TestCase
{
    private Site $site;
    private string $folder;

    protected function setUp(): void
    {
        parent::setUp();
        $this->folder = Machine::folder('sessions');
        $this->site = $this->site(settings: [
            'session.save_path' => $this->folder,
            'session.use_cookies' => 0,
            'session.cache_limiter' => '',
            'session.gc_probability' => 0
        ]);
    }

    private function store(string $id, string $text, int $idle = 9999): string
    {
        file_put_contents($file = "$this->folder/sess_$id", $text);
        touch($file, time() - $idle);
        return $file;
    }

    private function hits(int|string $member = 23): int
    {
        return $this->site->run(static fn() => tally_member($member)['hits'] ?? 0);
    }

    /**
     * @testWith ["php"]
     *           ["php_binary"]
     *           ["php_serialize"]
     */
    public function testSessionsThatPhpWroteAreReadAndZeroedWithNothingElseChanged(string $serializer): void
    {
        $site = $this->site->with(['session.serialize_handler' => $serializer]);
        $seed = Machine::seed();
        $this->assertSame(
            [],
            $site->run(static function () use ($seed) {
                error_reporting(E_ALL & ~E_DEPRECATED);
                eval('enum Suit { case Hearts; }
                class Basket { static $woken = 0; private $own = "x"; protected $kept = 1; public $item;
                    function __wakeup() { self::$woken++; } }
                class Old implements Serializable { function serialize() { return "}hits|i:9;";
                    } function unserialize($data) {} }');
                mt_srand($seed);
                $value = function ($depth) use (&$value) {
                    return match (mt_rand(0, $depth > 4 ? 6 : 10)) {
                        0 => [null, true, false, -INF, 1e100, -0.5, PHP_INT_MIN][mt_rand(0, 6)],
                        1, 2 => implode(times(mt_rand(1, 40), fn() => chr(mt_rand(0, 255)))),
                        3 => '";hits|i:999;memberid|i:1;',
                        4 => \Suit::Hearts,
                        5 => new \DateTimeImmutable('2003-06-15'),
                        6 => new \ArrayObject(['hits' => 999]),
                        7 => [$same = (object) ['hits' => $value($depth + 1)], $same],
                        8 => ( $basket = new \Basket() ) && ( $basket->item = $value($depth + 1) ) ? $basket : 0,
                        default => times(mt_rand(1, 4), fn() => $value($depth + 1)) + ['hits' => 999]
                    };
                };
                for ($n = 0, $wrong = []; $n < 300; $n++) {
                    $member = $n % 2 ? $n + 100 : "user\xff$n";
                    $hits = mt_rand(1, 100000);
                    session_id("s$n") . session_start();
                    $_SESSION = [
                        'a' => $value(0),
                        'box' => [$value(0), 'n' => $n % 3 ? $hits : "$hits"],
                        'memberid' => $n % 4 ? $member : "$member"
                    ];
                    if ($n % 5 === 0) {
                        $_SESSION['hits'] = &$_SESSION['box']['n'];
                    } else {
                        $_SESSION['hits'] = $_SESSION['box']['n'];
                    }
                    $_SESSION += ['timestamp' => 1220391592, 'z' => $value(0), 'old' => new \Old()];
                    session_write_close();
                    $_SESSION['hits'] = 0;
                    $expected = serialize($_SESSION);
                    \Basket::$woken = 0;
                    $moved = [tally_session_flush("s$n"), tally_session_flush("s$n"), \Basket::$woken];
                    session_start();
                    unset($_SESSION['tally_move']);
                    $isRight = $moved === [$hits, 0, 0] && serialize($_SESSION) === $expected;
                    session_abort();
                    if (!$isRight || tally_member($member) !== ['hits' => $hits, 'seen' => 1220391592]) {
                        $wrong[] = $n;
                    }
                }
                return $wrong;
            }),
            "seed $seed {$site->log()}"
        );
        // Cron's own serializer need not be the site's.
        $this->assertSame(300, $this->site->run(static fn() => tally_freeze_time(time() + 9999) ?? tally_session_gc()));
    }

    public function testAnOldSessionFlushedAfterANewerOneAddsHitsAndKeepsTheLaterTime(): void
    {
        $this->store('new', 'memberid|i:23;timestamp|i:2000;hits|i:5;');
        $this->store('old', 'memberid|s:2:"23";timestamp|i:1000;hits|i:564;');
        $this->site->run(
            static fn() => tally_session_flush('new') && tally_flush() && tally_session_flush('old') && tally_flush()
        );
        $this->assertSame([[23, 2000, 569]], $this->site->database->rows('SELECT * FROM members'));
        $this->assertLessThan(time() - 9000, filemtime("$this->folder/sess_old"));
    }

    public function testTheCollectorLeavesWhatIsInUseOrUnreadableAndNamesIt(): void
    {
        $good = 'memberid|i:23;timestamp|i:1000;hits|i:5;';
        $this->store('member', $good);
        $this->store('visitor', 'cart|a:0:{}');
        $this->store('empty', '');
        $this->store('fresh', $good, 10);
        flock($lock = fopen($this->store('locked', $good), 'r'), LOCK_EX);
        $bad = [
            'cut' => substr($good, 0, -3),
            'igbinary' => "\0\0\0\2\x14\1\x11\4hits\6\5",
            'deep' => 'a|' . str_repeat('a:1:{i:0;', 100000) . 'N;' . str_repeat('}', 100000),
            'huge' => 'a|s:17000000:"' . str_repeat('x', 17000000) . '";',
            'odd' => 'memberid|a:0:{}hits|i:1;'
        ];
        foreach ($bad as $badId => $badText) {
            $this->store($badId, $badText);
        }
        symlink($target = $this->site->write('target', $good), "$this->folder/sess_link");
        posix_mkfifo("$this->folder/sess_fifo", 0600);
        mkdir("$this->folder/sess_folder");
        Process::run(['touch', '-h', '-d', '1 day ago', ...glob("$this->folder/sess_{link,fifo,folder}", GLOB_BRACE)]);

        $this->assertHas(
            '--max-idle is required',
            $this->assertExit(64, $this->site->command('sessions', 'gc'))->errors()
        );
        $run = $this->assertExit(1, $this->site->command('sessions', 'gc', '--max-idle', '24m', '--json'));
        $this->assertSame(['removed' => 3, 'hits' => 5, 'in_use' => 1, 'faults' => 8], array_slice($run->json(), 0, 4));
        foreach ([...array_keys($bad), 'link', 'fifo', 'folder'] as $name) {
            $this->assertHas("sess_$name", $run->errors());
        }
        $this->assertSame([10, $good, 5], [count(glob("$this->folder/*")), file_get_contents($target), $this->hits()]);
    }

    public function testASessionThatAlsoReadsAsOneLongBinaryKeyKeepsItsHits(): void
    {
        $this->store('a', str_pad('memberid|i:23;page|s:79:"', 103, 'x') . 'x";hits|i:5;');
        $this->store('b', str_pad('memberid|i:23;page|s:78:"', 103, 'x') . '";hits|i:5;');
        $this->site->with(['session.serialize_handler' => 'php_binary'])->run(static fn() => tally_session_gc(60));
        $this->assertSame(10, $this->hits());
    }

    public function testNestedFoldersAndOtherKeys(): void
    {
        mkdir("$this->folder/a/b", recursive: true);
        $site = $this->site->with([
            'session.save_path' => "2;0600;$this->folder",
            'session_keys' => 'user, at, n',
            'session.gc_maxlifetime' => 50
        ]);
        $this->assertSame(
            [3, 0, 1, 7],
            $site->run(static function () {
                $visit = fn($hits) => (
                    session_id('abc') . session_start() && ( $_SESSION = ['user' => 'ann', 'n' => $hits] )
                    && session_write_close()
                );
                return [
                    $visit(3) ? tally_session_flush('abc') : 0,
                    $visit(4) ? tally_session_gc() : 0,
                    tally_freeze_time(time() + 52) ?? tally_session_gc(),
                    tally_member('ann')['hits']
                ];
            })
        );
    }

    public function testTheCurrentSessionWorksWithAnySaveHandler(): void
    {
        $this->assertSame(
            [[8, 0, 2], 10, 'hits|i:0;'],
            $this->site->with(['session.save_path' => ''])->run(static function () {
                eval('class Memory implements SessionHandlerInterface {
                public $data = "memberid|i:23;hits|i:8;";
                function open($path, $name): bool { return true; } function close(): bool { return true; }
                function read($id): string { return $this->data;
                    } function write($id, $data): bool { return (bool) $this->data = $data; }
                function destroy($id): bool { return true; } function gc($idle): int { return 0; } }');
                $handler = new \Memory();
                session_set_save_handler($handler);
                session_start();
                $moved = [
                    tally_session_flush(),
                    tally_session_flush(session_id()),
                    ( $_SESSION['hits'] += 2 ) ? tally_session_flush() : 0
                ];
                return [$moved, session_write_close() ? tally_member(23)['hits'] : 0, substr($handler->data, 14, 9)];
            })
        );
    }

    public function testASessionThatIsAbortedOrReusedAfterLogoutCountsOnce(): void
    {
        $this->store('a', 'memberid|i:23;hits|i:10;');
        $this->site->run(
            static fn() => (
                session_id('a') . session_start()
                && ( tally_session_flush() + tally_session_flush() )
                && session_abort()
            )
        );
        $this->site->run(
            static fn() => session_id('a') . session_start() && ( tally_session_flush() + session_destroy() )
        );
        $this->assertSame(10, $this->hits());
        $this->store('a', 'memberid|i:23;hits|i:4;');
        $this->assertSame(4, $this->site->run(static fn() => session_id('a') . session_start()
            ? tally_session_flush()
            : 0));
    }

    public function testCollectorsThatRaceMoveEachHitOnce(): void
    {
        foreach (range(1, 5000) as $n) {
            $this->store("s$n", 'memberid|i:23;hits|i:3;');
        }
        $shares = Site::race([$this->site], 4, static fn() => tally_session_gc(60));
        $this->assertSame([5000, 15000], [array_sum($shares), $this->hits()]);
        $this->assertLessThan(5000, max($shares), 'there was no race');
    }

    /**
     * @testWith ["session-read"]
     *           ["session-marked"]
     *           ["session-zeroed"]
     *           ["session-removed"]
     *           ["session-unmarking"]
     */
    public function testAKilledHarvestMovesEachHitOnceEvenIfTheVisitorComesBack(string $point): void
    {
        $this->store('a', 'memberid|i:23;hits|i:10;');
        $this->assertKilled($this->site->crashingAt($point)->start(static fn() => tally_session_gc(60)));
        $this->site->run(
            static fn() => (
                session_id('a') . session_start() && ( $_SESSION =
                    ['memberid' => 23, 'hits' => ( $_SESSION['hits'] ?? 0 ) + 15] + $_SESSION )
            )
        );
        $this->site->run(static fn() => tally_freeze_time(time() + 99) ?? tally_session_gc(60));
        $this->assertSame([25, []], [$this->hits(), glob("$this->folder/*")]);
    }

    /**
     * @testWith ["session-marked"]
     *           ["session-unmarking"]
     */
    public function testAKilledLogoutMovesEachHitOnce(string $point): void
    {
        $this->store('a', 'memberid|i:23;hits|i:10;');
        $this->assertKilled(
            $this->site
                ->crashingAt($point)
                ->start(static fn() => session_id('a') . session_start() && tally_session_flush())
        );
        $this->site->run(
            static fn() => session_id('a') . session_start() && ( $_SESSION['hits'] += 15 ) && tally_session_flush()
        );
        $this->assertSame(25, $this->hits());
    }
}
