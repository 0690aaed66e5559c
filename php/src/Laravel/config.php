<?php

/**
 * Tally's settings for Laravel. All others are in php.ini.
 */

declare(strict_types=1);

return [
    // Who counts for the `throttle` middleware and the RateLimiter facade.
    //   true      Tally, unless Laravel's cache may be shared more widely than Tally's limits are
    //   'always'  Tally. This is for an application that runs on one host, with a cache such as Redis
    //   false     Laravel
    'throttle' => true,

    // The dashboard's path, or null for none. It admits those whom the gate `viewTally` does.
    'dashboard' => 'tally',
    'middleware' => ['web'],
];
