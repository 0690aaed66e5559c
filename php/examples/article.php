<?php

/**
 * Views of each page, with a most-read list. Neither makes a query for each view.
 */

declare(strict_types=1);

namespace Example;

require __DIR__ . '/layout.php';

$name = in_array(field('name'), ['bees', 'moss', 'tides'], true) ? field('name') : 'bees';
tally_hit("article:$name");

$list = '';
$since = date('Y-m-d', (int) strtotime('-6 days'));
foreach (tally_top(5, $since, null, 'article:') as ['key' => $key, 'hits' => $hits]) {
    $list .= '<li>' . escape(substr($key, strlen('article:'))) . ": $hits";
}
page("All about $name", sprintf(
    '<p>Read %d times. See also <a href="?name=moss">moss</a> and <a href="?name=tides">tides</a>.'
    . '<h2>Most read this week</h2><ol>%s</ol>',
    tally_hits("article:$name"),
    $list,
));
