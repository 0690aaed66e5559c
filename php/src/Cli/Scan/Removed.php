<?php

declare(strict_types=1);

namespace Tally\Cli\Scan;

/**
 * The functions and variables that old sites use and PHP 8 no longer has, with what to use in their place.
 */
final class Removed
{
    /** By a pattern for the name in lower case. */
    private const FUNCTIONS = [
        'mysql_(p?connect|close|(db_|unbuffered_)?query|(select|create|drop)_db|fetch_\w+|num_(rows|fields)|result'
            . '|free_result|affected_rows|insert_id|err(or|no)|(real_)?escape_string|data_seek|field_\w+|list_\w+'
            . '|set_charset|client_encoding|get_\w+_info|ping|info|stat|thread_id|tablename|db_name'
            . '|numrows|numfields|selectdb|freeresult)' => 'use mysqli or PDO',
        '(mssql|sybase)_(p?connect|query|select_db)|sqlite_(p?open|(array_|single_)?query|exec)' => 'use PDO',
        'eregi?' => 'use preg_match()',
        'eregi?_replace' => 'use preg_replace()',
        'spliti?' => 'use explode() or preg_split()',
        'sql_regcase' => "use a pattern with preg's i flag",
        'each' => 'use foreach',
        'create_function' => 'use a closure',
        'call_user_method(_array)?' => 'use call_user_func()',
        'session_(register|unregister|is_registered)' => 'use $_SESSION',
        'import_request_variables' => 'use $_GET and $_POST',
        'get_magic_quotes_(gpc|runtime)|(set_)?magic_quotes_runtime' => 'drop it, since nothing is quoted any more',
        'define_syslog_variables' => 'use the LOG_ constants',
        'set_socket_blocking' => 'use stream_set_blocking()',
        'fgetss|gzgetss' => 'use strip_tags() on each line',
        'money_format' => 'use NumberFormatter',
        'convert_cyr_string' => 'use iconv()',
        'hebrevc' => 'use nl2br() and hebrev()',
        'restore_include_path' => 'use ini_restore()',
        'read_exif_data' => 'use exif_read_data()',
        'mcrypt_\w+|mdecrypt_generic' => 'use OpenSSL or Sodium',
        'apc_(add|store|fetch|inc|dec|cas|delete|exists|clear_cache|cache_info)'
            . '|xcache_(get|set|inc|dec|isset|unset)'
            . '|eaccelerator_(get|put|rm|lock|unlock)' => 'use tally_hit() for a counter, and APCu for a cache',
    ];

    private const VARIABLES = [
        '$HTTP_GET_VARS' => 'use $_GET',
        '$HTTP_POST_VARS' => 'use $_POST',
        '$HTTP_POST_FILES' => 'use $_FILES',
        '$HTTP_COOKIE_VARS' => 'use $_COOKIE',
        '$HTTP_SESSION_VARS' => 'use $_SESSION',
        '$HTTP_SERVER_VARS' => 'use $_SERVER',
        '$HTTP_ENV_VARS' => 'use $_ENV',
        '$HTTP_RAW_POST_DATA' => 'read php://input',
        '$HTTP_REFERER' => 'use $_SERVER[\'HTTP_REFERER\']',
        '$HTTP_USER_AGENT' => 'use $_SERVER[\'HTTP_USER_AGENT\']',
        '$REMOTE_ADDR' => 'use $_SERVER[\'REMOTE_ADDR\']',
        '$PHP_SELF' => 'use $_SERVER[\'PHP_SELF\']',
    ];

    /** Null if PHP has not removed a function of this name. */
    public static function remedyForFunction(string $name): ?string
    {
        // An extension that is loaded here may have brought it back.
        if (function_exists($name)) {
            return null;
        }
        foreach (self::FUNCTIONS as $pattern => $remedy) {
            if (preg_match("/^($pattern)$/", $name) === 1) {
                return $remedy;
            }
        }
        return null;
    }

    /** Null if PHP never set a variable of this name. */
    public static function remedyForVariable(string $name): ?string
    {
        return self::VARIABLES[$name] ?? null;
    }
}
