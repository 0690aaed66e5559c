<?php

namespace Tests\Command;

use Tests\Support\Machine;
use Tests\Support\Process;
use Tests\Support\TestCase;

/** @group quick */
final class ScanTest extends TestCase
{
    /** Scans a folder of these files, without the extension. Each finding is one line. */
    private function scan(int $exitCode, array $files): array
    {
        $site = $this->site();
        $site->hasTally = false;
        foreach ($files as $name => $text) {
            $site->write("www/$name", $text);
        }
        $run = $this->assertExit($exitCode, $site->command('scan', "$site->folder/www", '--json'));
        $this->assertSame('', $run->errors());
        $line = fn(array $finding) => str_replace("$site->folder/www/", '', implode(' | ', $finding));
        return array_map($line, $run->json());
    }

    /** Each is what follows the class's name, and what is said of it. */
    public static function counters(): array
    {
        return [
            ['{ const CACHE_KEY = "hits"; }', 'make the constant CACHE_KEY private'],
            ['{ const A = [1, 2], B = 2; }', 'make the constant A and the constant B private'],
            ['{ private $a; static $hits = 0; }', 'make the property $hits private'],
            ['{ #[Pure] static function &total() {} }', 'move the method total() to another class'],
            ['{ static function lazyRecordHit($by) {} }', 'remove the parameters of lazyRecordHit()'],
            ['extends Base { use Logs; }', 'remove `extends Base`, remove `use Logs`'],
            ['implements A, B {}', 'remove `implements A, B`']
        ];
    }

    /** @dataProvider counters */
    public function testACounterThatCollidesIsToldWhatToChange(string $code, string $change): void
    {
        $this->assertSame(
            ["collides | SiteStatCounter | a.php:1 | $change; or rename it, or set tally.legacy_names=0"],
            $this->scan(1, ['a.php' => "<?php class SiteStatCounter $code"])
        );
    }

    /**
     * @testWith ["mysql_query('a'); mysql_query('b');", "mysql_query", "use mysqli or PDO"]
     *           ["@\\MySQL_Connect('db');", "\\MySQL_Connect", "use mysqli or PDO"]
     *           ["namespace App; eregi('a', $b);", "eregi", "use preg_match()"]
     *           ["class A { function split() { split('/', $d{0}); } }", "split", "use explode() or preg_split()"]
     *           ["session_register('hits');", "session_register", "use $_SESSION"]
     *           ["while (list($a) = each($b));", "each", "use foreach"]
     *           ["apc_inc('hits');", "apc_inc", "use tally_hit() for a counter, and APCu for a cache"]
     *           ["echo \"$HTTP_GET_VARS[expiry]\";", "$HTTP_GET_VARS", "use $_GET"]
     */
    public function testWhatPhpHasRemovedIsNamedWithItsRemedy(string $code, string $name, string $remedy): void
    {
        $this->assertSame(
            ["removed | $name | a.php:2 | PHP 8 does not have it; $remedy"],
            $this->scan(1, ['a.php' => "<?\n$code"])
        );
    }

    public function testWhatWillStillWorkIsNotCalledRemoved(): void
    {
        $found = $this->scan(0, [
            'a.php' => '<?php $a->each(); A::split(); new Each(); mysqli_query(); echo "ereg()"; // mysql_query()',
            'b.php' => '<?php if (function_exists("get_magic_quotes_gpc")) get_magic_quotes_gpc(); mysql_close();',
            'c.php' => '<?php use function Promise\each; each(); $PHP_SELF = "/"; echo $PHP_SELF;',
            'd.php' => '<?php namespace Text; function split() {} split();',
            'e.php' => '<?php function InitCEvent($a, $b, $c, $d) { mysql_query("INSERT INTO ceventlog"); }',
            'shim.php' => '<?php function mysql_close() {}',
            'vendor/tally/library/stubs/tally.php' => file_get_contents(Machine::ROOT . '/php/stubs/tally.php')
        ]);
        $this->assertSame(['taken over | InitCEvent | e.php:1 | that does away with its use of mysql_query'], $found);
    }

