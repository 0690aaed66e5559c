<?php

namespace Tests\Web;

use Tests\Support\Link;
use Tests\Support\Machine;
use Tests\Support\MysqlServer;
use Tests\Support\Process;
use Tests\Support\Site;
use Tests\Support\SmtpServer;
use Tests\Support\TestCase;
use Tests\Support\WebhookServer;
use Tests\Support\WebServer;

/** A web server that is stopped saves what its stores hold. */
final class DrainTest extends TestCase
{
    private const PAGES = [
        'hit.php' => '<?php tally_hit();',
        'alert.php' => '<?php tally_notify("k", 1, 3600, $_GET["to"], $_GET["subject"], digest: true);'
    ];
    private const AS_WWW_DATA = ['setpriv', '--reuid=www-data', '--regid=www-data', '--clear-groups'];

    /** No request of a test lasts until the first automatic flush. */
    private function shop(array $settings = []): Site
    {
        return $this->site('mysql', $settings + ['auto_flush' => 3600]);
    }

    private function hit(WebServer $server, int $times, string $path = '/hit.php'): void
    {
        for ($n = 0; $n < $times; $n++) {
            $server->body($path);
        }
    }

    private function stop(WebServer $server, int $signal = SIGQUIT): void
    {
        $this->assertSame(0, $server->php->signal($signal)->wait(10), $server->php->errors());
    }

    /** @return array{Site, Link} A site whose way to its database can be broken. */
    private function shopBehindALink(): array
    {
        $site = $this->shop();
        $port = MysqlServer::shared()->port;
        $link = new Link($port);
        $site->settings['database'] = str_replace(":$port/", ":$link->address/", $site->database->url);
        return [$site, $link];
    }

    /** php-fpm with no nginx in front, so that a test can choose how it runs. */
    private function bareFpm(Site $site, string $option, array $wrapper = []): Process
    {
        $config = $site->write('fpm.conf', <<<CONFIG
            error_log=$site->folder/log
            pid=$site->folder/pid
            [www]
            user=www-data
            listen=$site->folder/socket
            pm=static
            pm.max_children=1
            CONFIG);
        $command = [...$wrapper, Machine::fpm(), $option, '-y', $config, '-c', $site->ini()];
        return new Process($command, ['PHP_INI_SCAN_DIR' => '/nonexistent']);
    }

    private function hitBareFpm(Site $site): void
    {
        Machine::waitFor('php-fpm', fn() => @stream_socket_client("unix://$site->folder/socket"));
        $request = ['SCRIPT_FILENAME' => $site->write('hit.php', self::PAGES['hit.php']), 'REQUEST_METHOD' => 'GET'];
        Process::run(['cgi-fcgi', '-bind', '-connect', "$site->folder/socket"], $request);
    }

    public static function signals(): array
    {
        return ['QUIT' => [SIGQUIT], 'TERM' => [SIGTERM], 'INT' => [SIGINT]];
    }

    /** @dataProvider signals */
    public function testFpmSavesEveryHit(int $signal): void
    {
        $site = $this->shop();
        $server = WebServer::fpm($site, self::PAGES);
        $this->hit($server, 34);
        $this->assertSame(0, $site->database->siteHits());
        $this->stop($server, $signal);
        $this->assertSame([34, ''], [$site->database->siteHits(), $site->log()]);
    }

    public function testAsTheFirstProcessOfAContainer(): void
    {
        $site = $this->shop();
        $server = WebServer::fpm($site, self::PAGES, wrapper: ['unshare', '--pid', '--fork', '--kill-child']);
        $this->hit($server, 3);
        posix_kill($server->workers()[0], SIGQUIT);
        $this->assertSame([0, 3], [$server->php->wait(10), $site->database->siteHits()]);
    }

    public function testAMasterThatIsNotRoot(): void
    {
        $site = $this->shop();
        $master = $this->bareFpm($site, '-F', self::AS_WWW_DATA);
        $this->hitBareFpm($site);
        $this->assertSame([0, 1], [$master->signal(SIGQUIT)->wait(10), $site->database->siteHits()]);
    }

