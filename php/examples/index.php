<?php

/**
 * The hit counter, as the old recipe calls it, and the counts that it shows its visitors.
 */

declare(strict_types=1);

namespace Example;

require __DIR__ . '/layout.php';

// PHP's built-in server, and nginx with try_files, send every address that has no file to this page.
$path = explode('?', $_SERVER['REQUEST_URI'] ?? url(''))[0];
if (str_starts_with($path, url('reset-password/'))) {
    require __DIR__ . '/reset-password.php';
    return;
}
if (!in_array($path, [url(''), url('index.php')], true)) {
    not_found();
}
\SiteStatCounter::lazyRecordHit();

$since = static fn (string $day): int => tally_hits('', date('Y-m-d', (int) strtotime($day)));
page('Welcome', sprintf(
    '<p>You are visitor number <b>%d</b>.<p>Last hour: %d. Last day: %d. Last week: %d. Last month: %d.',
    tally_hits(),
    tally_recent_hits(3600),
    tally_recent_hits(86400),
    $since('-6 days'),
    $since('-29 days'),
));
