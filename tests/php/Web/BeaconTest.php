<?php

namespace Tests\Web;

use Tests\Support\Browser;
use Tests\Support\Machine;
use Tests\Support\Process;
use Tests\Support\Site;
use Tests\Support\TestCase;
use Tests\Support\WebServer;

final class BeaconTest extends TestCase
{
    private const OWN = ['Origin: http://127.0.0.1', 'User-Agent: ' . Browser::PERSON];

    private function counts(Site $site): array
    {
        return $site->run(static fn() => [
            tally_hits(),
            array_column(tally_top(1000), 'hits', 'key'),
            array_column(tally_referrers(), 'hits', 'host')
        ]);
    }

    public function testItCountsOnlyPathsThatThisSitesPagesPost(): void
    {
        $site = $this->site();
        $web = WebServer::fpm($site);
        $status = fn($fields, $headers = self::OWN) => $web->post('/view.php', $fields, $headers)['status'];
        $person = self::OWN[1];
        $page = ['page' => '/a'];

        $this->assertSame(405, $web->get('/view.php?page=/a', self::OWN)['status']);
        $foreign = [[], ['Origin: null'], ['Origin: http://127.0.0.1.example'], ['Sec-Fetch-Site: cross-site']];
        foreach ($foreign as $headers) {
            $this->assertSame(403, $status($page, [$person, ...$headers]));
        }
        foreach (['votes:7', '', ['/a'], "/a\n", '/' . str_repeat('a', 512), 'http://other.example/'] as $bad) {
            $this->assertSame(400, $status(['page' => $bad]));
        }
        $this->assertSame(204, $status($page, [self::OWN[0], 'User-Agent: ExampleBot/1']));
        $this->assertSame([0, [], []], $this->counts($site));

        $this->assertSame(204, $status(['page' => '/a?b#c', 'referrer' => 'https://news.example/']));
        $proxied = [$person, 'Origin: https://shop.example', 'Sec-Fetch-Site: same-origin'];
        $this->assertSame(204, $status($page + ['referrer' => 'https://shop.example/'], $proxied));
        $this->assertSame([2, ['/a' => 2], ['news.example' => 1]], $this->counts($site));
    }

    public function testOneClientCannotFillTheTablesAndItsAddressIsNotKept(): void
    {
        $site = $this->site(settings: ['trusted_proxies' => '127.0.0.1']);
        $web = WebServer::fpm($site);
        $post = function (string $page, string $client) use ($web) {
            return $web->post('/view.php', ['page' => $page], [...self::OWN, "X-Forwarded-For: $client"])['status'];
        };
        $post('/real', '192.0.2.1');
        $statuses = array_map(fn($n) => $post($n === 900 ? '/real' : "/junk/$n", '203.0.113.9'), range(1, 1010));
        $this->assertSame([204 => 1000, 429 => 10], array_count_values($statuses));
        $this->assertSame(204, $post('/new', '192.0.2.1'));

        [$total, $pages] = $this->counts($site);
        $this->assertSame([1002, 202, 2, 1], [$total, count($pages), $pages['/real'], $pages['/new']]);
        $this->assertFalse(str_contains(file_get_contents($site->store()), '203.0.113.9'));
    }

    public function testAClickWithinTheSiteBringsNoNewName(): void
    {
        $site = $this->site();
        $web = WebServer::fpm($site);
        $proxied = [self::OWN[1], 'Origin: https://shop.example', 'Sec-Fetch-Site: same-origin'];
        for ($click = 0; $click < 210; $click++) {
            $web->post('/view.php', ['page' => '/a', 'referrer' => 'http://127.0.0.1/b'], self::OWN);
            $web->post('/view.php', ['page' => '/a', 'referrer' => 'https://www.shop.example/b'], $proxied);
        }
        $this->assertSame([420, ['/a' => 420], []], $this->counts($site));
    }

    /** No driver is attached, since Chromium does not prerender under one. The first page waits for a file instead. */
    public function testChromiumsPrerenderIsCountedOnlyOnceItIsShown(): void
    {
        $site = $this->site();
        $web = WebServer::fpm($site, [
            'first.html' => <<<'HTML'
                <script type="speculationrules">{"prerender": [{"source": "list", "urls": ["/next.php"]}]}</script>
                <script>
                setInterval(async () => (await fetch('/go.txt')).ok && location.assign('/next.php'), 200)
                </script>
                HTML,
            'next.php' => <<<'PHP'
                <meta name="referrer" content="no-referrer">
                <?php tally_hit('served'); tally_view() || print '<script src="/view.js" defer></script>'; ?>
                <script>onload = () => setTimeout(() => fetch(`/loaded.php?${document.prerendering}`), 300)</script>
                PHP,
            'loaded.php' => '<?php tally_hit("prerendering: {$_SERVER["QUERY_STRING"]}");'
        ]);
        $url = "http://127.0.0.1:$web->port/first.html";
        $chromium = new Process(['chromium', ...Browser::flags(), '--remote-debugging-port=0', $url]);
        Machine::waitFor('the prerender', fn() => count($this->counts($site)[1]) === 2);
        $this->assertSame([0, ['prerendering: true' => 1, 'served' => 1], []], $this->counts($site));

        touch("$web->root/go.txt");
        Machine::waitFor('the view', fn() => isset($this->counts($site)[1]['/next.php']));
        $chromium->stop();
        $this->assertSame([1, ['/next.php' => 1, 'prerendering: true' => 1, 'served' => 1], []], $this->counts($site));
    }
}