    public function testADaemonDrainsAndNeitherItsStarterNorATestOfTheSettingsDoes(): void
    {
        $site = $this->shop();
        $site->with(['auto_flush' => 0])->run(static fn() => tally_hit('', 10));
        $this->assertExit(0, $this->bareFpm($site, '-t'));
        $this->assertExit(0, $this->bareFpm($site, '-D'));
        $daemon = (int) Machine::waitFor('the pid', fn() => @file_get_contents("$site->folder/pid"));
        try {
            $this->hitBareFpm($site);
            $this->assertSame(0, $site->database->siteHits());
        } finally {
            posix_kill($daemon, SIGQUIT);
        }
        Machine::waitFor('the drain', fn() => $site->database->siteHits() === 11);
    }

    public function testAWorkerThatIsReplacedDoesNotDrain(): void
    {
        $site = $this->shop();
        $server = WebServer::fpm($site, self::PAGES, ['' => "pm.max_children=1\npm.max_requests=1"]);
        $this->hit($server, 5);
        $this->assertSame(0, $site->database->siteHits());
        $this->stop($server);
        $this->assertSame(5, $site->database->siteHits());
    }

    public function testAPoolWithSettingsAndAUserOfItsOwn(): void
    {
        [$site, $blog] = [$this->shop(), $this->shop()];
        $password = $blog->write('password', 's3cret@');
        Process::run(['chown', '-R', 'nobody:nogroup', $password, "$blog->folder/stores"]);
        chmod($password, 0600);
        $url = str_replace(':s3cret%40', '', $blog->database->url);
        $pool = <<<POOL
            user=nobody
            group=nogroup
            php_admin_value[tally.dir]=$blog->folder/stores
            php_admin_value[tally.database]="$url"
            php_admin_value[tally.database_password_file]=$password
            POOL;
        $server = WebServer::fpm($site, self::PAGES, ['' => '', 'blog' => $pool]);
        $this->hit($server, 2);
        $this->hit($server, 3, '/blog/hit.php');
        $this->stop($server);
        $this->assertSame([2, 3], [$site->database->siteHits(), $blog->database->siteHits()]);
    }

    public function testASiteThatOnlyHasAFileIsDrainedAsItsOwnerAndWithoutTheMastersSecrets(): void
    {
        $site = $this->shop();
        $site->settings['sendmail_path'] = "(id -un; env; cat) > $site->folder/mail-1";
        $site->environment = ['TALLY_CONFIG_DIR' => "$site->folder/etc", 'PREFIX' => 'blog_', 'KEY' => 'hunter2'];
        $file = $site->write('etc/blog.ini', "site = blog\ntable_prefix = \${PREFIX}\n");
        $record = static function () {
            tally_hit('', 7);
            tally_notify('k', 1, 60, 'ann@example.org', 'Unsent');
            posix_kill(getmypid(), SIGKILL);
        };
        $this->assertKilled($site->with(['config' => $file])->start($record, self::AS_WWW_DATA));

        $this->stop(WebServer::fpm($site));

        $this->assertSame(7, $site->database->number('SELECT SUM(`count`) FROM blog_site_hits'));
        $this->assertStringStartsWith("www-data\n", $site->sentMail()[0]);
        $this->assertHas('Subject: Unsent', $site->sentMail()[0]);
        $this->assertStringNotContainsString('hunter2', $site->sentMail()[0]);
    }

    /**
     * @testWith [15]
     *           [28]
     */
    public function testApacheWithAVirtualHostOfItsOwn(int $termOrWinch): void
    {
        [$site, $blog] = [$this->shop(), $this->shop()];
        $host = <<<HOST
            <VirtualHost *>
            php_admin_value tally.site blog
            php_admin_value tally.database "{$blog->database->url}"
            </VirtualHost>
            HOST;
        $server = WebServer::apache($site, self::PAGES, $host);
        $this->hit($server, 4);
        $this->assertSame(0, $blog->database->siteHits());
        $this->stop($server, $termOrWinch);
        $this->assertSame([0, 4], [$site->database->siteHits(), $blog->database->siteHits()]);
    }

    /**
     * @testWith ["fpm", 12]
     *           ["apache", 10]
     */
    public function testAReloadDoesNotWaitForTheDatabase(string $kind, int $signal): void
    {
        $site = $this->shop();
        $site->with(['auto_flush' => 0])->run(static fn() => tally_hit() && tally_flush());
        $server = WebServer::$kind($site, self::PAGES + ['pid.php' => '<?php echo getmypid();']);
        $this->hit($server, 2);
        $old = $server->workers();
        $site->database->pdo()->exec('LOCK TABLES site_hits WRITE');

        $server->php->signal($signal);

        $isNew = fn(array $page) => $page['status'] === 200 && !in_array((int) $page['body'], $old, true);
        Machine::waitFor('a new worker', fn() => $isNew($server->get('/pid.php')));
        $this->assertStringNotContainsString('not drained', $site->log(), 'the drain is still at work');
        $site->database->pdo()->exec('UNLOCK TABLES');
        Machine::waitFor('the drain', fn() => $site->database->siteHits() === 3);
    }

