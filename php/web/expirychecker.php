<?php

/**
 * The 1x1 image that pages embed to declare their expiry:
 *
 *   <img src="/expirychecker.php?expiry=15/6/03&amp;owner=ann@example.org&amp;message=Fees" alt="">
 */

declare(strict_types=1);

$image = (string) base64_decode('R0lGODlhAQABAIAAAAAAAAAAACH5BAEAAAAALAAAAAABAAEAAAICRAEAOw==', true);
header('Content-Type: image/gif');
header('Content-Length: ' . strlen($image));
header('Cache-Control: no-store, max-age=0');
header('Expires: Thu, 01 Jan 1970 00:00:00 GMT');
echo $image;

if (!function_exists('tally_expiry_hit')) {
    error_log('tally: expirychecker.php records nothing, since the extension is not loaded');
    return;
}

// A visitor can make any parameter an array.
$text = static fn (mixed $value): string => is_string($value) ? trim($value) : '';

$query = [];
foreach (array_map($text, $_GET) as $name => $value) {
    // A page that escaped its ampersands more than once sends `amp;owner`.
    $plainName = (string) preg_replace('/^(amp;)+/', '', strtolower((string) $name));
    $query[$plainName] = $value;
}
$url = $query['url'] ?? '';
$owner = $query['owner'] ?? '';
$message = $query['message'] ?? '';
$expiry = $query['expiry'] ?? '';
if ($expiry === '') {
    $expiry = $query['expirydate'] ?? '';
}
$referer = $text($_SERVER['HTTP_REFERER'] ?? null);

// Across origins a browser sends the bare origin, which would pass for the home page.
$bareOrigin = [];
if ($url === '' && preg_match('~^https?://(?<host>[^/?]+)/?$~i', $referer, $bareOrigin) === 1) {
    $isSameOrigin = match ($text($_SERVER['HTTP_SEC_FETCH_SITE'] ?? null)) {
        'same-origin' => true,
        // Not every request has that header.
        '' => strcasecmp($bareOrigin['host'], $text($_SERVER['HTTP_HOST'] ?? null)) === 0,
        default => false,
    };
    if (!$isSameOrigin) {
        tally_admin('report', ['add url= to the expiry image: the browser named no page, only the origin', $referer]);
        return;
    }
}

$page = $url ?: $referer;
// A path alone is on the host of the page that holds the image.
$isPathAlone = str_starts_with($page, '/') && !str_starts_with($page, '//');
$origin = [];
if ($isPathAlone && preg_match('~^https?://[^/?#]+~i', $referer, $origin) === 1) {
    $page = $origin[0] . $page;
}
tally_expiry_hit($page, $expiry, $owner, $message);
