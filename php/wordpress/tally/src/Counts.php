<?php

declare(strict_types=1);

namespace Tally\WordPress;

/**
 * The views and visitors of the current site's posts. `$days` includes today, and 0 means all time.
 */
final class Counts
{
    /** The longest list that tally_top() gives. */
    public const MAX_LEADERS = 10_000;

    public static function views(int $post, int $days = 0): int
    {
        return Plugin::canCount() ? self::checked(tally_hits(self::key($post), Zone::firstOfLast($days))) : 0;
    }

    public static function visitors(int $post, int $days = 0): int
    {
        return Plugin::canCount() ? self::checked(tally_visitors(self::key($post), Zone::firstOfLast($days))) : 0;
    }

    /**
     * @param list<int> $posts
     * @return array<int, int> By post.
     */
    public static function viewsOfMany(array $posts): array
    {
        return array_combine($posts, tally_hits_many(array_map(self::key(...), $posts)));
    }

    /** @return array<int, int> The views by post, most first. Some of the posts may be drafts, or gone. */
    public static function leaders(int $count, int $days): array
    {
        $prefix = Key::prefix(get_current_blog_id());
        $views = [];
        foreach (self::checked(tally_top($count, Zone::firstOfLast($days), prefix: $prefix)) as $leader) {
            $views[(int) substr($leader['key'], strlen($prefix))] ??= $leader['hits'];
        }
        return $views;
    }

    /** Null is the current post. 0 if there is no such post. */
    public static function idOf(int|\WP_Post|null $post): int
    {
        $found = get_post($post);
        return $found instanceof \WP_Post ? $found->ID : 0;
    }

    public static function key(int $post): string
    {
        return Key::ofPost(get_current_blog_id(), $post);
    }

    /**
     * Keeps a page whose counts may be too low out of the page caches.
     *
     * @template T
     * @param T $counts
     * @return T
     */
    private static function checked(mixed $counts): mixed
    {
        if (tally_degraded() && !defined('DONOTCACHEPAGE')) {
            define('DONOTCACHEPAGE', true);
            nocache_headers();
        }
        return $counts;
    }
}
