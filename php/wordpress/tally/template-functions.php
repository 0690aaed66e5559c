<?php

/**
 * For themes. A null post is the current one. `$days` includes today, and 0 stands for all time.
 *
 * Without the extension they give 0, an empty list or no output.
 */

declare(strict_types=1);

use Tally\WordPress\Counts;
use Tally\WordPress\Markup;
use Tally\WordPress\MostRead;

function tally_post_views(int|WP_Post|null $post = null, int $days = 0): int
{
    return Counts::views(Counts::idOf($post), $days);
}

/** The visitors of each day, added up. */
function tally_post_visitors(int|WP_Post|null $post = null, int $days = 0): int
{
    return Counts::visitors(Counts::idOf($post), $days);
}

/**
 * Published posts that anyone may read, most viewed first.
 *
 * @param string $type Post types with commas between them, or `any`.
 * @return list<array{post: WP_Post, views: int}>
 */
function tally_most_read(int $count = 5, int $days = 30, string $type = 'post'): array
{
    return MostRead::posts($count, $days, $type);
}

/** Prints what `[tally_views]` does. */
function tally_the_views(int|WP_Post|null $post = null, int $days = 0): void
{
    echo Markup::views(['id' => Counts::idOf($post) ?: -1, 'days' => $days]);
}

/** Prints what `[tally_most_read]` does. */
function tally_the_most_read(int $count = 5, int $days = 30, string $type = 'post'): void
{
    echo Markup::mostRead(['count' => $count, 'days' => $days, 'type' => $type]);
}
