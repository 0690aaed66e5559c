<?php

namespace Tests\Web;

use Tests\Support\Machine;
use Tests\Support\Site;
use Tests\Support\TestCase;
use Tests\Support\WebServer;

/** Trouble reaches a log, however the web server is set up. */
final class LogTest extends TestCase
{
    private const ONE_CHILD = ['' => 'pm.max_children=1'];

    /** As Debian sets php-fpm up: errors go to nginx, through the response. */
    private function siteWithoutErrorLog(array $settings): Site
    {
        return $this->site(settings: $settings + ['error_log' => '', 'display_errors' => 0]);
    }

    /**
     * @testWith [""]
     *           ["/nonexistent/php.log"]
     */
    public function testAFlushThatFailsAfterTheResponseIsLoggedByTheNextRequest(string $errorLog): void
    {
        $site = $this->siteWithoutErrorLog(
            ['database' => $this->deadDatabase(), 'auto_flush' => 60, 'error_log' => $errorLog]
        );
        $web = WebServer::fpm($site, ['hit.php' => '<?php tally_freeze_time($_GET["now"]); tally_hit();']);
        $web->body('/hit.php?now=' . time());
        $web->body('/hit.php?now=' . (time() + 100));
        Machine::waitFor('the flush', fn() => $site->status()['faults']['count'] > 0);
        $this->assertStringNotContainsString('cannot reach the database', $web->log());

        for ($visit = 0; $visit < 8; $visit++) {
            $web->body('/hit.php?now=' . (time() + 100));
        }

        $this->assertSame(1, substr_count($web->log(), 'after an earlier response: cannot reach the database'));
    }

    public function testAMailThatFailsAfterTheResponseIsLogged(): void
    {
        $site = $this->siteWithoutErrorLog(['smtp' => 'smtp://127.0.0.1:' . Machine::port()]);
        $page = '<?php tally_notify("k", 1, 999, "ann@example.org", "Hi");';
        $web = WebServer::fpm($site, ['page.php' => $page], self::ONE_CHILD);
        $web->body('/page.php');
        $web->body('/page.php');
        $this->assertHas('tally.smtp', $web->log());
    }

    public function testAnApplicationThatAlwaysFinishesItsResponseFirstIsHeardToo(): void
    {
        $page = '<?php fastcgi_finish_request(); tally_hit(str_repeat("k", 600));';
        $web = WebServer::fpm($this->siteWithoutErrorLog([]), ['page.php' => $page], self::ONE_CHILD);
        $web->body('/page.php');
        $web->body('/page.php');
        $this->assertSame(1, substr_count($web->log(), 'was not counted'));
    }

    public function testWithAnErrorLogNothingIsSaidTwice(): void
    {
        $page = '<?php fastcgi_finish_request(); tally_hit(str_repeat("k", 600));';
        $web = WebServer::fpm($site = $this->site(), ['page.php' => $page], self::ONE_CHILD);
        $web->body('/page.php');
        $web->body('/page.php');
        $web->body('/page.php');
        $this->assertSame(1, substr_count($site->log() . $web->log(), 'was not counted'));
    }

    public function testAStoreThatARestartWouldDeleteIsLoggedAndChecked(): void
    {
        $site = $this->site(settings: ['dir' => '']);
        $hide = 'mount -t tmpfs none /var/tmp && mount -t tmpfs none /var/lib && exec "$@"';
        $privateTmp = ['unshare', '--mount', 'sh', '-c', $hide, 'sh'];
        $web = WebServer::fpm($site, ['hit.php' => '<?php tally_hit();'], wrapper: $privateTmp);
        $web->body('/hit.php');
        $this->assertMatchesRegularExpression('~PrivateTmp.*install -d .*/var/lib/tally~', $site->log());

        $check = $this->assertExit(1, $site->php([Machine::ROOT . '/php/bin/tally', 'check'], $privateTmp));
        $this->assertHas('PrivateTmp', $check->output());
    }
}
