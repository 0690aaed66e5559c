<?php

namespace Tests\Api;

use Tests\Support\Pages;
use Tests\Support\Site;
use Tests\Support\TestCase;

/** `tally expiry scan` reads each kind of sitemap, and gives an all-clear only if it read everything. */
final class SitemapTest extends TestCase
{
    private Site $site;
    private Pages $pages;
    private string $stale;

    protected function setUp(): void
    {
        parent::setUp();
        $this->pages = new Pages();
        $this->site = $this->site(settings: ['expiry_hosts' => $this->pages->host]);
        $this->stale = $this->pages->page('stale.html', '15/6/03', 'ann@example.org');
    }

    private function scan(int $exit, string $url): array
    {
        return $this->assertExit($exit, $this->site->command('expiry', 'scan', $url, '--json'))->json();
    }

    private function index(string ...$urls): string
    {
        $entries = array_map(fn($url) => "<sitemap><loc>$url</loc></sitemap>", $urls);
        return $this->pages->put('index.xml', '<sitemapindex>' . implode($entries) . '</sitemapindex>');
    }

    public static function formats(): array
    {
        return [
            'text' => ['sitemap.txt', "\u{feff}PAGE\r\n\r\nPAGE.gone\r\n"],
            'text, gzipped' => ['sitemap.txt.gz', "PAGE\nPAGE.gone"],
            'RSS' => [
                'feed.rss',
                '<rss><channel><link>/</link><item><link>PAGE</link></item><item><guid>PAGE.gone</guid></item>
                </channel></rss>'
            ],
            'Atom' => [
                'feed',
                '<feed xmlns="http://www.w3.org/2005/Atom"><link rel="self" href="/feed"/>
                <entry><link href="stale.html"/></entry><entry><link rel="alternate" href="PAGE.gone"/></entry></feed>'
            ]
        ];
    }

    /** @dataProvider formats */
    public function testEachFormatIsRead(string $name, string $text): void
    {
        $text = str_replace('PAGE', $this->stale, $text);
        $report = $this->scan(0, $this->pages->put($name, str_ends_with($name, '.gz') ? gzencode($text) : $text));
        $this->assertSame([2, [$this->stale]], [$report['pages'], array_column($report['expired'], 'url')]);
    }

    public static function faults(): array
    {
        $errorPage = '<!doctype html><h1>Sorry</h1><img src="/expirychecker.php?expiry=15/6/03">';
        return [
            '404' => ['sitemap.xml.status', '404', '404'],
            '410, with any name' => ['all.status', '410', '410'],
            'empty' => ['sitemap.xml', '', 'empty'],
            'an error page' => ['sitemap.xml', $errorPage, 'no sitemap'],
            'an error in text' => ['sitemap', 'Error establishing a connection', 'no sitemap'],
            'a warning first' => ['sitemap.xml', '<br /><b>Warning</b><urlset></urlset>', 'no sitemap'],
            'cut between entries' => ['sitemap.xml', '<urlset><url><loc>/a</loc></url>', 'cut short'],
            'a cut feed' => ['all', '<rss><channel><item><link>/a</link></item>', 'cut short'],
            'a malformed feed' => ['all', '<feed><entry><p></entry></feed>', 'malformed'],
            'no address' => ['sitemap.xml', '<urlset><url><link>/a</link></url></urlset>', 'no address']
        ];
    }

    /** @dataProvider faults */
    public function testASitemapThatCannotBeReadIsNamed(string $name, string $text, string $reason): void
    {
        $url = $this->pages->put($name, $text);
        $command = $this->assertExit(1, $this->site->command('expiry', 'scan', $url));
        $this->assertHas('The scan is incomplete', $command->output());
        $this->assertHas($reason, $command->errors());

        $good = $this->pages->put('good.xml', "<urlset><url><loc>$this->stale</loc></url></urlset>");
        $report = $this->scan(1, $this->index($url, $good));
        $this->assertSame([$url], array_column($report['problems'], 'url'));
        $live = $this->site->command('expiry', 'list', '--json')->json()['live'];
        $this->assertSame([$this->stale], array_column($live, 'url'));
    }

    public function testALineThatIsNoAddressIsNamed(): void
    {
        $report = $this->scan(1, $this->pages->put('sitemap.txt', "$this->stale\nexample.org/a\n"));
        $this->assertSame(['example.org/a'], array_column($report['problems'], 'url'));
        $this->assertSame([$this->stale], array_column($report['expired'], 'url'));
    }
}
