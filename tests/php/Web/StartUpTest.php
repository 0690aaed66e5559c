<?php

namespace Tests\Web;

use Tests\Support\Machine;
use Tests\Support\TestCase;
use Tests\Support\WebServer;

/** What PHP decides as it starts: the drop-in names, compiled files and preloaded code. */
final class StartUpTest extends TestCase
{
    private const PROBLEMS = '<?php echo implode("\n", tally_status()["problems"]);';

    public function testCompiledFilesDoNotOutliveAChangeOfTheNames(): void
    {
        $site = $this->site(settings: [
            'zend_extension' => 'opcache',
            'opcache.enable_cli' => 1,
            'opcache.file_cache' => $cache = Machine::folder('opcache'),
            'opcache.file_cache_only' => 1,
            'opcache.file_update_protection' => 0
        ]);
        $page = $site->write('page.php', '<?php function AdminMessageNotify() { echo "own"; } AdminMessageNotify();');
        $printed = fn(array $settings) => $this->assertExit(0, $site->with($settings)->php([$page]))->output();

        $this->assertSame('own', $printed([]));
        $this->assertNotEmpty(glob("$cache/*$page.bin"));
        $this->assertSame('', $printed(['admin_email' => 'a@example.org']));
        $this->assertSame('own', $printed(['admin_email' => 'a@example.org', 'legacy_names' => 0]));
        $this->assertSame('own', $printed([]));
        $this->assertCount(1, $site->sentMail());
    }

    /**
     * @testWith ["fpm"]
     *           ["apache"]
     */
    public function testAPreloadScriptMayRecordWhileWorkIsDue(string $server): void
    {
        $site = $this->site('mysql', ['auto_flush' => 1]);
        $site->run(static fn() => tally_freeze_time(time() - 60) ?? tally_tick());
        $script = '<?php function lazyRecordHit() {} function preloaded() { return "yes"; }
            tally_hit(); tally_notify("k", 1, 60, "a@example.org", "Started");';
        $site = $site->with([
            'zend_extension' => 'opcache',
            'opcache.preload' => $site->write('preload.php', $script),
            'opcache.preload_user' => 'www-data'
        ]);

        $web = WebServer::$server($site, ['page.php' => '<?php lazyRecordHit(); echo preloaded();']);

        $this->assertSame('yes', $web->body('/page.php'));
        $this->assertSame([], preg_grep('/took over|^$/', explode("\n", $site->log()), PREG_GREP_INVERT));
        Machine::waitFor('the flush and the mail', fn() => $site->database->siteHits() === 2 && $site->sentMail());
    }

    public function testAPoolThatAsksForOtherNamesIsToldWhereTheSettingMustGo(): void
    {
        $site = $this->site();
        $web = WebServer::fpm($site, ['problems.php' => self::PROBLEMS], [
            'plain' => '',
            'admin' => 'php_admin_value[tally.admin_email]=a@example.org',
            'names' => 'php_value[tally.legacy_names]=0'
        ]);
        $this->assertSame('', $web->body('/plain/problems.php'));
        $this->assertMatchesRegularExpression('/^tally.admin_email .* php.ini/', $web->body('/admin/problems.php'));
        $this->assertMatchesRegularExpression('/^tally.legacy_names .* php.ini/', $web->body('/names/problems.php'));
        $this->assertHas('tally.admin_email is set in a pool', $site->log());
    }

    /**
     * @testWith [{}, "admin_email = a@example.org", "AdminMessageNotify() is not Tally's"]
     *           [{}, "legacy_names = off", "still taken over"]
     *           [{"legacy_names": 0}, "legacy_names = on", "are missing"]
     */
    public function testCheckSaysTheSameOfASitesFile(array $phpIni, string $line, string $said): void
    {
        $site = $this->site(settings: $phpIni);
        $site->write('etc/shop.ini', $line);
        $site->run(static fn() => tally_hit());
        $check = $site->command('check', '--site', 'shop');
        $this->assertNotSame(0, $check->wait());
        $this->assertHas($said, $check->output());
    }

    public function testASitesOwnAddressOverridesTheOneInPhpIni(): void
    {
        $site = $this->site(settings: ['admin_email' => 'host@example.org']);
        $site = $site->with(['config' => $site->write('shop.ini', 'admin_email = shop@example.org')]);
        $this->assertSame([], $site->run(static fn() => AdminMessageNotify() ?? tally_status()['problems']));
        $this->assertHas('To: shop@example.org', $site->sentMail()[0]);
    }
}
