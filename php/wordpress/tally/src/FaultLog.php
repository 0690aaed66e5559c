<?php

declare(strict_types=1);

namespace Tally\WordPress;

use Tally\Fallback\Notice;
use Tally\Fallback\Reach;

/**
 * Says in WordPress's log, once a day, that the extension is missing or its store is unusable.
 */
final class FaultLog
{
    public static function write(): void
    {
        // WP-CLI has another php.ini, user and log than the site.
        $fault = PHP_SAPI === 'cli' ? null : Reach::now()->fault;
        if ($fault !== null && Notice::isDue(self::writableFolder())) {
            error_log("Tally's WordPress plugin may not count views or limit logins: $fault");
        }
    }

    /** Other sites share the temporary folder, so it comes second. */
    private static function writableFolder(): string
    {
        $own = (string) constant('WP_CONTENT_DIR');
        return wp_is_writable($own) ? $own : get_temp_dir();
    }
}
