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

$text = static fn (mixed $value): string => is_string($value) ? trim($value) : '';
$query = [];
foreach (array_map($text, $_GET) as $name => $value) {
    // A page that escaped its ampersands more than once sends `amp;owner`.
    $query[(string) preg_replace('/^(amp;)+/', '', strtolower((string) $name))] = $value;
}
$given = static fn (string $name): string => $query[$name] ?? '';
$referer = $text($_SERVER['HTTP_REFERER'] ?? null);

// Across origins a browser sends the bare origin, which would pass for the home page.
$origin = [];
$isBare = preg_match('~^https?://([^/?]+)/?$~i', $referer, $origin) === 1;
$isSameOrigin = match ($text($_SERVER['HTTP_SEC_FETCH_SITE'] ?? null)) {
    'same-origin' => true,
    '' => strcasecmp($origin[1] ?? '', $text($_SERVER['HTTP_HOST'] ?? null)) === 0,
    default => false,
};
if ($given('url') === '' && $isBare && !$isSameOrigin) {
    tally_admin('report', ['add url= to the expiry image: the browser named no page, only the origin', $referer]);
    return;
}

$expiry = $given('expiry') === '' ? $given('expirydate') : $given('expiry');
$page = $given('url') ?: $referer;
// A path alone is on the host of the page that holds the image.
if (preg_match('~^/(?!/)~', $page) === 1 && preg_match('~^https?://[^/?#]+~i', $referer, $origin) === 1) {
    $page = ($origin[0] ?? '') . $page;
}
tally_expiry_hit($page, $expiry, $given('owner'), $given('message'));