    public static function oldRecipes(): array
    {
        $image = "\n<img src='/cgi/expirychecker.php4?expiry=15/6/03'>";
        return [
            ['a.html', $image, 'expirychecker.php4 | a.html:2', 'nginx.conf'],
            ['a.php', $image, 'expirychecker.php4 | a.php:2', 'web/expirychecker.php'],
            ['footer.tpl', $image, 'expirychecker.php4 | footer.tpl:2', 'apache.conf'],
            ['expirychecker.php4', '<?php', 'expirychecker.php4 | expirychecker.php4', 'in its place'],
            ['a.php', "<?php q('DELETE\nFROM `expirydata-live`');", 'expirydata-live | a.php:2', 'stop any code'],
            ['a.php', '<?php q("UPDATE ceventlog SET t1=$now");', 'ceventlog | a.php:1', 'ShiftCEvent'],
            ['a.php', '<?php q("insert into site_hits values (1, 1)");', 'site_hits | a.php:1', 'lazyRecordHit'],
            ['a.php', '<?php file("$folder/sess_$id");', 'sess_ | a.php:1', 'tally_session_flush'],
            ['a.php', '<?php preg_match("/memberid\|i:(\d+)/", $a);', 'memberid\| | a.php:1', 'tally sessions gc'],
            ['a.php', '<?php call_user_func("Server::isNotBusy");', 'Server::isNotBusy | a.php:1', 'Tally\Server']
        ];
    }

    /** @dataProvider oldRecipes */
    public function testAnOldRecipeIsToldWhatToChange(string $file, string $text, string $what, string $remedy): void
    {
        $found = $this->scan(0, [$file => $text]);
        $this->assertCount(1, $found);
        $this->assertStringStartsWith("old recipe | $what | ", $found[0]);
        $this->assertHas($remedy, $found[0]);
    }

    public function testEveryFunctionOfTheExtensionIsKnown(): void
    {
        $names = $this->site()->run(static fn() => get_extension_funcs('tally'));
        $names = array_unique([...$names, 'tally_degraded']);
        $code = implode(array_map(fn($name) => "function $name() {}", $names));
        $this->assertCount(count($names), $this->scan(1, ['a.php' => "<?php $code"]));
    }

    public function testCronScriptsAndHiddenFilesAreRead(): void
    {
        $code = '<?php function saveHitsToDb() {}';
        $files = array_fill_keys(['.lib/a.php', '.git/a.php', 'a.php.bak'], $code);
        $files['cron'] = "#!/usr/bin/php\n$code";
        $this->assertSame(
            ['taken over | saveHitsToDb | .lib/a.php:1 | ', 'taken over | saveHitsToDb | cron:2 | '],
            $this->scan(0, $files)
        );
    }

    public function testOneFileCanBeScannedAndAFolderWithNoCodeGetsNoAllClear(): void
    {
        $site = $this->site();
        $file = $site->write('a.php', '<?php function saveHitsToDb() {}');
        $this->assertHas('taken over', $this->assertExit(0, $site->command('scan', $file))->output());
        $this->assertHas('There is no PHP file', $site->command('scan', Machine::folder('empty'))->output());
    }

    public function testAFolderThatMayBeListedButNotEnteredIsUnread(): void
    {
        $site = $this->site();
        $site->hasTally = false;
        $folder = dirname($site->write('www/closed/a.php', '<?php function tally_hit() {}'));
        Process::run(['cp', '-r', Machine::ROOT . '/php', $site->folder]);
        chmod($folder, 0444);
        $user = Machine::isRoot() ? ['setpriv', '--reuid=www-data', '--regid=www-data', '--clear-groups'] : [];
        $run = $site->php(["$site->folder/php/bin/tally", 'scan', "$site->folder/www", '--json'], $user);
        $run->wait();
        chmod($folder, 0755);
        $this->assertSame(['unread'], array_column($this->assertExit(1, $run)->json(), 'outcome'));
    }
}
