<?php

/**
 * Logging out, which saves the page views that the session holds.
 */

declare(strict_types=1);

namespace Example;

require __DIR__ . '/layout.php';
require __DIR__ . '/session.php';

$member = logged_in();
$hits = end_session();

$text = $member === null ? '<p>You were not logged in.' : '<p>You are logged out.';
// The direct route keeps no page views in the session.
if ($hits > 0) {
    $text .= ' Saved ' . counted($hits, 'page view') . ' from your session.';
}
page('Goodbye', $text);
