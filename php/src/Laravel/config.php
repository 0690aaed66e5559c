<?php

/**
 * Tally's settings for Laravel.
 */

declare(strict_types=1);

return [
    // Tally uses the application's database, limiter's Redis, mail server, zone, proxies and key. These win over them,
    // and may be any other of its settings too, as in 'alert_email' => env('ALERT_EMAIL').
    'settings' => [],

    // The column that the middleware `tally.seen` writes, such as 'users.last_seen_at'.
    'last_seen' => null,

    // Who counts for the `throttle` middleware and the RateLimiter facade.
    //   true      Tally, wherever its limits can be shared as widely as Laravel's cache is
    //   'always'  Tally, without asking the cache's server. This is for an application that runs on one host
    //   false     Laravel
    'throttle' => true,

    // The dashboard's path, or null for none. It admits those whom the gate `viewTally` does.
    'dashboard' => 'tally',
    'middleware' => ['web'],
];
