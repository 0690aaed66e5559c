<?php

/**
 * Member statistics kept in the session, as the old recipe does. logout.php or `tally sessions gc` collects them.
 */

declare(strict_types=1);

namespace Example;

require __DIR__ . '/layout.php';
require __DIR__ . '/session.php';

$member = member();
$earlierHits = is_int($_SESSION['hits'] ?? null) ? $_SESSION['hits'] : 0;
$hits = $earlierHits + 1;
$_SESSION['hits'] = $hits;
$_SESSION['timestamp'] = time();

page('Browsing', sprintf('<p>%s has viewed %s in this session.', escape($member), counted($hits, 'page')));
