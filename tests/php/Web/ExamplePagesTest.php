<?php

namespace Tests\Web;

use Tests\Support\Browser;
use Tests\Support\Machine;
use Tests\Support\Process;
use Tests\Support\Site;
use Tests\Support\TestCase;
use Tests\Support\WebServer;

/** The example site, used as a visitor uses it. */
final class ExamplePagesTest extends TestCase
{
    private Site $site;
    private WebServer $web;

    private function serve(array $settings = ['admin_email' => 'a@example.org'], array $pages = []): void
    {
        $this->site = $this->site(settings: $settings);
        $this->web = WebServer::fpm($this->site, $pages);
    }

    private function logIn(string $name, string $password = 'secret'): array
    {
        return $this->web->post('/login.php', ['name' => $name, 'password' => $password]);
    }

    private function limitsInUse(): int
    {
        return count($this->site->command('limits', '--json')->json());
    }

    public function testTheNameIsKeptAfterAMistypedPassword(): void
    {
        $this->serve();
        $this->assertHas('name="name" value="bob"', $this->logIn('bob', 'secert')['body']);
        $this->assertHas('value="&quot;&gt;&lt;b&gt;"', $this->logIn('"><b>')['body']);
        $sixth = array_map(fn() => $this->logIn('bob', 'guess'), range(2, 6))[4];
        $this->assertSame(429, $sixth['status']);
        $this->assertHas('name="name" value="bob"', $sixth['body']);
    }

    public function testMadeUpNamesTakeFewRecordsAndAGoodLoginBuysNoMore(): void
    {
        $this->serve();
        $guess = fn(int $n) => $this->logIn("nobody$n")['status'];
        $before = array_map($guess, range(1, 19));
        $this->logIn('bob');
        $after = array_map($guess, range(20, 100));
        $this->assertSame([403 => 19], array_count_values($before));
        $this->assertSame([429 => 81], array_count_values($after));
        // The client's limit, its ban, and 19 names.
        $this->assertSame(21, $this->limitsInUse());
    }

    public function testTheAddressesOfOneIpv6NetworkAreOneClient(): void
    {
        $this->serve(pages: ['from.php' => '<?php $_SERVER["REMOTE_ADDR"] = $_GET["address"]; require "login.php";']);
        $from = fn(string $address) => $this->web->get("/from.php?address=$address&name=bob")['ratelimit-remaining'];
        $this->assertSame(['4', '3', '4'], array_map($from, ['2001:db8::1', '2001:db8:0:ff::2', '2001:db8:0:100::1']));
        $this->assertSame(['4', '4'], array_map($from, ['::ffff:192.0.2.1', '::ffff:192.0.2.2']));
    }

    public function testALoginRedirectsAndOutlivesAGarbledCookie(): void
    {
        $this->serve();
        $this->web->setCookie('PHPSESSID', 'not*an*id');
        $answer = $this->logIn('bob');
        $this->assertSame('', $this->site->log());
        $this->assertSame(303, $answer['status']);
        $this->assertHas('Welcome, bob', $this->web->body("/$answer[location]"));
    }

    public function testPageViewsStayWithTheirMemberWhenAnotherLogsIn(): void
    {
        $this->serve();
        $this->logIn('alice');
        $this->web->body('/browse-session.php');
        $this->web->body('/browse-session.php');
        $this->logIn('bob');
        $this->web->body('/browse-session.php');
        $this->web->body('/logout.php');
        $this->site->flush();
        $this->assertEquals(
            ['alice' => 2, 'bob' => 1],
            $this->site->database->pairs('SELECT member_id, hits FROM members')
        );
    }

    public function testACookieIsNoField(): void
    {
        $this->serve();
        $this->web->setCookie('name', 'tides');
        $this->web->setCookie('message', 'Hello');
        $this->assertHas('All about moss', $this->web->body('/article.php?name=moss'));
        $this->assertHas('<h1>Log in', $this->web->body('/login.php'));
        $this->assertHas('<h1>Contact', $this->web->body('/contact.php'));
    }

