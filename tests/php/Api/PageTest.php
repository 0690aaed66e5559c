<?php

namespace Tests\Api;

use Tests\Support\Machine;
use Tests\Support\Pages;
use Tests\Support\Process;
use Tests\Support\Site;
use Tests\Support\TestCase;

/** Which pages are recorded and fetched, and what is read from them. */
final class PageTest extends TestCase
{
    private function recorded(Site $site): array
    {
        return array_column($site->command('expiry', 'list', '--json')->json()['live'], 'url');
    }

    public function testOnlyExpiredPagesOfTheSiteAreRecordedEachUnderOneAddress(): void
    {
        $site = $this->site(settings: [
            'expiry_hosts' => 'https://WWW.example.org/, example.org:8080',
            'expiry_exclude' => '/private/ /wiki/index.php'
        ]);
        $now = self::NOON;
        $hits = [
            ['HTTP://WWW.Example.ORG:80/a/./b/../index.html?utm_source=x&gclid=1#top', ' 15/6/03 ',  true],
            ['http://ann:pw@www.example.org./a/',                                      '16.06.2026', true],
            ['http://example.org:8080/?page=2&fbclid=3',                               '2003-06-15', true],
            ['http://www.example.org/today',                                           '17/6/26',    false],
            ['http://www.example.org/never',                                           'never',      false],
            ['http://www.example.org/zero',                                            '0',          false],
            ['http://www.example.org/unreadable',                                      "soon\nish",  false],
            ['http://example.org/',                                                    '15/6/03',    false],
            ['http://www.example.org:81/',                                             '15/6/03',    false],
            ['http://webcache.example.com/search?q=cache:www.example.org/a/',          '15/6/03',    false],
            ['http://www.example.org@example.com/',                                    '15/6/03',    false],
            ['file://www.example.org/etc/passwd',                                      '15/6/03',    false],
            ['http://www.example.org//%70rivate/x',                                    '15/6/03',    false],
            ['http://www.example.org/wiki/index.php?title=X',                          '15/6/03',    false]
        ];
        $answers = $site->run(
            static fn() => (
                tally_freeze_time($now) ?? array_map(fn($hit) => tally_expiry_hit(
                    $hit[0],
                    $hit[1],
                    "\xe9"
                ), [...$hits, ...$hits])
            )
        );
        $this->assertSame(array_column([...$hits, ...$hits], 2), $answers);
        $this->assertSame(['http://www.example.org/a/', 'http://example.org:8080/?page=2'], $this->recorded($site));
        $this->assertSame([1, 1], [substr_count($site->log(), "\n"), substr_count($site->log(), '"soon\nish"')]);
    }

    public function testJunkQueriesCannotCrowdOutRealPages(): void
    {
        $counts = $this->site(settings: ['expiry_hosts' => 'example.org'])->run(static function () {
            $hit = fn($path) => tally_expiry_hit("http://example.org/$path", '15/6/03', '');
            $flood = fn($count, $path) => array_sum(times($count, fn($n) => $hit($path($n))));
            return [
                $flood(999, fn($n) => "a?$n"),
                $flood(9999, fn($n) => "b$n?x"),
                $hit('a'),
                $flood(30000, fn($n) => "c$n")
            ];
        });
        $this->assertSame([200, 4800, true, 14999], $counts);
    }

    public static function pages(): array
    {
        $image = file_get_contents(Machine::ROOT . '/tests/fixtures/pages/image.html');
        $undeclared = str_replace('<meta charset="utf-8">', '', $image);
        $expired = ['expired', '2003-06-15', '', ''];
        $full = ['expired', '2003-06-15', 'ann@example.org', 'Café prices'];
        return [
            'image' => [$image, $full],
            'undeclared UTF-8' => [$undeclared, $full],
            'undeclared Latin-1' => [mb_convert_encoding($undeclared, 'ISO-8859-1', 'UTF-8'), $full],
            'UTF-16' => ["\xff\xfe" . mb_convert_encoding($image, 'UTF-16LE', 'UTF-8'), $full],
            'upper case, unquoted' => [
                '<IMG SRC=ExpiryChecker.PHP4?EXPIRYDATE=15.06.2003&OWNER=Ann@example.org&MESSAGE=Caf%E9+prices>',
                $full
            ],
            'pounds' => [
                '<img src="expirychecker.php?expiry=15/6/03&message=%A3100 fee">',
                ['expired', '2003-06-15', '', '£100 fee']
            ],
            'noscript' => ['<noscript><img src="expirychecker.php?expiry=15/6/03"></noscript>', $expired],
            'tags' => [
                file_get_contents(Machine::ROOT . '/tests/fixtures/pages/tags.html'),
                ['expired', '2003-06-15', 'ann@example.org', '']
            ],
            'robots' => [
                '<meta name=ROBOTS content="noarchive, unavailable_after: Sunday, 15-Jun-03 15:00:00 EST, nofollow">',
                $expired
            ],
            'JSON-LD' => [
                '<script type="application/ld+json">{"@graph": [{"expires": "2003-06-15"}]}</script>',
                $expired
            ],
            'eGMS' => [
                '<meta name="eGMS.disposal.review" content="2003-06-15">
                <link rev=made href="MAILTO:bob@example.org?subject=x">',
                ['expired', '2003-06-15', 'bob@example.org', '']
            ],
            'range' => ['<meta name="dcterms.valid" content="2002-08-15/2003-06-15">', $expired],
            'open range' => ['<meta name="dcterms.valid" content="2002-08-15/">', ['dropped', '', '', '']],
            'caching' => [
                '<meta http-equiv="expires" content="15 June 2003"><meta name="expires" content="15 June 2003">',
                ['dropped', '', '', '']
            ],
            'image first' => [
                '<meta name="article:expiration_time" content="2003-06-15">
                <img src="expirychecker.php?expiry=11 June 2222">',
                ['updated', '2222-06-11', '', '']
            ],
            'unreadable' => ['<img src="expirychecker.php?expiry=6/15/03">', ['unreadable', '', '', '']]
        ];
    }

