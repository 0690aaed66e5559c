<?php

namespace Tests\Frameworks;

use Tests\Support\Browser;
use Tests\Support\Machine;
use Tests\Support\TestCase;
use Tests\Support\WordPress;

/** The plugin as its owner and its readers meet it, in Chromium. */
final class WordPressBrowserTest extends TestCase
{
    private WordPress $wp;
    private Browser $owner;
    private Browser $visitor;

    protected function tearDown(): void
    {
        $this->owner->quit();
        $this->visitor->quit();
        parent::tearDown();
    }

    public function testFromTheZipToALockOut(): void
    {
        $this->wp = new WordPress($this->site('mysql'), hasPlugin: false);
        $this->owner = new Browser();
        $this->visitor = new Browser();
        $this->owner->look(1280);
        $this->logIn($this->owner, 'admin', WordPress::PASSWORD, expecting: 'At a Glance');

        $this->install();
        $this->readPosts();
        $this->sortByViews();
        $this->insertABlock();
        $this->beLockedOutAndUnlocked();
        $this->assertSame([], $this->wp->complaints());
    }

    private function logIn(Browser $browser, string $user, string $password, string $expecting): void
    {
        $browser->open("{$this->wp->url}/wp-login.php");
        // The page moves the focus a moment after it has loaded, which would scatter keystrokes.
        $browser->evaluate("user_login.value = '$user', user_pass.value = '$password', loginform.submit()");
        $browser->await($expecting);
    }

    private function install(): void
    {
        $this->owner->open("{$this->wp->url}/wp-admin/plugin-install.php?tab=upload");
        $this->owner->type('#pluginzip', WordPress::zip());
        $this->owner->click('#install-plugin-submit');
        $this->owner->await('Plugin installed successfully');
        $this->owner->follow('Activate Plugin');
        $this->owner->await('Plugin activated');
    }

    private function readPosts(): void
    {
        $wp = $this->wp;
        [$pears, $plums] = $wp->publish(
            ['post_title' => 'Pears & <em>figs</em>', 'post_content' => 'Seen: [tally_views]'],
            ['post_title' => 'Plums', 'post_content' => '<!-- wp:tally/views /--><!-- wp:tally/most-read /-->'],
        );
        $this->owner->open("$wp->url/?p=$plums");
        foreach ([$pears, $pears, $pears, $plums] as $earlier => $post) {
            $this->visitor->open("$wp->url/?p=$post");
            Machine::waitFor('the beacon', fn() => $wp->site->run(static fn() => tally_hits()) === $earlier + 1);
            if ($post === $pears) {
                $this->assertHas("Seen: $earlier view", $this->visitor->text());
            }
        }
        // A post enters a list that has been shown within two seconds.
        Machine::waitFor('the list', function () use ($wp, $plums) {
            $this->owner->open("$wp->url/?p=$plums");
            return $this->owner->text('.entry-content') === '1 view Pears & <em>figs</em> 3 views Plums 1 view';
        });
        $this->lookAt('post');
    }

    private function sortByViews(): void
    {
        $this->owner->open("{$this->wp->url}/wp-admin/edit.php");
        foreach (['desc' => ['3', '1', '0'], 'asc' => ['0', '1', '3']] as $order => $views) {
            $this->owner->click('th#tally_views a');
            Machine::waitFor('the order', fn() => str_contains($this->owner->evaluate('location.search'), $order));
            $cells = '[...document.querySelectorAll("tbody td.tally_views")].map(cell => cell.innerText)';
            $this->assertSame($views, $this->owner->evaluate($cells));
        }
        $this->lookAt('posts');

        $this->owner->follow('Tally');
        $inFrame = 'document.querySelector("iframe[title=Tally]")?.contentDocument.body?.innerText ?? ""';
        Machine::waitFor('the dashboard', fn() => str_contains($this->owner->evaluate($inFrame), 'post:'));
        $this->lookAt('dashboard');
        foreach (['Most read' => 'Plums', 'Import' => 'WP-PostViews'] as $tab => $text) {
            $this->owner->follow($tab);
            $this->owner->await($text);
            $this->lookAt(strtolower(strtok($tab, ' ')));
        }
    }

    private function insertABlock(): void
    {
        $this->owner->open("{$this->wp->url}/wp-admin/post-new.php");
        $post = 'wp.data?.select("core/editor").getCurrentPostId()';
        Machine::waitFor('the editor', fn() => $this->owner->evaluate($post));
        $this->owner->evaluate('wp.data.dispatch("core/preferences").set("core/edit-post", "welcomeGuide", false), 0');
        $this->assertSame(3, $this->owner->evaluate('wp.blocks.getBlockType("tally/views").apiVersion'));
        $this->owner->evaluate('window.warnings = [], console.warn = text => warnings.push(`${text}`), 0');
        $blocks = '["tally/views", "tally/most-read"].map(name => wp.blocks.createBlock(name))';
        $this->owner->evaluate("wp.data.dispatch('core/block-editor').insertBlocks($blocks), 0");
        $canvas = '(document.querySelector("iframe[name=editor-canvas]")?.contentDocument ?? document).body.innerText';
        $isRendered = fn() => preg_match('/0 views.*Plums 1 view/s', $this->owner->evaluate($canvas));
        Machine::waitFor('the blocks', $isRendered);
        foreach (['Show', 'How many'] as $index => $label) {
            $block = "wp.data.select('core/block-editor').getBlocks().filter(b => /tally/.test(b.name))[$index]";
            $this->owner->evaluate("wp.data.dispatch('core/block-editor').selectBlock($block.clientId), 0");
            $this->owner->evaluate("wp.data.dispatch('core/edit-post').openGeneralSidebar('edit-post/block'), 0");
            $settings = 'document.querySelector(".block-editor-block-inspector")?.textContent ?? ""';
            Machine::waitFor("the setting $label", fn() => str_contains($this->owner->evaluate($settings), $label));
        }
        $this->lookAt('editor');
        $this->assertSame([], $this->owner->evaluate('warnings'));
        $this->owner->evaluate('wp.data.dispatch("core/editor").savePost()');
    }

    private function beLockedOutAndUnlocked(): void
    {
        for ($guess = 0; $guess < 5; $guess++) {
            $this->logIn($this->visitor, 'reader', 'wrong', expecting: 'is incorrect');
        }
        $this->logIn($this->visitor, 'reader', WordPress::PASSWORD, expecting: 'Too many failed logins');
        $this->visitor->screenshot('wordpress-locked-out');

        $this->owner->open("{$this->wp->url}/wp-admin/admin.php?page=tally&tab=logins");
        $this->assertHas('127.0.0.1', $this->owner->text('.wrap table'));
        $this->lookAt('logins');
        $this->owner->click('.wrap table button');
        $this->owner->await('Nobody is locked out');
        $this->logIn($this->visitor, 'reader', WordPress::PASSWORD, expecting: 'Personal Options');
    }

    /** Nothing may stick out at a phone's width. */
    private function lookAt(string $name): void
    {
        foreach ([375, 1280] as $width) {
            $this->owner->look($width);
            $this->owner->screenshot("wordpress-$name-$width");
            $this->assertLessThanOrEqual($width, $this->owner->evaluate('document.documentElement.scrollWidth'), $name);
        }
    }
}
