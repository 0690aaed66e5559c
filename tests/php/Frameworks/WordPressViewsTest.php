<?php

namespace Tests\Frameworks;

use Tests\Support\Machine;
use Tests\Support\TestCase;
use Tests\Support\WordPress;

/** What the plugin counts, and what it shows to the public. */
final class WordPressViewsTest extends TestCase
{
    private WordPress $wp;

    protected function setUp(): void
    {
        parent::setUp();
        $this->wp = new WordPress($this->site('mysql'));
    }

    protected function assertPostConditions(): void
    {
        $this->assertSame([], $this->wp->complaints());
    }

    private function content(string $content): string
    {
        return $this->wp->run(static fn() => apply_filters('the_content', $content));
    }

    public function testPeopleAreCountedFromACachedPageAndEditorsAreNot(): void
    {
        $wp = $this->wp;
        [$post] = $wp->publish(['post_title' => 'One']);
        $cachedBeacon = $wp->beaconOf("/?p=$post");
        $statuses = [$wp->report($cachedBeacon), $wp->report($cachedBeacon, '127.0.0.2'), $wp->view('/')];
        $this->assertSame([204, 204, 204, null], [...$statuses, $wp->view('/?p=999')]);

        $wp->logIn('reader');
        $wp->web->body('/wp-admin/profile.php');
        $wp->view("/?p=$post");
        $wp->web->forgetCookies();
        $wp->logIn('editor');
        $wp->web->body('/wp-admin/profile.php');
        $this->assertSame([null, 204], [$wp->view("/?p=$post"), $wp->report($cachedBeacon)]);

        $figures = $wp->run(static fn() => [tally_post_views($post), tally_post_visitors($post), tally_hits()]);
        $this->assertSame([3, 2, 4], $figures);
        $this->assertHas('>2 visitors<', $this->content("[tally_views id=“{$post}” show=\"Visitors\" days=7]"));

        // The beacon works with no WordPress at all.
        $wp->web->forgetCookies();
        unlink("$wp->root/wp-load.php");
        $this->assertSame(204, $wp->report($cachedBeacon));
        $this->assertSame(403, $wp->web->send($cachedBeacon, ['Sec-Fetch-Site: cross-site'], '')()['status']);
        $this->assertSame(204, $wp->report(strtok($cachedBeacon, '?') . '?site[]=1&post=-1%20OR&zone=../x%00'));
        $this->assertSame([['key' => "post:$post", 'hits' => 4]], $wp->site->run(static fn() => tally_top()));
    }

    public function testAViewFallsOnTheDayOfTheSitesZone(): void
    {
        // At any hour, one of the first two is on another day than UTC.
        $zones = [['Pacific/Kiritimati', 0, '+14:00'], ['', -12, '-12:00'], ['', 5.75, '+05:45']];
        foreach ($zones as [$city, $hours, $offset]) {
            [$post] = $this->wp->publish(['post_title' => 'One']);
            $options = ['timezone_string', 'gmt_offset'];
            $this->wp->run(static fn() => array_map('update_option', $options, [$city, $hours]));
            $this->wp->view("/?p=$post");
            $day = (new \DateTime('now', new \DateTimeZone($offset)))->format('Y-m-d');
            $views = $this->wp->run(static fn() => [tally_hits("post:$post", $day, $day), tally_post_views($post, 1)]);
            $this->assertSame([1, 1], $views, $offset);
        }
    }

    public function testTodayIsThatOfTallysOwnZoneIfOneIsSet(): void
    {
        $wp = $this->wp;
        $wp->site->settings['timezone'] = 'Etc/GMT+12';
        $wp->web->restart();
        $wp->run(static fn() => update_option('timezone_string', 'Pacific/Kiritimati'));
        $wp->view('/?p=1');
        $this->assertSame(1, $wp->run(static fn() => tally_post_views(1, days: 1)));
    }