    /** @dataProvider pages */
    public function testWhatAPageDeclares(string $html, array $expected): void
    {
        $pages = new Pages();
        $url = $pages->put('page.html', $html);
        $read = $this->site(settings: [
            'expiry_hosts' => $pages->host,
            'expiry_owner_domains' => 'example.org'
        ])->run(static fn() => tally_admin('expiry_scan', [$url, true]));
        $this->assertSame($expected, [$read['verdict'], $read['expirydate'], $read['owner'], $read['message']]);
    }

    public function testASitemapIsScannedWithinTheListedHostsRedirectsIncluded(): void
    {
        $pages = new Pages();
        $outside = new Pages();
        $site = $this->site(settings: ['expiry_hosts' => $pages->host]);
        $stale = $pages->page('stale.html', '15/6/03', 'ann@example.org');
        $urls = [
            "$stale?a=1&amp;b=2",
            $pages->page('fresh.html', '1/1/69', ''),
            $pages->put('moved.status', '301 /stale.html'),
            $secret = $outside->page('secret.html', '15/6/03', ''),
            $pages->put('away.status', "302 $secret"),
            $pages->put('loop.status', '302 /loop')
        ];
        $inner = $pages->put(
            'inner.xml.gz',
            gzencode('<urlset><url><loc> ' . implode(" </loc></url>\n<url><loc>", $urls) . '</loc></url></urlset>')
        );
        $index = $pages->put(
            'sitemap.xml',
            "<?xml version='1.0'?><sitemapindex><sitemap><loc><![CDATA[$inner]]></loc></sitemap></sitemapindex>"
        );
        $command = implode(' ', [
            Machine::php(),
            '-c',
            $site->ini(),
            Machine::ROOT . '/php/bin/tally',
            'expiry scan',
            $index
        ]);
        $terminal = $this->assertExit(
            1,
            new Process(['script', '-qec', $command, '/dev/null'], ['PHP_INI_SCAN_DIR' => '/nonexistent'])
        )->output();
        $this->assertHas('.] 3/8', $terminal);
        $this->assertHas('2 of 6 pages have expired', $terminal);
        $this->assertHas('more than 5 times', $terminal);
        $this->assertHas("redirects to $secret", $terminal);
        $this->assertSame([["$stale?a=1&b=2", $urls[2]], []], [$this->recorded($site), $outside->requests()]);
    }

    public function testHttpsIsVerifiedAndSlowOrHugePagesAreCarriedOver(): void
    {
        $pages = new Pages();
        $port = Machine::port();
        [$certificate, $key] = Machine::certificate();
        $pages->page('a.html', '15/6/03', '');
        Machine::waitForPort($port, new Process([
            'openssl',
            's_server',
            '-WWW',
            '-accept',
            "127.0.0.1:$port",
            '-cert',
            $certificate,
            '-key',
            $key
        ], cwd: $pages->folder));
        $silent = stream_socket_get_name($socket = stream_socket_server('tcp://127.0.0.1:0'), false);
        $site = $this->site(settings: ['expiry_hosts' => "localhost:$port $pages->host $silent"]);
        $urls = [
            "https://localhost:$port/a.html",
            $pages->put('huge.html', str_repeat('x', 5 << 20)),
            "http://$silent/"
        ];
        $this->assertHas('certificate', $site->command('expiry', 'scan', $urls[0])->errors());
        $site->environment['SSL_CERT_FILE'] = $certificate;
        $report = $site->run(static fn() => (
            array_map(fn($url) => tally_expiry_hit($url, '15/6/03', ''), $urls) ? tally_expiry_run(true) : []
        ));
        $this->assertSame([1, 2], [$report['pages']['expired'], $report['pages']['carried']]);
        $this->assertMatchesRegularExpression(
            '/larger than 4 MiB.*timeout/',
            implode(array_column($report['problems'], 'reason'))
        );
    }
}