    public function testAStalledDatabaseHoldsUpNeitherTheStopNorAnotherSite(): void
    {
        [$site, $link] = $this->shopBehindALink();
        $blog = $this->shop();
        $pool = "php_admin_value[tally.site]=blog\nphp_admin_value[tally.database]=\"{$blog->database->url}\"";
        $server = WebServer::fpm($site, self::PAGES, ['' => '', 'blog' => $pool]);
        $this->hit($server, 2);
        $this->hit($server, 3, '/blog/hit.php');
        $link->set('silent');

        $this->stop($server);

        $this->assertSame([0, 3], [$site->database->siteHits(), $blog->database->siteHits()]);
        $this->assertHas(dirname($site->store()) . ' was not drained', $site->log());
        $this->assertHas('1 records and 0 messages are left', $site->log());
        $link->set('sound');
        $site->flush();
        $this->assertSame(2, $site->database->siteHits());
    }

    public function testADatabaseThatComesBackInTimeGetsTheHits(): void
    {
        [$site, $link] = $this->shopBehindALink();
        $server = WebServer::fpm($site, self::PAGES);
        $this->hit($server, 2);
        $link->set('refusing');
        $server->php->signal(SIGQUIT);
        Machine::waitFor('a failure', fn() => $site->status()['flush']['failures'] > 0);
        $link->set('sound');
        $this->assertSame([0, 2], [$server->php->wait(10), $site->database->siteHits()]);
    }

    public function testADigestGoesOutAtAStopAndNotAtAReload(): void
    {
        $webhooks = new WebhookServer();
        $site = $this->shop(['webhooks' => $webhooks->setting()]);
        $server = WebServer::fpm($site, self::PAGES);
        foreach (['First', 'Second', 'Third'] as $subject) {
            $server->body("/alert.php?to=@json&subject=$subject");
        }
        Machine::waitFor('the first message', fn() => $webhooks->subjects('json'));
        $this->hit($server, 1);
        $server->php->signal(SIGUSR2);
        Machine::waitFor('the drain', fn() => $site->database->siteHits() === 1);
        $this->hit($server, 1);
        // The reload may have killed a worker that was posting, and its message then comes again.
        $subjects = fn() => array_values(array_unique($webhooks->subjects('json')));
        $this->assertSame(['First'], $subjects());

        $this->stop($server);

        $this->assertSame(['First', 'Third (+1 more)'], $subjects());
    }

    /** @return array{Site, SmtpServer, WebServer} The mail server is down, and a mail waits for it. */
    private function shopWithAnUnsentMail(string $crashPoint = 'nowhere'): array
    {
        $smtp = new SmtpServer();
        $smtp->process->stop();
        $site = $this->shop(['smtp' => $smtp->url]);
        $server = WebServer::fpm($site->crashingAt($crashPoint), self::PAGES);
        $server->body('/alert.php?to=ann@example.org&subject=Late');
        return [$site, $smtp, $server];
    }

    /**
     * @testWith [true]
     *           [false]
     */
    public function testAMailThatCannotLeaveIsSentOnceByTheNextHost(bool $isFolderDeleted): void
    {
        [$site, $smtp, $server] = $this->shopWithAnUnsentMail();
        $this->stop($server);
        if ($isFolderDeleted) {
            Process::run(['rm', '-r', dirname($site->store())]);
        }
        $smtp->start();

        $site->flush();
        $site->flush();

        $this->assertSame([['ann@example.org']], array_column($smtp->mails(), 'to'));
        $this->assertSame(0, $site->database->number('SELECT COUNT(*) FROM tally_outbox'));
    }

    public function testAKillWhileAMailIsHandedOverKeepsIt(): void
    {
        [$site, $smtp, $server] = $this->shopWithAnUnsentMail('message-handed-over');
        $this->stop($server);
        $inDatabase = $site->database->number('SELECT COUNT(*) FROM tally_outbox');
        $this->assertSame([1, 1], [$inDatabase, $site->status()['outbox']['waiting']]);
        $smtp->start();
        $site->flush();
        $this->assertSame(['Late'], array_unique($smtp->subjects()));
    }
}
