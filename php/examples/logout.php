<?php

/**
 * Logging out. The flush comes first, while the session still has its figures.
 */

declare(strict_types=1);

namespace Example;

require __DIR__ . '/layout.php';

session_start();
$hits = tally_session_flush();
$_SESSION = [];
session_destroy();

page('Goodbye', "<p>Saved $hits page views from your session.");
