<?php

namespace Tests\Web;

use Tests\Support\Machine;
use Tests\Support\Process;
use Tests\Support\Site;
use Tests\Support\StoredRecord;
use Tests\Support\StoreFile;
use Tests\Support\TestCase;
use Tests\Support\WebServer;

/** What the dashboard answers. DashboardBrowserTest has how that looks. */
final class DashboardTest extends TestCase
{
    private const HOSTILE = '<img src=x onerror="document.title=1">';

    private function serve(Site $site): string
    {
        $server = $site->startCommand('dashboard', '--port', 0, '--json');
        return json_decode(Machine::waitFor('the dashboard', $server->output(...)))->url;
    }

    /** Returns the status and the body, at noon on 17 June 2026. */
    private function ask(Site $site, string $query): array
    {
        $library = Machine::ROOT . '/php/src/autoload.php';
        $noon = self::NOON;
        return $site->run(static function () use ($library, $query, $noon) {
            require $library;
            tally_freeze_time($noon);
            parse_str($query, $parameters);
            $response = (new \Tally\Dashboard(prefix: ''))->respond($parameters);
            return [$response->status, $response->body];
        });
    }

    private function text(Site $site, string $query): string
    {
        $main = strstr($this->ask($site, $query)[1], '<main>');
        return html_entity_decode(preg_replace('/(\s|<[^>]*>)+/', ' ', $main));
    }

    private function application(Site $site, string $code): WebServer
    {
        Process::run(['cp', '-r', Machine::ROOT . '/php/src', $site->folder]);
        return WebServer::fpm($site, ['admin.php' => "<?php require '$site->folder/src/autoload.php'; $code"]);
    }

    /** @dataProvider databases */
    public function testEachPeriodIsComparedWithTheOneBefore(string $database): void
    {
        $site = $this->site($database);
        $noon = self::NOON;
        $site->run(static function () use ($noon) {
            foreach ([0 => 1, 1 => 2, 7 => 4, 17 => 8, 48 => 16, 365 => 32] as $daysAgo => $hits) {
                tally_freeze_time($noon - $daysAgo * 86400);
                tally_hit('', $hits);
                $daysAgo === 7 && tally_flush();
            }
        });
        $totals = [
            'period=today' => '17 Jun 2026 Views 1 Down 50% from 2',
            'period=7d' => '11 Jun 2026 to 17 Jun 2026 Views 3 Down 25% from 4',
            '' => '19 May 2026 to 17 Jun 2026 Views 15 Down 6% from 16',
            'period=month' => '1 May 2026 to 31 May 2026 Views 8 Down 50% from 16',
            'period=year' => '18 Jun 2025 to 17 Jun 2026 Views 31 Down 3% from 32',
            'from=+2026-6-16&to=20260616' => '16 Jun 2026 Views 2 None in the period before',
            'from=2026-06-10' => '10 Jun 2026 to 17 Jun 2026 Views 7 None'
        ];
        foreach ($totals as $query => $total) {
            $this->assertHas($total, $this->text($site, $query));
        }
        $csv = "day,views,visitors\r\n2026-06-16,2,0\r\n2026-06-17,1,0\r\n";
        $this->assertSame([200, $csv], $this->ask($site, 'from=2026-06-16&csv=days'));
    }

    public function testAMistakeInTheAddressGetsAMessage(): void
    {
        $site = $this->site();
        $site->status();
        $messages = [
            'from=2026-02-30' => '&quot;2026-02-30&quot; is no date',
            'to=<b>' => '&quot;&lt;b&gt;&quot; is no date',
            'from=0001-01-01' => 'from 1900 on',
            'from=2026-06-17&to=2026-06-16' => 'Swap them',
            'from=1900-01-01&to=9999-12-31' => '50 years at most',
            'period=fortnight' => 'Choose one of today, 7d',
            'show=pages&skip=-1' => 'no number of rows',
            'show=page' => 'names no page',
            'show=nothing' => 'no view called',
            'csv=%0d%0aX:+y' => 'no table called'
        ];
        foreach ($messages as $query => $message) {
            [$status, $body] = $this->ask($site, $query);
            $this->assertSame(400, $status, $query);
            $this->assertHas($message, $body);
        }
        $this->assertSame(200, $this->ask($site, 'from[]=1&show[a]=b&to=9999-12-31')[0]);
    }

