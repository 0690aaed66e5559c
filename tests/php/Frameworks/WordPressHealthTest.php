<?php

namespace Tests\Frameworks;

use Tests\Support\Frameworks;
use Tests\Support\Machine;
use Tests\Support\Process;
use Tests\Support\TestCase;
use Tests\Support\WordPress;

final class WordPressHealthTest extends TestCase
{
    private static function notice(WordPress $wp, string $user): ?string
    {
        $wp->web->forgetCookies();
        $wp->logIn($user);
        $hasOne = preg_match('/id="tally-health".*?<\/div>/s', $wp->web->body('/wp-admin/profile.php'), $notice);
        return $hasOne ? $notice[0] : null;
    }

    public function testWithAFolderThatIsRootsOnlyAdministratorsAreToldAndLoginsAreStillLimited(): void
    {
        $wp = new WordPress($this->site('mysql'));
        $this->assertNull(self::notice($wp, 'admin'));

        $rootsOwn = Machine::folder('<b>');
        $wp->site->settings['dir'] = $rootsOwn;
        $wp->web->restart();
        $notice = self::notice($wp, 'admin');
        $this->assertHas(htmlspecialchars($rootsOwn), $notice);
        $this->assertNull(self::notice($wp, 'editor'));

        $wp->web->forgetCookies();
        $guesses = array_map(fn() => $wp->logIn('admin', 'wrong', from: '127.0.0.2')['status'], range(1, 100));
        $this->assertSame([200 => 5, 429 => 95], array_count_values($guesses));
        $this->assertSame(302, $wp->logIn('reader')['status']);
        $this->assertHas('Hello world', $wp->web->body('/?p=1'));
        $told = preg_grep("/Tally's WordPress plugin/", $wp->complaints());
        $this->assertCount(1, $told);
        $this->assertHas($rootsOwn, reset($told));
        preg_match('{/var/tmp/tally-[\w-]+}', $notice, $standIn);
        Process::run(['rm', '-r', $standIn[0]]);
    }

    public function testADegradedRefusalStillRefuses(): void
    {
        $wp = new WordPress($this->site('mysql'));
        $wp->site->settings = ['cluster' => 1, 'database' => $this->deadDatabase()] + $wp->site->settings;
        $wp->web->restart();
        $wp->addCode('add_action("wp_login_failed", fn () => header("X-Degraded: " . (int) tally_degraded()));');
        $guesses = array_map(fn() => $wp->logIn('admin', 'wrong'), range(1, 6));
        $this->assertSame([200, 200, 200, 200, 200, 429], array_column($guesses, 'status'));
        $this->assertSame('1', $guesses[5]['x-degraded']);
        $this->assertSame(429, $wp->logIn('admin')['status']);
    }

    public function testWithoutTheExtensionThereIsOneNoticeAndNothingBreaks(): void
    {
        $wp = new WordPress($this->site('mysql'));
        $content = 'A[tally_views][tally_most_read]<!-- wp:tally/views /--><!-- wp:tally/most-read /-->';
        [$post] = $wp->publish(['post_title' => 'One', 'post_content' => $content]);
        $wp->addCode('add_action("wp_footer", function () {
            tally_the_views();
            tally_the_most_read();
            echo "Views: ", tally_post_views();
        });');
        $wp->site->hasTally = false;
        $wp->web->restart();

        $page = $wp->web->body("/?p=$post");
        $this->assertHas('Views: 0', $page);
        $this->assertDoesNotMatchRegularExpression('/tally/i', $page);
        $this->assertSame(302, $wp->logIn('admin')['status']);
        $this->assertSame(1, substr_count($wp->web->body('/wp-admin/edit.php'), 'its PHP extension is not loaded'));
        $this->assertSame(array_fill(0, 6, 200), array_map(fn() => $wp->logIn('admin', 'x')['status'], range(1, 6)));
        $this->assertCount(1, $wp->complaints());
        $this->assertHas('the tally extension is not loaded', $wp->complaints()[0]);

        $withFake = "require '" . Frameworks::library() . "/fake.php';";
        $this->assertSame(1, $wp->run(static fn() => tally_hit("post:$post") ? tally_post_views($post) : 0, $withFake));
    }
}
