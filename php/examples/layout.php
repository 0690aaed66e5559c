<?php

/**
 * The frame of every example page.
 */

declare(strict_types=1);

namespace Example;

/** $body is HTML. */
function page(string $title, string $body): void
{
    $links = '';
    foreach (['index', 'contact', 'article', 'login', 'browse', 'online', 'orders', 'spike', 'logout'] as $page) {
        $links .= "<a href=\"$page.php\">$page</a> ";
    }
    echo '<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">',
        '<title>', escape($title), '</title><body style="font: 1rem/1.5 system-ui; max-width: 40rem; margin: auto">',
        "<nav>$links</nav><h1>", escape($title), "</h1>\n$body\n";
}

function escape(string|int $text): string
{
    return htmlspecialchars((string) $text);
}

/** A field of the query or the form, or '' if it is missing or no text. */
function field(string $name): string
{
    return is_string($_REQUEST[$name] ?? null) ? $_REQUEST[$name] : '';
}

/** Starts the session, and sends a visitor who has not logged in to the login page. */
function member(): string
{
    session_start();
    if (!is_string($_SESSION['memberid'] ?? null)) {
        header('Location: login.php');
        exit;
    }
    return $_SESSION['memberid'];
}