    /** @dataProvider databases */
    public function testASearchFindsAnyPartOfAKeyFlushedOrNot(string $database): void
    {
        $site = $this->site($database);
        $noon = self::NOON;
        $site->run(static function () use ($noon) {
            tally_freeze_time($noon);
            times(300, fn($n) => tally_hit("/busy/$n", 100));
            array_map(tally_hit(...), ['/Old/Caf%C3%A9', 'menu:café', "/100%_\xff", '/cafe'], [4, 3, 2, 1]);
            tally_flush();
            tally_hit('/new/caf%c3%a9');
        });
        $found = fn($text) => $this->ask($site, 'show=pages&csv=pages&find=' . urlencode($text))[1];
        $head = "page,views,visitors\r\n";
        $this->assertSame("$head/Old/Caf%C3%A9,4,0\r\nmenu:café,3,0\r\n/new/caf%c3%a9,1,0\r\n", $found(' CAFé'));
        $this->assertSame("$head/100%_\\xff,2,0\r\n", $found('%_'));
        $this->assertSame($head, $found("' OR 1 -- "));
    }

    public function testKeysAndFieldsStayTextInPagesAndFiles(): void
    {
        $site = $this->site(settings: ['members_fields' => 'page', 'sendmail_path' => 'exit 67']);
        $hostile = self::HOSTILE;
        $site->run(static function () use ($hostile) {
            array_map(tally_hit(...), [$hostile, "\xff%41\n", '=1+1', ' @a;-b'], [4, 3, 2, 1]);
            (new \Tally\Limit($hostile, 1, 999))->attempt($hostile);
            tally_member_hit($hostile, ['page' => $hostile]);
            tally_notify('k', 9, 9, 'ann@example.org', $hostile);
        });
        $url = $this->serve($site);
        $quoted = urlencode($hostile);
        $views = ['', "show=pages&find=$quoted", "show=page&key=$quoted", 'show=now', 'show=limits', 'show=health'];
        foreach ($views as $query) {
            $page = file_get_contents("$url?$query&$quoted=$quoted");
            $this->assertMatchesRegularExpression('/>&lt;img src=x/', $page, $query);
            $this->assertStringNotContainsString('<img', $page);
        }

        preg_match('/href="([^"]*)">\\\\xff%41\\\\x0a</', file_get_contents($url), $link);
        $this->assertHas('"total">3<', file_get_contents($url . html_entity_decode($link[1])));
        $cells = array_column(array_map(str_getcsv(...), file("$url?show=pages&csv=pages")), 0);
        $this->assertSame(['page', $hostile, '\xff%41\x0a', "'=1+1", "' @a;'-b"], $cells);
    }

    public function testOnlyThePrintedAddressAnswersWithOrWithoutASlash(): void
    {
        $server = $this->site()->startCommand('dashboard', '--port', 0);
        $url = Machine::waitFor('the address', fn() => strstr($server->output(), 'http://'));
        $this->assertMatchesRegularExpression('~^http://127\.0\.0\.1:\d+/\w+\n$~', $url);
        $this->assertStringEndsWith("\n$url", $server->output());
        $idle = stream_socket_client('tcp://127.0.0.1:' . parse_url($url, PHP_URL_PORT));
        foreach (['', '/', '/?show=pages'] as $ending) {
            $this->assertHas('<h1>Tally', file_get_contents(trim($url) . $ending));
        }
        $this->assertFalse(feof($idle));
        $this->assertFalse(@file_get_contents(dirname($url) . '/'));
    }

    /** @dataProvider databases */
    public function testASiteThatOnlyCountsHasNoUnknownFigureInAnyView(string $database): void
    {
        $site = $this->site($database);
        $site->run(static fn() => tally_hit('/a') && tally_flush());
        foreach (['', 'pages', 'page&key=/a', 'referrers', 'now', 'limits', 'health'] as $view) {
            $this->assertStringNotContainsString('class="problem"', $this->ask($site, "show=$view")[1], $view);
        }
        $site->database->pdo()->exec('CREATE TABLE members (name TEXT)');
        $this->assertHas('Nobody in the last 5 minutes', $this->text($site, 'show=now'));
    }

