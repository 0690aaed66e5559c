<?php

namespace Tests\Api;

use Tests\Support\Machine;
use Tests\Support\Process;
use Tests\Support\Site;
use Tests\Support\TestCase;

/** @group quick */
final class NamesTest extends TestCase
{
    private const OLD = '
        function InitCEvent($uid, $cevent, $limit, $period) { mysql_query("old"); }
        function shiftcevent($uid, $cevent) { mysql_query("old"); }
        function CEventLimitReached($uid, $cevent) { mysql_query("old"); }
        class SiteStatCounter {
            private static $key = "hits";
            public static function lazyRecordHit() { self::old(); }
            static function saveHitsToDb() { self::old(); }
            private static function old() { mysql_query("old"); }
        }';
    private const USE = 'InitCEvent(1, "x", 1, 60); ShiftCEvent(1, "x"); SiteStatCounter::lazyRecordHit();
        echo CEventLimitReached(1, "x"), tally_hits();';

    private function script(Site $site, string $code): Process
    {
        $process = $site->php([$site->write('page.php', "<?php $code")]);
        $process->wait();
        return $process;
    }

    public function testASitesOldDefinitionsAreTakenOverAndLoggedOnce(): void
    {
        $site = $this->site();
        $this->assertSame('11', $this->script($site, self::OLD . self::USE)->output());
        $this->assertSame('12', $this->script($site, 'namespace {' . self::OLD . self::USE . '}')->output());
        $this->assertSame(1, substr_count($site->log(), "\n"));
        $this->assertMatchesRegularExpression(
            '/took over .*InitCEvent.*SiteStatCounter.* SQLite .*tally move/',
            $site->log()
        );
        $this->assertHas('taken over', $this->assertExit(1, $site->command('check'))->output());
    }

    /** Each with what `tally scan` says, and what running it prints. */
    public static function definitions(): array
    {
        return [
            'the same parameters' => [
                'function ResetCEvent($a, &$b = 1) { echo "old"; } ResetCEvent(1, "x");',
                'taken over',
                ''
            ],
            'other parameters' => ['function ResetCEvent($a) {}', 'collides', null],
            'another public method' => ['class SiteStatCounter { static function total() {} }', 'collides', null],
            'a public property' => ['class SiteStatCounter { var $hits; }', 'collides', null],
            'a public constant' => ['class SiteStatCounter { const KEY = 1; }', 'collides', null],
            'a private constant' => ['class SiteStatCounter { private const KEY = 1; }', 'taken over', ''],
            'a guard' => [
                'if (!function_exists("lazyRecordHit")) { function lazyRecordHit() {} echo "old"; }',
                'skipped',
                ''
            ],
            'a block' => ['if (time()) { function lazyRecordHit() {} }', 'collides', null],
            'a block with a colon' => ['if (time()): function lazyRecordHit() {} endif;', 'collides', null],
            'after a block with a colon' => ['if (time()): endif; function lazyRecordHit() {}', 'taken over', ''],
            'bare braces' => ['{ function lazyRecordHit() {} }', 'taken over', ''],
            'a guard for a group' => [
                'if (!function_exists("InitCEvent")) { function lazyRecordHit() {} }',
                'skipped',
                ''
            ],
            'a guard with a colon' => [
                'if (!extension_loaded("tally")): function tally_hit() {} endif;',
                'skipped',
                ''
            ],
            'the else of a guard' => [
                'if (extension_loaded("tally")) {} else { function tally_hit() {} }',
                'skipped',
                ''
            ],
            'after a guard' => [
                'if (!extension_loaded("tally")) {} if (time()) { function tally_hit() {} }',
                'collides',
                null
            ],
            'after an argument named class' => [
                'if (!time()) f(class: 1); function tally_hit() {}',
                'collides',
                null
            ],
            'a global block after a namespace' => [
                'namespace App { function tally_hit() {} } namespace { function lazyRecordHit() {} }',
                'taken over',
                ''
            ],
            'a name of its own' => ['function tally_hit() {}', 'collides', null],
            'a namespace' => ['namespace App; function lazyRecordHit() { echo "app"; } lazyRecordHit();', null, 'app'],
            'a method' => [
                'class A { function lazyRecordHit() { echo "{$this->a}"; } public $a = "a";
                    } (new A)->lazyRecordHit();',
                null,
                'a'
            ],
            'a Server' => [
                'class Server { static function isNotBusy() { echo "own"; } } Server::isNotBusy();',
                'kept',
                'own'
            ]
        ];
    }

    /** @dataProvider definitions */
    public function testScanForetellsWhatTheExtensionDoes(string $code, ?string $outcome, ?string $printed): void
    {
        $site = $this->site();
        $run = $this->script($site, $code);
        $this->assertSame([$printed === null ? 255 : 0, $printed ?? ''], [$run->wait(), $run->output()]);
        $scan = new Process([PHP_BINARY, Machine::ROOT . '/php/bin/tally', 'scan', $site->folder, '--json']);
        $this->assertSame($outcome, $this->assertExit($printed === null ? 1 : 0, $scan)->json()[0]['outcome'] ?? null);
    }

    public function testAnApplicationsOwnServerIsUnaffected(): void
    {
        $site = $this->site();
        $own = $site->write('Server.php', '<?php class Server { static function isNotBusy() { return "own"; } }');
        $before = [
            "spl_autoload_register(fn () => require '$own');",
            "if (!class_exists('Server')) { require '$own'; }",
            "Server::isNotBusy(); require '$own';",
            "is_callable('Server::start'); echo get_class(unserialize('O:6:\"Server\":0:{}')) === 'Tally\\Server';
                require '$own';"
        ];
        foreach ($before as $code) {
            $this->assertSame('own', $this->script($site, "$code echo Server::isNotBusy();")->output(), $code);
        }
    }

    public function testNamesExistOnlyWhereTheSettingsSay(): void
    {
        $own = 'function AdminMessageNotify() { echo "own"; } AdminMessageNotify();';
        $this->assertSame('own', $this->script($this->site(), $own)->output());
        $site = $this->site(settings: ['admin_email' => 'a@example.org']);
        $this->assertSame(['', 1], [$this->script($site, $own)->output(), count($site->sentMail())]);
        $site = $site->with(['legacy_names' => 'Off']);
        $this->assertSame('own', $this->script($site, self::OLD . $own)->output());
        $this->assertHas(
            'Class "Server" not found',
            $this->script($site, 'Server::isNotBusy();')->errors() . $site->log()
        );
    }
}
