<?php

/**
 * Views of each page, with a most-read list. Neither makes a query for each view.
 */

declare(strict_types=1);

namespace Example;

require __DIR__ . '/layout.php';

$articles = ['bees', 'moss', 'tides'];
$name = isset($_GET['name']) ? field('name') : 'bees';
// Only real articles are counted, or anyone could fill the table with keys.
if (!in_array($name, $articles, true)) {
    not_found();
}
tally_hit("article:$name");

$links = [];
foreach (array_diff($articles, [$name]) as $other) {
    $links[] = "<a href=\"?name=$other\">$other</a>";
}
$list = '';
$since = date('Y-m-d', (int) strtotime('-6 days'));
foreach (tally_top(5, $since, null, 'article:') as ['key' => $key, 'hits' => $hits]) {
    $article = substr($key, strlen('article:'));
    $list .= '<li>' . escape($article) . ": $hits";
}
page("All about $name", sprintf(
    '<p>Read %s. See also %s.<h2>Most read this week</h2><ol>%s</ol>',
    counted(tally_hits("article:$name"), 'time'),
    implode(' and ', $links),
    $list,
));