    public function testAFieldOfZeroIsShown(): void
    {
        $site = $this->site(settings: ['members_fields' => 'level,unset,page']);
        $site->run(static fn() => tally_member_hit(7, ['level' => 0, 'page' => '/cart']));
        $this->assertHas('>0, /cart<', file_get_contents($this->serve($site) . '?show=now'));
    }

    public function testLimitsSayUntilWhenAndCountThemAll(): void
    {
        $site = $this->site();
        $noon = self::NOON;
        $site->run(static function () use ($noon) {
            tally_freeze_time($noon - 100);
            times(1500, fn($n) => tally_allow("flood:$n", 1, 101));
            times(2, fn() => (new \Tally\Limit('login', 1, 300, ban: [3600]))->attempt('ann'));
            (new \Tally\Limit('large', 60_000, 600))->attempt('bob', 60_000);
            times(20, fn($n) => (new \Tally\Limit('trial', 1, 300, [3600], shadow: true))->attempt((string) ($n >> 1)));
            tally_bucket('carol', 5, 0.002, 5);
            tally_allow('dave', 2, 400);
            tally_allow('free', 2, 400);
            tally_freeze_time($noon);
            tally_allow('dave', 2, 400);
        });
        $text = $this->text($site, 'show=limits');
        $this->assertHas(
            'banned now: 1,504 Find a key or a name Find Key Name Why Until '
            . 'ann login Banned 2026-06-17 12:58:20 '
            . 'bob large Has used its 60,000 in 10 min 2026-06-17 12:08:30 '
            . 'carol Its bucket of 5 is empty 2026-06-17 12:06:40 '
            . 'dave Has used its 2 in 6 min 2026-06-17 12:05:00 flood:0',
            $text
        );
        $this->assertHas('banned now: 1 ', $this->text($site, 'show=limits&find=LOGIN'));
        $this->assertSame(1505, substr_count($this->ask($site, 'show=limits&csv=refused')[1], "\n"));
    }

    public function testRowsThatAreSetAsideAreListed(): void
    {
        $site = $this->site();
        $site->run(static fn() => times(2, fn() => tally_hit('bytes', PHP_INT_MAX) && tally_flush()));
        $this->assertHas('9223372036854775807 hits of "bytes"', $this->text($site, 'show=health'));
    }

    public function testTodayIsTheSitesEvenIfItsPagesSetTheirOwnZone(): void
    {
        $site = $this->site();
        $this->application($site, "date_default_timezone_set('Pacific/Kiritimati'); tally_hit();")->body('/admin.php');
        $text = fn() => $this->text($site, 'period=today');
        Machine::waitFor('the zone', fn() => str_contains($text(), 'Days are in Pacific/Kiritimati'));
        $this->assertHas(' 18 Jun 2026 Views', $text());
    }

    public function testAQuietSiteIsToldWhatToDo(): void
    {
        $site = $this->site(settings: ['auto_flush' => 60]);
        $noon = self::NOON;
        $this->application($site, "tally_freeze_time($noon - 7200); tally_hit();")->body('/admin.php');
        $page = fn() => $this->ask($site, 'show=health')[1];
        Machine::waitFor('the settings', fn() => str_contains($page(), 'Waiting for a flush'));
        $this->assertHas('badge warning', $page());
        $this->assertHas('its next visitor flushes them; to have that done sooner, run `tally flush`', $page());
    }

