<?php

declare(strict_types=1);

namespace Tally\WordPress;

/**
 * The counts that another plugin has left in the current site's tables.
 */
enum OldCounts: string
{
    case WpPostViews = 'wp-postviews';
    case PostViewsCounter = 'post-views-counter';

    /** The values of `type` in Post Views Counter's table. Its weeks, months and years repeat the days. */
    private const DAY = 0;
    private const TOTAL = 4;
    private const POSTS_AT_A_TIME = 500;
    private const DAYS_AT_A_TIME = 20_000;

    public function title(): string
    {
        return match ($this) {
            self::WpPostViews => 'WP-PostViews',
            self::PostViewsCounter => 'Post Views Counter',
        };
    }

    public function exist(): bool
    {
        try {
            return $this->nextPosts(after: 0) !== [];
        } catch (\RuntimeException) {
            return false; // That plugin's table is not there.
        }
    }

    /** @return list<int> Some of the posts that have counts, in order. */
    public function nextPosts(int $after): array
    {
        $max = self::POSTS_AT_A_TIME;
        if ($this === self::WpPostViews) {
            $meta = Database::connection()->postmeta;
            $where = "meta_key = 'views' AND post_id > $after";
            $rows = Database::rows("SELECT DISTINCT post_id FROM $meta WHERE $where ORDER BY post_id LIMIT $max");
        } else {
            $max = self::DAYS_AT_A_TIME;
            $rows = Database::rows('SELECT id FROM ' . self::table() . " WHERE id > $after ORDER BY id LIMIT $max");
        }
        return array_values(array_unique(array_map(intval(...), array_column($rows, 0))));
    }

    /** @return array<int, array<string, int>> The views by post, and then by day. '' stands for no day. */
    public function ofPosts(int $first, int $last): array
    {
        return $this === self::WpPostViews ? self::totals($first, $last) : self::days($first, $last);
    }

    /** @return array<int, array<string, int>> */
    private static function totals(int $first, int $last): array
    {
        $meta = Database::connection()->postmeta;
        $where = "meta_key = 'views' AND post_id BETWEEN $first AND $last";
        $views = [];
        // A post may have the value twice, and that plugin shows the first.
        foreach (Database::rows("SELECT post_id, meta_value FROM $meta WHERE $where ORDER BY meta_id") as $row) {
            $views[(int) $row[0]] ??= ['' => (int) $row[1]];
        }
        return $views;
    }

    /** @return array<int, array<string, int>> */
    private static function days(int $first, int $last): array
    {
        $where = 'type IN (' . self::DAY . ', ' . self::TOTAL . ") AND id BETWEEN $first AND $last";
        $sql = 'SELECT id, type, period, count FROM ' . self::table() . " WHERE $where ORDER BY type";
        $views = [];
        foreach (Database::rows($sql) as [$post, $type, $period, $count]) {
            $day = \DateTimeImmutable::createFromFormat('!Ymd', $period);
            if ((int) $type === self::TOTAL) {
                // That plugin deletes old days, and keeps their views in the total alone.
                $views[(int) $post][''] = (int) $count - array_sum($views[(int) $post] ?? []);
            } elseif ($day !== false && $day->format('Ymd') === $period) {
                $views[(int) $post][$day->format('Y-m-d')] = max(0, (int) $count);
            }
        }
        return $views;
    }

    private static function table(): string
    {
        return Database::connection()->prefix . 'post_views';
    }
}
