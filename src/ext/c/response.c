/* Notices when the response is finished early, whether by Tally or by the application. */

#include "php.h"

static zend_function *finish;
static zif_handler own_handler;
static void (*on_finish)(void);

static ZEND_NAMED_FUNCTION(watched_finish)
{
    on_finish();
    own_handler(INTERNAL_FUNCTION_PARAM_PASSTHRU);
}

/* Does nothing outside php-fpm. */
void tally_watch_response(void (*callback)(void))
{
    finish = zend_hash_str_find_ptr(CG(function_table), ZEND_STRL("fastcgi_finish_request"));
    if (finish) {
        on_finish = callback;
        own_handler = finish->internal_function.handler;
        finish->internal_function.handler = watched_finish;
    }
}
