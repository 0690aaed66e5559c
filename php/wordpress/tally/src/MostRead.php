<?php

declare(strict_types=1);

namespace Tally\WordPress;

use WP_Post;

/**
 * The most viewed of the posts that anyone may read.
 */
final class MostRead
{
    private const MAX_SHOWN = 100;
    /** Drafts, deleted posts and other types take places in the top list, so a longer one is asked for if need be. */
    private const LEADERS_ASKED = [50, 500, Counts::MAX_LEADERS];

    /**
     * @param string $types With commas between them, or `any`.
     * @return list<array{post: WP_Post, views: int}>
     */
    public static function posts(int $count, int $days, string $types): array
    {
        $count = min($count, self::MAX_SHOWN);
        $publicTypes = self::publicTypes($types);
        if (!Plugin::canCount() || $count <= 0 || $publicTypes === []) {
            return [];
        }
        $list = [];
        foreach (self::LEADERS_ASKED as $asked) {
            $leaders = Counts::leaders($asked, $days);
            $list = self::readable($leaders, $publicTypes, $count);
            if (count($list) === $count || count($leaders) < $asked) {
                break;
            }
        }
        return $list;
    }

    /** @return list<string> */
    private static function publicTypes(string $types): array
    {
        $wanted = array_map(strval(...), wp_parse_list(strtolower($types)));
        if (in_array('any', $wanted, true)) {
            $wanted = array_diff(array_map(strval(...), array_keys(get_post_types())), ['attachment']);
        }
        return array_values(array_filter($wanted, is_post_type_viewable(...)));
    }

    /**
     * @param array<int, int> $leaders
     * @param list<string> $types
     * @return list<array{post: WP_Post, views: int}>
     */
    private static function readable(array $leaders, array $types, int $count): array
    {
        // To WordPress, an empty list of ids means all posts.
        if ($leaders === []) {
            return [];
        }
        $posts = get_posts([
            'post__in' => array_keys($leaders),
            'orderby' => 'post__in',
            'post_type' => $types,
            'post_status' => 'publish',
            'has_password' => false,
            'numberposts' => $count,
            'update_post_meta_cache' => false,
            'update_post_term_cache' => false,
        ]);
        $list = [];
        foreach ($posts as $post) {
            // Another plugin may have widened the query.
            if ($post instanceof WP_Post && isset($leaders[$post->ID]) && self::isPublic($post)) {
                $list[] = ['post' => $post, 'views' => $leaders[$post->ID]];
            }
        }
        return $list;
    }

    private static function isPublic(WP_Post $post): bool
    {
        return is_post_publicly_viewable($post) && $post->post_password === '';
    }
}
