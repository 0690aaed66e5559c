<?php

/**
 * Mail on a traffic spike: more than 100 views in a minute, reported once an hour at most.
 */

declare(strict_types=1);

namespace Example;

require __DIR__ . '/layout.php';

if (!tally_allow('views', 100, 60)) {
    tally_notify('spike', 1, 3600, 'ops@example.org', 'Traffic spike: over 100 views a minute');
}
page('A popular page', '<p>Load it more than a hundred times in a minute, and mail goes out.');
