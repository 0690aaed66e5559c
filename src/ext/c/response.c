/* Notices when the response is finished early, whether by Tally or by the application.
 * ext-php-rs could watch a function only through the observer API, which slows every call in the process. */

#include "php.h"

static zif_handler earlier_handler;
static void (*on_finish)(void);

static ZEND_NAMED_FUNCTION(watched_finish)
{
    on_finish();
    earlier_handler(INTERNAL_FUNCTION_PARAM_PASSTHRU);
}

/* Does nothing outside php-fpm. */
void tally_watch_response(void (*callback)(void))
{
    zend_function *finish = zend_hash_str_find_ptr(CG(function_table), ZEND_STRL("fastcgi_finish_request"));
    if (finish) {
        on_finish = callback;
        earlier_handler = finish->internal_function.handler;
        finish->internal_function.handler = watched_finish;
    }
}
