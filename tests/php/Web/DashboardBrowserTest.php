<?php

namespace Tests\Web;

use Tests\Support\Browser;
use Tests\Support\Machine;
use Tests\Support\Site;
use Tests\Support\TestCase;

/** The dashboard as a person uses it, in Chromium. */
final class DashboardBrowserTest extends TestCase
{
    private const VIEWS = [
        'overview' => '',
        'today' => '?period=today',
        'year' => '?period=year',
        'pages' => '?show=pages',
        'page' => '?show=page&key=/people.php',
        'referrers' => '?show=referrers',
        'now' => '?show=now',
        'limits' => '?show=limits',
        'health' => '?show=health',
        'mistake' => '?from=31/12/2025'
    ];
    /** The elements whose text is cut off, or that stick out of the screen. */
    private const CUT_OFF = <<<'JS'
        [...document.querySelectorAll('main *, header *')]
            .filter(element => element.getBoundingClientRect().right > innerWidth
                || element.scrollWidth > element.clientWidth + 1 && element.clientWidth > 0)
            .map(element => element.outerHTML.slice(0, 80))
        JS;

    private Browser $browser;

    protected function setUp(): void
    {
        parent::setUp();
        $this->browser = new Browser();
    }

    protected function tearDown(): void
    {
        $this->browser->quit();
        parent::tearDown();
    }

    private function serve(Site $site): string
    {
        $server = $site->startCommand('dashboard', '--port', 0, '--json', '--title', 'Example, with made-up traffic');
        return json_decode(Machine::waitFor('the dashboard', $server->output(...)))->url;
    }

    private function busySite(): Site
    {
        $site = $this->site(settings: [
            'members_fields' => 'page',
            'expiry_hosts' => 'www.example.org',
            'sendmail_path' => 'exit 67'
        ]);
        $this->assertExit(0, $site->php([Machine::ROOT . '/scripts/demo-traffic.php', 65]));
        $site->run(static function () {
            tally_member_hit('carol', ['page' => '/library']);
            $login = new \Tally\Limit('login', 5, 900, ban: [3600]);
            times(6, fn() => $login->attempt('203.0.113.9'));
            tally_bucket('api:2001:db8:1:200::/56', 1, 0.001);
            tally_expiry_hit('https://www.example.org/fees', '2025-09-30', 'ann@example.org');
            tally_flush();
        });
        return $site;
    }

    /** @return array<string, string> The text of each view. */
    private function lookAtEachView(string $url, string $state): array
    {
        $texts = [];
        foreach (self::VIEWS as $view => $query) {
            $this->browser->open($url . $query);
            $backgrounds = [];
            foreach (['desktop' => 1100, 'phone' => 320] as $device => $width) {
                foreach (['light' => false, 'dark' => true] as $scheme => $isDark) {
                    $this->browser->look($width, $isDark);
                    $this->browser->screenshot("$state-$view-$device-$scheme");
                    $backgrounds[$scheme] = $this->browser->evaluate('getComputedStyle(document.body).background');
                }
                $this->browser->evaluate('document.querySelectorAll("details").forEach(list => list.open = true)');
                $this->assertSame([], $this->browser->evaluate(self::CUT_OFF), "$view, $device");
                $this->browser->evaluate('document.querySelectorAll("details").forEach(list => list.open = false)');
            }
            $this->assertNotSame($backgrounds['light'], $backgrounds['dark']);
            $this->assertSame(0, $this->browser->evaluate('document.querySelectorAll("script, link, img").length'));
            $texts[$view] = $this->browser->text();
        }
        return $texts;
    }

    public function testEachViewOfABusySite(): void
    {
        $site = $this->busySite();
        $texts = $this->lookAtEachView($this->serve($site), 'busy');
        [$views, $visitors] = $site->run(static fn() => [
            tally_hits('', date('Y-m-d', strtotime('-29 days'))),
            tally_visitors('', date('Y-m-d', strtotime('-29 days')))
        ]);
        $shown = [
            'overview' => ['Healthy', 'Views ' . number_format($views), 'Visitors ' . number_format($visitors)],
            'pages' => ['article:bees', 'is not the sum of its pages'],
            'referrers' => ['search.example'],
            'now' => ['carol'],
            'limits' => ['login 5 1 0 1', 'banned now: 2', 'Banned', 'Its bucket of 1 is empty'],
            'health' => ['2025-09-30', 'Nothing waits to be sent'],
            'mistake' => ['"31/12/2025" is no date']
        ];
        foreach ($shown as $view => $pieces) {
            array_map(fn($piece) => $this->assertHas($piece, $texts[$view]), $pieces);
        }
    }

