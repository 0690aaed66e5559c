<?php

/**
 * Member statistics by the direct route, which does not depend on how the session ends.
 */

declare(strict_types=1);

namespace Example;

require __DIR__ . '/layout.php';

$member = member();
tally_member_hit($member);

page('Browsing', sprintf('<p>%s has viewed %d pages.', escape($member), tally_member($member)['hits'] ?? 0));
