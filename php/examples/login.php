<?php

/**
 * A login that allows 5 attempts a minute for each address and name, and then answers 429.
 */

declare(strict_types=1);

namespace Example;

require __DIR__ . '/layout.php';

$form = '<form method="post"><input name="name" value="alice"> <input name="password" type="password"> '
    . '<button>Log in</button></form><p>The password of alice and bob is <code>secret</code>.';
if (field('name') === '') {
    page('Log in', $form);
    return;
}

$key = 'login:' . ($_SERVER['REMOTE_ADDR'] ?? '') . ':' . field('name');
$verdict = tally_limit($key, 5, 60);
foreach ($verdict->headers() as $name => $value) {
    header("$name: $value");
}
if (!$verdict->allowed) {
    http_response_code(429);
    page('Too many attempts', "<p>Try again in $verdict->retryAfter seconds.");
} elseif (!in_array(field('name'), ['alice', 'bob'], true) || !hash_equals('secret', field('password'))) {
    http_response_code(403);
    page('Wrong name or password', $form);
} else {
    tally_limit_reset($key);
    session_start();
    session_regenerate_id(true); // Without `true` the old file would stay, and its hits count twice.
    $_SESSION['memberid'] = field('name');
    page('Welcome', '<p><a href="browse.php">Browse</a>, or <a href="browse-session.php">use the session route</a>.');
}