    public function testAPublicListHasOnlyPublicPostsAndTheirTitlesAsText(): void
    {
        $posts = $this->wp->publish(
            ['post_title' => 'Draft', 'post_status' => 'draft'],
            ['post_title' => 'Private', 'post_status' => 'private'],
            ['post_title' => 'Trashed', 'post_status' => 'trash'],
            ['post_title' => 'Scheduled', 'post_date' => '2099-01-01 00:00:00'],
            ['post_title' => 'Locked', 'post_password' => 'x'],
            ['post_title' => 'Pattern', 'post_type' => 'wp_block'],
            ['post_title' => 'A page', 'post_type' => 'page'],
            ['post_title' => '<script>alert(1)</script> & [tally_views id=1]'],
            ['post_title' => 'Last'],
        );
        $this->wp->run(static function () use ($posts) {
            times(600, fn($n) => tally_hit('post:' . (5000 + $n), 9999)); // Deleted posts.
            times(count($posts), fn($n) => tally_hit("post:$posts[$n]", 2000 - 100 * $n));
        });
        $expected = '<script>alert(1)</script> & [tally_views id=1] 1,300 viewsLast 1,200 views';
        $lists = [
            $this->content('[tally_most_read]'),
            $this->content('[tally_most_read type="post,wp_block" count=\'9" onclick="x\' days=-1]'),
            $this->content('<!-- wp:tally/most-read {"count":2} /-->'),
            $this->wp->run(static function () {
                wp_set_current_user(1);
                ob_start();
                tally_the_most_read();
                return ob_get_clean();
            }),
        ];
        foreach ($lists as $html) {
            $this->assertSame($expected, html_entity_decode(trim(strip_tags($html))));
        }
        $this->wp->addCode('add_action("pre_get_posts", function ($query) {
            $query->set("has_password", null);
            $query->set("post_status", "any");
        });');
        $this->assertSame($expected, html_entity_decode(trim(strip_tags($this->content('[tally_most_read count=9]')))));
        $this->wp->addCode('add_action("pre_get_posts", fn($query) => $query->set("post_status", "publish"), 99);');
        $this->wp->run(static fn() => wp_delete_post($posts[4], force_delete: true));
        $this->assertHas('>A page<', $this->content('[tally_most_read type=any count=1]'));
        $nothing = $this->content("[tally_views id=$posts[1]][tally_most_read type=nonsense]");
        $this->assertSame('', trim(strip_tags($nothing)));
    }

    public function testWhileTallysTablesAreLockedPagesCountAndShowAndSayThatTheyMayBeLow(): void
    {
        $wp = $this->wp;
        [$post] = $wp->publish(['post_title' => 'One', 'post_content' => '[tally_views][tally_most_read]']);
        $wp->site->run(static fn() => tally_hit("post:$post", 40) && tally_flush());
        $tables = $wp->site->database->column("SHOW TABLES LIKE 'tally%'");
        $wp->site->database->pdo()->exec('LOCK TABLES ' . implode(' WRITE, ', $tables) . ' WRITE');

        $this->assertSame(204, $wp->view("/?p=$post"));
        $page = $wp->web->get("/?p=$post");
        $this->assertHas('>1 view<', $page['body']);
        $this->assertHas('no-cache', $page['cache-control']);
        $this->assertSame(302, $wp->logIn('admin')['status']);
        $this->assertHas('≥ 1', $wp->web->body('/wp-admin/edit.php?orderby=tally_views'));

        $wp->site->database->pdo()->exec('UNLOCK TABLES');
        $wp->web->forgetCookies();
        Machine::waitFor('the whole count', fn() => str_contains($wp->web->body("/?p=$post"), '>41 views<'));
        $this->assertHas('tally', $wp->site->log());
        file_put_contents($wp->site->folder . '/log', '');
    }

    public function testTheSitesOfANetworkAreApart(): void
    {
        $wp = $this->wp;
        $wp->run(static function () {
            require ABSPATH . 'wp-admin/includes/upgrade.php';
            foreach ($GLOBALS['wpdb']->tables('ms_global') as $table => $prefixed) {
                $GLOBALS['wpdb']->$table = $prefixed;
            }
            install_network();
            populate_network(1, $_SERVER['HTTP_HOST'], 'admin@example.org', 'The network');
            update_option('permalink_structure', '');
        });
        $host = "127.0.0.1:{$wp->web->port}";
        $wp->configure(['MULTISITE' => true, 'SUBDOMAIN_INSTALL' => false, 'DOMAIN_CURRENT_SITE' => $host]
            + ['PATH_CURRENT_SITE' => '/', 'SITE_ID_CURRENT_SITE' => 1, 'BLOG_ID_CURRENT_SITE' => 1]);
        $wp->run(static function () use ($host) {
            update_site_option('active_sitewide_plugins', ['tally/tally.php' => 1]);
            // Before 6.6, WordPress drops a port's colon.
            add_filter('wp_normalize_site_data', fn($site) => ['domain' => $host] + $site, 99);
            switch_to_blog(wpmu_create_blog($host, '/second/', 'Second', get_user_by('login', 'editor')->ID));
            switch_theme('twentytwentythree');
            update_option('permalink_structure', '');
        });
        $statuses = [$wp->view('/second/?p=1'), $wp->view('/second/?p=1'), $wp->view('/?p=1')];
        $this->assertSame([204, 204, 204], $statuses);
        $figures = static fn() => [tally_post_views(1), array_column(tally_most_read(), 'views')];
        $this->assertSame([[1, [1]], [2, [2]]], [$wp->run($figures), $wp->run($figures, path: '/second/')]);

        // The second site's administrator sees its posts, and nothing that is the whole network's.
        $wp->logIn('editor');
        $page = $wp->web->body('/second/wp-admin/admin.php?page=tally');
        $this->assertHas('Hello world!</a></td><td>2</td>', $page);
        $this->assertStringNotContainsString('tab=logins', $page);
        $this->assertSame(403, $wp->web->get('/second/wp-admin/admin-post.php?action=tally_dashboard')['status']);

        $wp->run(static fn() => wp_update_user(['ID' => 3, 'spam' => 1]));
        foreach (range(1, 6) as $time) {
            $this->assertHas('marked as a spammer', $wp->logIn('reader')['body']);
        }
    }
}