    public function testABusySiteWhoseFlusherIsStoppedIsNotCalledQuiet(): void
    {
        $site = $this->site(settings: ['auto_flush' => 60]);
        $earlier = self::NOON - 7200;
        $web = $this->application($site, 'tally_freeze_time((int) $_GET["at"]); tally_hit();');
        $hitAndFlush = static function () use ($earlier) {
            tally_freeze_time($earlier);
            tally_hit();
            tally_flush();
        };
        $site->run($hitAndFlush);
        $web->body("/admin.php?at=$earlier");
        $site->database->pdo()->exec('BEGIN IMMEDIATE');
        $flusher = $site->start($hitAndFlush);
        $sealed = fn() => array_column(StoreFile::of($site)->records(StoredRecord::SITE_HITS), 'isSealed');
        Machine::waitFor('a sealed batch', fn() => $sealed() === [true]);
        $flusher->signal(SIGSTOP)->waitUntilStopped();
        $site->database->pdo()->exec('ROLLBACK');

        $web->body('/admin.php?at=' . self::NOON);
        $page = fn() => $this->ask($site, '')[1];
        Machine::waitFor('the attempt', fn() => str_contains($page(), 'though requests try to flush them'));
        $this->assertHas('badge critical', $page());
        $flusher->signal(SIGCONT)->result();
    }

    public function testItWorksInsideAnApplicationsRoute(): void
    {
        $web = $this->application($this->site(), <<<'PHP'
            tally_hit('<b>', isset($_GET['hit']) ? 1 : 0);
            $dashboard = new Tally\Dashboard('Shop');
            isset($_GET['send']) ? $dashboard->send() : print $dashboard->render();
            PHP);
        $page = $web->body('/admin.php?hit&r[a]=stats&show=x&key=k');
        $this->assertHas('href="?hit=&amp;r%5Ba%5D=stats&amp;show=x&amp;key=k&amp;tally_show=pages"', $page);
        $this->assertHas('<input type="hidden" name="r[a]" value="stats">', $page);
        $this->assertHas('<input type="date" name="tally_from"', $page);

        $csv = "page,views,visitors\r\n<b>,1,0\r\n";
        $sent = $web->get('/admin.php?send&tally_show=pages&tally_csv=pages');
        $this->assertSame([$csv, 'text/csv; charset=utf-8'], [$sent['body'], $sent['content-type']]);
        $this->assertHas('base64,' . base64_encode($csv), $web->body('/admin.php?tally_show=pages&tally_csv=pages'));
    }

    public function testAFaultEarlierInTheRequestLeavesNoFigureUnknown(): void
    {
        $web = $this->application($this->site(), <<<'PHP'
            tally_hit();
            tally_hit(str_repeat('k', 513));
            echo (new Tally\Dashboard())->render(['tally_show' => 'now']), json_encode(tally_degraded());
            PHP);
        $page = $web->body('/admin.php');
        $this->assertStringNotContainsString('are unknown', $page);
        $this->assertStringEndsWith('</html>true', $page);
    }

    public function testABadZoneIsNotBlamedOnTheDatabase(): void
    {
        $site = $this->site(settings: ['timezone' => 'Mars/Olympus']);
        $site->run(static fn() => tally_hit());
        $page = $this->ask($site, 'period=7d')[1];
        $this->assertHas('Figures by day are unknown: tally.timezone', $page);
        $this->assertStringNotContainsString('http-equiv="refresh"', $page);
    }

    public function testAnApplicationRendersItWithTheDatabaseDown(): void
    {
        $site = $this->site(settings: ['database' => $this->deadDatabase()]);
        $web = $this->application($site, "tally_hit('/a'); echo (new Tally\\Dashboard('Shop'))->render();");
        $page = $web->body('/admin.php');
        foreach (['<h1>Shop', 'Database away', '>/a<'] as $text) {
            $this->assertHas($text, $page);
        }
        $this->assertStringNotContainsString('s3cret', $page);
        $this->assertHas('There is no file', $web->body('/admin.php?tally_csv=days'));
    }

    public function testALockedTableLeavesOnlyItsOwnFiguresUnknown(): void
    {
        $site = $this->site('mysql');
        $noon = self::NOON;
        $site->run(static function () use ($noon) {
            tally_freeze_time($noon);
            tally_view('/a', ['HTTP_USER_AGENT' => 'Opera/9.80']) && tally_flush();
        });
        $site->database->pdo()->exec('LOCK TABLES tally_visitors WRITE');
        $page = $this->ask($site, 'period=7d')[1];
        $site->database->pdo()->exec('UNLOCK TABLES');
        $this->assertMatchesRegularExpression('/Views<dd class="total">1<.*Visitors<dd class="total unknown"/', $page);
        $this->assertStringNotContainsString('badge ok', $page);
    }
}
