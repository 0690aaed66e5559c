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

/** @var array<string, mixed> $query */
$query = $_GET;
$query = array_change_key_case($query);
$text = static fn (mixed $value): string => is_string($value) ? trim($value) : '';
// A page that escaped its ampersands twice sends `amp;owner`.
$given = static fn (string $name): string => $text($query[$name] ?? $query["amp;$name"] ?? null);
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
tally_expiry_hit($given('url') ?: $referer, $expiry, $given('owner'), $given('message'));