    public function testAnUnknownArticleIsNotFoundAndNotCounted(): void
    {
        $this->serve();
        foreach (['name=nope', 'name=', 'name[]=moss'] as $query) {
            $this->assertSame(404, $this->web->get("/article.php?$query")['status'], $query);
        }
        $this->assertHas('Read 1 time.', $this->web->body('/article.php'));
    }

    public function testAnArticleLinksToTheOthers(): void
    {
        $this->serve();
        preg_match_all('/\?name=(\w+)/', $this->web->body('/article.php?name=moss'), $links);
        $this->assertSame(['bees', 'tides'], $links[1]);
    }

    public function testTheBuiltInServerCountsNoVisitorAtAnUnknownAddress(): void
    {
        $port = Machine::port();
        $server = $this->site()->php(['-S', "127.0.0.1:$port", '-t', Machine::ROOT . '/php/examples']);
        Machine::waitForPort($port, $server);
        $this->assertHas('404', get_headers("http://127.0.0.1:$port/nope")[0]);
        $this->assertHas('number <b>1</b>', file_get_contents("http://127.0.0.1:$port/"));
    }

    public function testAMessageIsOneVisitorAndOneMailHoweverOftenItsAnswerIsReloaded(): void
    {
        $this->serve();
        $this->web->body('/contact.php');
        $answer = $this->web->post('/contact.php', ['message' => 'Hello']);
        $this->assertSame(303, $answer['status']);
        foreach (range(1, 3) as $_) {
            $this->assertHas('We have your message', $this->web->body("/$answer[location]"));
        }
        $this->site->flush();
        Machine::waitFor('the mail', $this->site->sentMail(...));
        $this->assertSame(1, $this->site->database->siteHits());
        $this->assertSame([[0]], $this->site->database->rows('SELECT t2 FROM ceventlog'));
    }

    public function testABlankMessageIsAskedForAgain(): void
    {
        $this->serve();
        $answer = $this->web->post('/contact.php', ['message' => " \r\n"]);
        $this->assertSame(422, $answer['status']);
        $this->assertHas('Please write a message', $answer['body']);
    }

    public function testTheContactFormSaysWhatToSetWhereNoAdminIsNamed(): void
    {
        $this->serve([]);
        $this->assertHas('tally.admin_email', $this->web->body('/contact.php?message=Hello'));
    }

    public function testOneIsSingularAndLogoutTellsOnlyOfWhatItSaved(): void
    {
        $this->serve();
        $this->assertHas('You were not logged in.</main>', $this->web->body('/logout.php'));
        $this->logIn('bob');
        $this->assertHas('viewed 1 page.', $this->web->body('/browse.php'));
        $this->assertHas('viewed 2 pages.', $this->web->body('/browse.php'));
        $this->assertHas('You are logged out.</main>', $this->web->body('/logout.php'));
        $this->logIn('bob');
        $this->assertHas('viewed 1 page in', $this->web->body('/browse-session.php'));
        $this->assertHas('Saved 1 page view from', $this->web->body('/logout.php'));
    }

    public function testInChromiumEveryFieldHasALabelAndFitsAPhoneWithAMargin(): void
    {
        $frames = <<<'HTML'
            <script>
            function measure(frame) {
                const page = frame.contentDocument;
                const fields = [...page.querySelectorAll('input, textarea')];
                const labels = fields.map(field => field.labels[0]?.textContent.trim());
                const margin = page.querySelector('h1').getBoundingClientRect().left;
                frame.title = `${labels} ${margin} ${page.documentElement.scrollWidth}`;
            }
            </script>
            <iframe width=320 height=900 onload="measure(this)" src="login.php"></iframe>
            <iframe width=320 height=900 onload="measure(this)" src="contact.php"></iframe>
            HTML;
        $this->serve(pages: ['phone.php' => $frames]);
        $page = Process::run([
            'chromium',
            ...Browser::flags(),
            '--dump-dom',
            "http://127.0.0.1:{$this->web->port}/phone.php"
        ]);
        preg_match_all('/ title="(.*?)"/', $page, $measured);
        $this->assertSame(['Name,Password 16 320', 'Your message 16 320'], $measured[1]);
    }
}
