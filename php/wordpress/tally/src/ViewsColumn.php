<?php

declare(strict_types=1);

namespace Tally\WordPress;

use WP_Query;

/**
 * The sortable column of views in the lists of posts and pages.
 */
final class ViewsColumn
{
    private const NAME = 'tally_views';

    /** @var array<int, int> By post. */
    private array $views = [];

    public static function register(): void
    {
        $column = new self();
        $types = array_map(strval(...), array_keys(get_post_types()));
        foreach (array_filter($types, is_post_type_viewable(...)) as $type) {
            add_filter("manage_{$type}_posts_columns", self::add(...));
            add_filter("manage_edit-{$type}_sortable_columns", self::makeSortable(...));
            add_action("manage_{$type}_posts_custom_column", $column->printCell(...), accepted_args: 2);
        }
        add_filter('posts_orderby', self::order(...), accepted_args: 2);
        add_action('admin_head-edit.php', static function (): void {
            echo '<style>.fixed .column-', self::NAME, ' { width: 7em; }</style>';
        });
    }

    /**
     * @param array<array-key, mixed> $columns
     * @return array<array-key, mixed>
     */
    private static function add(array $columns): array
    {
        return $columns + [self::NAME => __('Views', 'tally')];
    }

    /**
     * @param array<array-key, mixed> $columns
     * @return array<array-key, mixed>
     */
    private static function makeSortable(array $columns): array
    {
        $isMostFirst = true;
        return $columns + [self::NAME => [self::NAME, $isMostFirst]];
    }

    private function printCell(string $column, int $post): void
    {
        if ($column !== self::NAME) {
            return;
        }
        if (!isset($this->views[$post])) {
            $this->views += Counts::viewsOfMany([$post, ...self::listedPosts()]);
        }
        // While the database cannot be read, the true count may be higher.
        echo esc_html((tally_degraded() ? '≥ ' : '') . number_format_i18n($this->views[$post]));
    }

    /** @return list<int> The rows of this page, so that one read serves them all. */
    private static function listedPosts(): array
    {
        // Quick Edit prints one row, with no query. The list of pages has plain objects.
        /** @var object{posts: list<object{ID: int|numeric-string}>|null} $query */
        $query = $GLOBALS['wp_query'];
        $ids = array_column(array_slice($query->posts ?? [], 0, 1000), 'ID');
        return array_values(array_map(intval(...), $ids));
    }

    /** Tally's database need not be WordPress's, so the order is handed over as a list. Posts past its end tie. */
    private static function order(mixed $order, WP_Query $query): mixed
    {
        if ($query->get('orderby') !== self::NAME) {
            return $order;
        }
        $posts = Database::connection()->posts;
        $leastViewedFirst = implode(',', [0, ...array_reverse(array_keys(Counts::leaders(Counts::MAX_LEADERS, 0)))]);
        $direction = strtoupper((string) $query->get('order')) === 'ASC' ? 'ASC' : 'DESC';
        // FIELD searches the list linearly, so IN first rules out the posts that are not on it.
        $place = "IF($posts.ID IN ($leastViewedFirst), FIELD($posts.ID, $leastViewedFirst), 0)";
        return "$place $direction, $posts.ID DESC";
    }
}
