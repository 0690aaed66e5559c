<?php

namespace Tests\Web;

use Tests\Support\Machine;
use Tests\Support\MysqlServer;
use Tests\Support\Process;
use Tests\Support\SmtpServer;
use Tests\Support\TestCase;
use Tests\Support\WebServer;

final class FpmTest extends TestCase
{
    public function testCronFlushesWhatTheWorkersCountedThroughKillsAndAReload(): void
    {
        $site = $this->site('mysql');
        $site->run(static fn() => umask(0077) && tally_status());
        $web = WebServer::fpm($site, [
            'hit.php' => '<?php lazyRecordHit();',
            'spin.php' => '<?php while (true) { tally_hit("spin"); }'
        ]);
        for ($n = 0; $n < 1000; $n++) {
            $web->body('/hit.php');
            if (( $n % 200 ) === 100) {
                $spinning = $web->send('/spin.php');
                usleep(50000);
                $before = $web->workers();
                foreach ($before as $pid) {
                    posix_kill($pid, SIGKILL);
                }
                Machine::waitFor('new workers', fn() => count(array_diff($web->workers(), $before)) === 4);
                $this->assertSame(502, $spinning()['status']);
            } elseif ($n === 400) {
                $before = $web->workers();
                $web->php->signal(SIGUSR2);
                Machine::waitFor('the reload', fn() => count(array_diff($web->workers(), $before)) === 4);
            }
        }
        $this->assertExit(0, $site->command('flush'));
        $this->assertSame(1000, $site->database->siteHits());
        $this->assertGreaterThan(0, $site->database->keyedHits());
    }

    public function testTwoPoolsWithTwoDatabasesKeepApart(): void
    {
        $site = $this->site(settings: ['site' => '', 'admin_email' => 'a@example.org']);
        $server = MysqlServer::shared();
        $databases = ['one' => $server->create(), 'two' => $server->create()];
        $pools = array_map(fn($database) => "php_admin_value[tally.database]=\"$database->url\"", $databases);
        $web = WebServer::fpm($site, ['page.php' => '<?php AdminMessageNotify(); tally_flush();'], $pools);
        $web->body('/one/page.php');
        $web->body('/one/page.php');
        $web->body('/one/page.php');
        $web->body('/two/page.php');
        $this->assertSame(
            [2, 1],
            array_values(array_map(fn($database) => $database->number(
                'SELECT (t1 > 0) + (t2 > 0) + (t3 > 0) FROM ceventlog'
            ), $databases))
        );
        $this->assertCount(3, $site->sentMail());
    }

    public function testWorkersMeetInANewStoreWhenTheFolderIsDeleted(): void
    {
        $site = $this->site();
        $web = WebServer::fpm($site, [
            'page.php' => '<?php usleep(50000); tally_hit(); echo tally_status()["backlog"]["hits"];'
        ]);
        $all = fn() => array_map(
            fn($answer) => (int) $answer()['body'],
            array_map(fn() => $web->send('/page.php'), range(1, 8))
        );
        $all();
        Process::run(['rm', '-r', dirname($site->store())]);
        Machine::waitFor('a new store', fn() => $all() && is_file($site->store()), 5);
        sleep(1);
        $before = $site->status()['backlog']['hits'];
        $this->assertSame([$before + 8, $before + 8], [max($all()), $site->status()['backlog']['hits']]);
        $this->assertSame(1, substr_count($site->log(), 'was deleted or replaced'));
    }

    public function testALimitOutlivesARestart(): void
    {
        $web = WebServer::fpm($this->site(), ['page.php' => '<?php echo (int) tally_allow("k", 2, 3600);']);
        $answers = array_map(
            fn($answer) => $answer()['body'],
            array_map(fn() => $web->send('/page.php'), range(1, 32))
        );
        $web->restart();
        $this->assertSame([2, '0'], [array_sum($answers), $web->body('/page.php')]);
    }

    public function testTheVisitorAndTheSessionDoNotWaitForAStalledMailServer(): void
    {
        $smtp = new SmtpServer();
        touch("$smtp->folder/stall");
        $site = $this->site(settings: [
            'smtp' => $smtp->url,
            'admin_email' => 'a@example.org',
            'session.auto_start' => 1
        ]);
        $web = WebServer::fpm($site);
        $this->assertHas('We have your message', $web->body('/contact.php?message=Hello'));
        $this->assertHas('visitor number <b>2</b>', $web->body('/index.php'));
        $this->assertSame([], $smtp->mails(), 'both answers came while the mail was still held');
        Machine::waitFor('the mail', $smtp->mails(...));
    }

