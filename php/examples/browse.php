<?php

/**
 * Member statistics by the direct route, which does not depend on how the session ends.
 */

declare(strict_types=1);

namespace Example;

require __DIR__ . '/layout.php';
require __DIR__ . '/session.php';

$member = member();
tally_member_hit($member);
$hits = tally_member($member)['hits'] ?? 0;

page('Browsing', sprintf('<p>%s has viewed %s.', escape($member), counted($hits, 'page')));
