<?php

/**
 * A login that allows each client 20 attempts a minute, and 5 of them for one name. Then it answers 429.
 * A client that goes past the 20 is banned: for a minute at first, then for longer.
 */

declare(strict_types=1);

namespace Example;

use Tally\Limit;

require __DIR__ . '/layout.php';
require __DIR__ . '/session.php';

$name = field('name');
$form = '<form method="post" action="login.php">'
    . '<label>Name <input name="name" value="' . escape($name) . '" required'
    . ' autocomplete="username" autocapitalize="none"></label>'
    . '<label>Password <input name="password" type="password" required autocomplete="current-password"></label>'
    . '<button>Log in</button></form><p>The password of alice and bob is <code>secret</code>.';
$welcome = '<p><a href="browse.php">Browse</a>, or <a href="browse-session.php">use the session route</a>.';

if (isset($_GET['welcome'])) {
    page('Welcome, ' . member(), $welcome);
    return;
}
if ($name === '') {
    page('Log in', $form);
    return;
}

// Each key takes a record in the store. The client's limit comes first, so it bounds how many names get one.
$ofAClient = new Limit('login', 20, 60, ban: [60, 900, 86400]);
$ofAName = new Limit('login by name', 5, 60);
$nameKey = tally_client() . " $name";
$verdict = $ofAClient->attempt(tally_client());
if ($verdict->allowed) {
    $byName = $ofAName->attempt($nameKey);
    // The headers tell of the limit that is reached first.
    if ($byName->remaining <= $verdict->remaining) {
        $verdict = $byName;
    }
}
foreach ($verdict->headers() as $header => $value) {
    header("$header: $value");
}
if (!$verdict->allowed) {
    http_response_code(429);
    page('Too many attempts', '<p>Try again in ' . counted($verdict->retryAfter, 'second') . ".</p>$form");
    return;
}
if (!in_array($name, ['alice', 'bob'], true) || !hash_equals('secret', field('password'))) {
    http_response_code(403);
    page('Wrong name or password', $form);
    return;
}

// The client's limit stays, or one good account would buy any number of guesses at the others.
$ofAName->reset($nameKey);

// Page views that another member left in this session are theirs.
$earlier = logged_in();
if ($earlier !== null && $earlier !== $name) {
    end_session();
    start_session();
}
session_regenerate_id(true); // Without `true` the old file would stay, and its hits count twice.
$_SESSION['memberid'] = $name;

if (is_post()) {
    see_other('login.php?welcome');
}
page("Welcome, $name", $welcome);
