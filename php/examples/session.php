<?php

/**
 * The session, for the example pages that have members.
 */

declare(strict_types=1);

namespace Example;

function start_session(): void
{
    if (session_status() !== PHP_SESSION_ACTIVE) {
        // Strict mode replaces an id that PHP did not issue. Without it, a garbled cookie would break the session.
        session_start(['use_strict_mode' => true, 'cookie_httponly' => true]);
    }
}

/** Tells Tally that the member was seen now, and saves the page views that the session holds. Returns how many. */
function flush_session(): int
{
    $_SESSION['timestamp'] = time();
    return tally_session_flush();
}

/** Ends the session, and returns how many page views it held. */
function end_session(): int
{
    // The flush comes first, while the session still has its hits.
    $hits = flush_session();
    $_SESSION = [];
    session_destroy();
    return $hits;
}

/** Starts the session, and says who is logged in. */
function logged_in(): ?string
{
    start_session();
    return is_string($_SESSION['memberid'] ?? null) ? $_SESSION['memberid'] : null;
}

/** Who is logged in. Anyone else is sent to the login page. */
function member(): string
{
    $member = logged_in();
    if ($member === null) {
        header('Location: ' . url('login.php'));
        exit;
    }
    return $member;
}
