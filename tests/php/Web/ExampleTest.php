<?php

namespace Tests\Web;

use Tests\Support\Machine;
use Tests\Support\Process;
use Tests\Support\SmtpServer;
use Tests\Support\TestCase;
use Tests\Support\WebServer;

final class ExampleTest extends TestCase
{
    /**
     * @testWith ["fpm"]
     *           ["apache"]
     */
    public function testTheExampleSite(string $server): void
    {
        $smtp = new SmtpServer();
        $web = WebServer::$server(
            $site = $this->site('mysql', ['smtp' => $smtp->url, 'admin_email' => 'a@example.org', 'auto_flush' => 1])
        );
        for ($visit = 0; $visit < 3; $visit++) {
            $web->body('/contact.php?message=Hello');
        }
        $this->assertHas(
            'number <b>4</b>.<p>Last hour: 4. Last day: 4. Last week: 4. Last month: 4.',
            $web->body('/index.php')
        );

        $web->body('/article.php?name=moss');
        $web->body('/article.php?name=moss');
        $this->assertMatchesRegularExpression(
            '/Read 1 time\..*<li>moss: 2<li>tides: 1/',
            $web->body('/article.php?name=tides')
        );

        $logins = array_map(fn() => $web->get('/login.php?name=alice&password=guess'), range(1, 6));
        $this->assertSame([403, 403, 403, 403, 403, 429], array_column($logins, 'status'));
        $this->assertSame(['4', '3', '2', '1', '0', '0'], array_column($logins, 'ratelimit-remaining'));
        $this->assertBetween(50, 60, (int) $logins[5]['retry-after']);

        $this->assertSame([503, 503], [$web->get('/orders.php')['status'], $web->get('/orders.php')['status']]);
        for ($visit = 0; $visit < 110; $visit++) {
            $web->body('/spike.php');
        }
        Machine::waitFor(
            'the mail and a flush',
            fn() => $web->body('/spike.php') && count($smtp->mails()) >= 4 && $site->database->siteHits() === 4
        );
        $this->assertEqualsCanonicalizing(
            ['New adm msg', 'New adm msg', 'Database error', 'Traffic spike: over 100 views a minute'],
            $smtp->subjects()
        );
        $this->assertSame('', $site->log());
    }

    /**
     * @testWith ["fpm"]
     *           ["apache"]
     */
    public function testTheCheckerImageAnswersAtTheOldAddress(string $server): void
    {
        $web = WebServer::$server($site = $this->site(settings: ['expiry_hosts' => 'example.org']));
        $requests = [
            [
                '/expirychecker.php4?expiry=15/6/03&owner=ann@example.org&message=Caf%E9',
                'Referer: http://example.org/a/index.html'
            ],
            ['/expirychecker.php?expirydate=15+June+2003&url=http://example.org/b', 'Referer: http://example.org/'],
            ['/expirychecker.php?expiry=15/6/03', 'Referer: http://example.org/'],
            ['/expirychecker.php?expiry[]=1&url[x]=2', 'Accept: image/*']
        ];
        foreach ($requests as [$path, $header]) {
            $image = $web->get($path, [$header]);
            $this->assertSame([200, 'image/gif', 'no-store, max-age=0'], [
                $image['status'],
                $image['content-type'],
                $image['cache-control']
            ]);
            $this->assertSame([1, 1], array_slice(getimagesizefromstring($image['body']), 0, 2));
        }
        $this->assertSame(
            [
                [
                    'url' => 'http://example.org/a/',
                    'owner' => 'ann@example.org',
                    'expirydate' => '2003-06-15',
                    'message' => 'Café'
                ],
                ['url' => 'http://example.org/b', 'owner' => '', 'expirydate' => '2003-06-15', 'message' => '']
            ],
            $site->command('expiry', 'list', '--json')->json()['live']
        );
        $this->assertMatchesRegularExpression('/^[^\n]*add url= [^\n]*"http:..example.org."\n$/', $site->log());
    }

    public function testApacheKeepsLocationsApartAndSurvivesAReload(): void
    {
        $page = '<?php function lazyRecordHit() {} lazyRecordHit();
            echo tally_status()["site"], tally_hits(), (int) Server::isNotBusy();';
        $web = WebServer::apache(
            $this->site(),
            ['a.php' => $page, 'b.php' => $page],
            "<Location /b.php>\nphp_admin_value tally.site other\n</Location>"
        );
        foreach (range(1, 20) as $n) {
            $this->assertSame(["main{$n}1", "other{$n}1"], [$web->body('/a.php'), $web->body('/b.php')]);
            if (( $n % 8 ) === 0) {
                $before = $web->workers();
                $web->php->signal(SIGUSR1);
                Machine::waitFor('the reload', fn() => !array_intersect($web->workers(), $before));
            }
        }
    }

    public function testTheDemo(): void
    {
        $shown = Process::run([Machine::ROOT . '/scripts/demo', '--once'], seconds: 900);
        $this->assertMatchesRegularExpression('/site_hits\n.*\b8\n.*ceventlog\n.*ADM_MSG/s', $shown);
        $this->assertSame(2, substr_count($shown, 'Subject: New adm msg'));
    }
}
