<?php

/**
 * Who has been here in the last five minutes.
 */

declare(strict_types=1);

namespace Example;

require __DIR__ . '/layout.php';

$names = array_map(escape(...), tally_members_online(300));

page('Who is online', '<p>' . ($names === [] ? 'Nobody' : implode(', ', $names)));