    public function testASiteWithNoCronFlushesByItselfUnlessADaemonDoes(): void
    {
        $site = $this->site('mysql', ['auto_flush' => 1]);
        $web = WebServer::fpm($site);
        Machine::waitFor('a flush', fn() => $web->body('/contact.php') && $site->database->siteHits() > 0, 10);
        $daemon = $site->startCommand('flush', '--every', 3600);
        Machine::waitFor('the daemon', $daemon->output(...));
        $flushed = $site->database->siteHits();
        for ($visit = 0; $visit < 25; $visit++) {
            $web->body('/contact.php');
            usleep(100000);
        }
        $this->assertSame($flushed, $site->database->siteHits());
        $daemon->stop();
        Machine::waitFor(
            'the workers to take over',
            fn() => $web->body('/contact.php') && $site->database->siteHits() > $flushed,
            15
        );
        $connections = "SELECT COUNT(*) FROM information_schema.processlist WHERE user = '{$site->database->name}'";
        Machine::waitFor('every connection to close', fn() => $site->database->number($connections) === 0, 5);
    }

    public function testTakeoverWorksWithOpcacheAndCheckNoticesOtherSettings(): void
    {
        $site = $this->site('mysql', ['zend_extension' => 'opcache', 'opcache.file_update_protection' => 0]);
        $page = '<?php function lazyRecordHit() { echo "old"; } lazyRecordHit();
            echo (int) Server::isNotBusy(), (int) opcache_is_script_cached(__FILE__);';
        $web = WebServer::fpm(
            $site,
            ['page.php' => $page, 'admin.php' => '<?php tally_admin("use_config", ["/etc/passwd"]);'],
            ['' => 'php_admin_value[tally.keep_days]=7']
        );
        $this->assertSame(['11', '11', '11'], array_map($web->body(...), array_fill(0, 3, '/page.php')));
        $web->get('/admin.php');
        $this->assertSame([1, 1], [
            substr_count($site->log(), 'took over'),
            substr_count($site->log(), 'is for the command line only')
        ]);
        $this->assertHas(
            'tally.keep_days is "7" for web requests and "0" here',
            $this->assertExit(1, $site->command('check'))->output()
        );
    }

    /**
     * @testWith ["browse.php"]
     *           ["browse-session.php"]
     */
    public function testThreeHundredPageViewsAndALogoutMakeOneUpdate(string $page): void
    {
        $site = $this->site('mysql');
        $server = MysqlServer::shared();
        $site->database->pdo()->exec(
            "CREATE TABLE members (member_id VARCHAR(20) PRIMARY KEY, timestamp INT, hits INT);
                INSERT INTO members VALUES ('alice', 0, 5)"
        );
        $web = WebServer::fpm($site);
        $web->body('/login.php?name=alice&password=secret');
        $updates = $server->count('Com_update');
        for ($visit = 0; $visit < 300; $visit++) {
            $web->body("/$page");
        }
        $this->assertHas('Goodbye', $web->body('/logout.php'));
        $this->assertHas('<p>alice', $web->body('/online.php'));
        $site->flush();
        // The other is the flush's heartbeat.
        $this->assertSame([305, $updates + 2], [
            $site->database->number('SELECT hits FROM members'),
            $server->count('Com_update')
        ]);
        $this->assertEqualsWithDelta(time(), $site->database->number('SELECT timestamp FROM members'), 60);
        $this->assertSame([302, ''], [$web->get("/$page")['status'], $site->log()]);
    }

    public function testHitsOfTheDirectRouteOutliveTheSessionFile(): void
    {
        $web = WebServer::fpm($site = $this->site());
        $web->body('/login.php?name=bob&password=secret');
        $web->body('/browse.php');
        $web->body('/browse.php');
        $this->assertSame([true], array_map(unlink(...), glob("$site->folder/sessions/*")));
        $site->flush();
        $this->assertSame(['bob' => 2], $site->database->pairs('SELECT member_id, hits FROM members'));
    }

    public function testTheNextRequestOfAWorkerIsNotDegraded(): void
    {
        $page = '<?php tally_hit(str_repeat("k", $_GET["length"])); echo (int) tally_degraded();';
        $web = WebServer::fpm($this->site(), ['page.php' => $page], ['' => 'pm.max_children=1']);
        $this->assertSame(['1', '0'], [$web->body('/page.php?length=513'), $web->body('/page.php?length=1')]);
    }
}
