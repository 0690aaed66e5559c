<?php

namespace Tests\Web;

use Tests\Support\Machine;
use Tests\Support\Process;
use Tests\Support\Site;
use Tests\Support\TestCase;
use Tests\Support\WebServer;

final class DashboardTest extends TestCase
{
    private const HOSTILE = '<img src=x onerror="document.title=1">';

    private function serve(Site $site): string
    {
        $server = $site->startCommand('dashboard', '--port', 0, '--json');
        return json_decode(Machine::waitFor('the dashboard', $server->output(...)))->url;
    }

    private function chromium(string ...$arguments): string
    {
        $quiet = [
            '--disable-gpu',
            '--disable-quic',
            '--no-first-run',
            '--disable-background-networking',
            '--disable-component-update',
            '--disable-sync'
        ];
        $asRoot = Machine::isRoot() ? ['--no-sandbox'] : [];
        return Process::run([
            'chromium',
            '--headless',
            ...$quiet,
            ...$asRoot,
            '--hide-scrollbars',
            '--user-data-dir=' . Machine::folder('chromium'),
            ...$arguments
        ]);
    }

    private function busySite(): Site
    {
        $site = $this->site(settings: ['members_fields' => 'page', 'expiry_hosts' => 'www.example.org']);
        $site->run(static function () {
            mt_srand(1);
            $now = time();
            $pages = ['/', '/courses', '/library', '/news/open-day', '/contact'];
            foreach ([...range(29 * 86400, 86400, 86400), ...range(7140, 0, 60)] as $ago) {
                tally_freeze_time($now - $ago);
                $hits = $ago < 86400
                    ? (int) ( 60 + ( 25 * sin($ago / 900) ) + mt_rand(0, 20) )
                    : mt_rand(9000, 12000) - ( ( ( $ago / 86400 ) % 7 ) * 600 );
                tally_hit('', $hits);
                foreach ($pages as $rank => $page) {
                    tally_hit($page, intdiv($hits, 3 + ( 4 * $rank )));
                }
            }
            foreach (['alice' => 4, 'bob' => 50, 'carol' => 190] as $member => $ago) {
                tally_freeze_time($now - $ago);
                tally_member_hit($member, ['page' => $pages[( $ago % 3 ) + 1]]);
            }
            tally_freeze_time(null);
            times(5, fn() => tally_allow('login:203.0.113.9', 5, 900));
            tally_expiry_hit('https://www.example.org/fees', '2025-09-30', 'ann@example.org');
            tally_flush();
        });
        return $site;
    }

    public function testChromiumShowsEveryPanelInLightAndDarkAndOnAPhone(): void
    {
        $url = $this->serve($this->busySite());
        $page = $this->chromium('--dump-dom', $url);
        $this->assertSame(150, substr_count($page, '<rect'));
        foreach (['Healthy', '/news/open-day', 'carol', '5 of 5 in 15 min', '2025-09-30'] as $text) {
            $this->assertHas($text, $page);
        }
        $this->assertDoesNotMatchRegularExpression('/<(script|link|img)|url\(/', $page);

        $folder = getenv('TALLY_SCREENSHOTS') ?: Machine::folder('screenshots');
        $looks = [
            'light' => ['--window-size=1100,1010'],
            'dark' => ['--window-size=1100,1010', '--blink-settings=preferredColorScheme=0'],
            'phone' => ['--window-size=375,1900']
        ];
        foreach ($looks as $name => $flags) {
            $arguments = ["--screenshot=$folder/$name.png", ...$flags, $url];
            $this->chromium(...$arguments);
        }
        $this->assertFileNotEquals("$folder/light.png", "$folder/dark.png");

        $frame = $this->site()->write(
            'phone.html',
            '<iframe width=320 onload="document.title = this.contentDocument.documentElement.scrollWidth" srcdoc="'
            . htmlspecialchars($page)
            . '"></iframe>'
        );
        $this->assertHas('<title>320</title>', $this->chromium('--dump-dom', "file://$frame"));
    }

    public function testKeysAndFieldsStayTextAndOnlyThePrintedAddressAnswers(): void
    {
        $site = $this->site(settings: ['members_fields' => 'page']);
        $hostile = self::HOSTILE;
        $site->run(
            static fn() => (
                tally_hit($hostile)
                && tally_hit("\xff")
                && tally_allow($hostile, 1, 999)
                && tally_member_hit($hostile, ['page' => $hostile])
            )
        );
        $page = $this->chromium('--dump-dom', $url = $this->serve($site));
        $this->assertSame([4, 0, 1], [
            substr_count($page, '&lt;img src=x'),
            substr_count($page, '<img'),
            substr_count($page, '\xff')
        ]);
        $this->assertFalse(@file_get_contents(dirname($url) . '/'));
    }

    public function testAFieldOfZeroIsShown(): void
    {
        $site = $this->site(settings: ['members_fields' => 'level,unset,page']);
        $site->run(static fn() => tally_member_hit(7, ['level' => 0, 'page' => '/cart']));
        $this->assertHas('>0, /cart<', file_get_contents($this->serve($site)));
    }

    public function testAnApplicationRendersItWithTheDatabaseDown(): void
    {
        $site = $this->site(settings: ['database' => $this->deadDatabase()]);
        Process::run(['cp', '-r', Machine::ROOT . '/php/src', $site->folder]);
        $web = WebServer::fpm($site, [
            'admin.php' => "<?php require '$site->folder/src/autoload.php'; tally_hit('/a');
                echo (new Tally\\Dashboard('Shop'))->render();"
        ]);
        $page = $web->body('/admin.php');
        foreach (['<h1>Shop', 'Database away', '<td>/a'] as $text) {
            $this->assertHas($text, $page);
        }
        $this->assertStringNotContainsString('s3cret', $page);
    }
}