    public function testEachViewBeforeThereIsAStoreAndWhileItIsEmpty(): void
    {
        $site = $this->site();
        $url = $this->serve($site);
        $this->browser->look(1100);
        $this->browser->open($url);
        $this->browser->screenshot('first-run');
        $this->assertHas('Put tally_view(); into', $this->browser->text());
        $this->assertFileDoesNotExist($site->store());

        $site->status();
        $texts = $this->lookAtEachView($url, 'empty');
        $this->assertHas('Nothing has been counted yet', $texts['overview']);
        $this->assertHas('None in this period.', $texts['pages']);
    }

    public function testEachViewWithTheDatabaseDownSaysWhatIsUnknown(): void
    {
        $site = $this->site(settings: ['database' => $this->deadDatabase()]);
        $site->run(static fn() => tally_hit('', 12) && tally_hit('/people.php', 5));
        $texts = $this->lookAtEachView($this->serve($site), 'down');
        $this->assertHas('Views Unknown At least 12 Visitors Unknown', $texts['overview']);
        $this->assertHas('Views Unknown At least 5', $texts['page']);
        $this->assertHas('Only partly known', $texts['pages']);
        $this->assertHas('Unknown for now.', $texts['referrers']);
        $this->assertHas('Rows set aside Unknown', $texts['health']);
        foreach ($texts as $text) {
            $this->assertHas('Database away', $text);
            $this->assertDoesNotMatchRegularExpression('/s3cret|None in this|Nobody in the|counted yet/', $text);
        }
    }

    public function testHugeTotalsAndLongAddressesFitAPhone(): void
    {
        $site = $this->site(settings: ['sendmail_path' => 'exit 67']);
        $site->run(static function () {
            $long = '/' . str_repeat('long', 120);
            tally_hit('', PHP_INT_MAX);
            tally_hit($long, 1_234_567_890);
            tally_allow($long, 1, 900);
            tally_notify('disk', 1, 900, str_repeat('x', 60) . '@example.org', $long);
        });
        $url = $this->serve($site);
        $this->browser->look(320);
        foreach (['overview', 'pages', 'limits', 'health'] as $view) {
            $this->browser->open($url . self::VIEWS[$view]);
            $this->browser->screenshot("long-$view");
            $this->assertSame([], $this->browser->evaluate(self::CUT_OFF), $view);
            $this->assertHas('longlong', $this->browser->text());
        }
        $this->browser->open($url);
        $this->assertSame('9,223,372,036,854,775,807', $this->browser->text('.total'));
    }

    public function testAPersonChoosesSearchesPagesAndDownloadsByKeyboardAndByClick(): void
    {
        $this->browser->look(1100);
        $this->browser->open($this->serve($this->busySite()) . '/');
        $this->browser->follow('7 days');
        for ($tabs = 0; $this->browser->evaluate('document.activeElement.tagName') !== 'SUMMARY'; $tabs++) {
            $this->assertLessThan(30, $tabs);
            $this->browser->press(Browser::TAB);
        }
        $this->browser->press(Browser::ENTER);
        $this->assertSame(7, preg_match_all('/\w{3} \d+ \w{3} [\d,]+ [\d,]+ [\d,]+/', $this->browser->text('details')));

        $this->browser->follow('All pages');
        $this->browser->type('[name=find]', ' Made-Up-' . Browser::ENTER);
        Machine::waitFor('the search', fn() => $this->browser->evaluate('location.search.includes("find=")'));
        $this->browser->follow('Next');
        $this->browser->follow('Next');
        $this->assertSame(10, $this->browser->evaluate('document.querySelectorAll("tbody tr").length'));
        $this->browser->follow('Download CSV');
        $file = "{$this->browser->downloads}/tally-pages.csv";
        $this->assertCount(61, Machine::waitFor('the file', fn() => is_file($file) ? file($file) : null));

        $this->browser->click('tbody a');
        $this->assertMatchesRegularExpression('~^/notes/made-up-\d+, ~', $this->browser->text('h2'));
        $this->assertSame('7 days', $this->browser->text('.periods [aria-current]'));
        $this->browser->evaluate('document.querySelector("[name=from]").value = "2024-02-01"');
        $this->browser->evaluate('document.querySelector("[name=to]").value = "2024-02-29"');
        $this->browser->click('.dates button');
        $this->browser->await('Compared with 1 Jan 2024 to 31 Jan 2024');
        $this->assertHas('/notes/made-up-', $this->browser->text('h2'));
    }
}
