<?php

declare(strict_types=1);

namespace Tally\WordPress;

/**
 * Has the browser report each view, so that a page counts as well when a cache serves it.
 */
final class Beacon
{
    /** As long as WordPress remembers a login. */
    private const COOKIE_SECONDS = 14 * 86_400;
    /**
     * Attributes that tell LiteSpeed Cache, Autoptimize, WP Rocket and Cloudflare not to delay the script until a
     * click.
     */
    private const LEAVE_ALONE = [
        'data-no-optimize' => '1',
        'data-no-defer' => '1',
        'data-noptimize' => '1',
        'nowprocket' => true,
        'data-cfasync' => 'false',
    ];

    public static function printScript(): void
    {
        if (is_404() || is_preview() || self::isEditor()) {
            return;
        }
        // Any other page counts only for the site as a whole.
        $post = is_singular() ? get_queried_object_id() : 0;
        $query = http_build_query(['site' => get_current_blog_id(), 'post' => $post, 'zone' => Zone::name()], '', '&');
        $script = Plugin::url('view.js');
        // The script may come from a CDN, but the beacon has to be asked on the page's own host.
        $beacon = wp_make_link_relative(dirname($script)) . "/beacon.php?$query";
        // An optimiser that combines scripts drops their tags, so the address has one of its own.
        echo '<template class="tally" data-beacon="', esc_attr($beacon), "\"></template>\n";
        wp_print_script_tag(['src' => $script, 'defer' => true] + self::LEAVE_ALONE);
    }

    public static function markEditor(): void
    {
        if (self::isEditor() && !wp_doing_ajax()) {
            self::setCookie('1', expires: time() + self::COOKIE_SECONDS);
        }
    }

    public static function unmarkEditor(): void
    {
        self::setCookie('', expires: 1);
    }

    private static function isEditor(): bool
    {
        return apply_filters('tally_is_editor', is_user_logged_in() && current_user_can('edit_posts')) === true;
    }

    /** It is sent to the beacon alone, so that it keeps no page out of a cache. */
    private static function setCookie(string $value, int $expires): void
    {
        if (!headers_sent()) {
            $path = wp_make_link_relative(Plugin::url('beacon.php'));
            $name = Key::editorsCookie(get_current_blog_id());
            setcookie($name, $value, ['expires' => $expires, 'path' => $path, 'httponly' => true]);
        }
    }
}
