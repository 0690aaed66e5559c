/* Reads one of the request's variables. Making all of $_SERVER for that would cost more than the rest of a limit. */

#include "php.h"
#include "SAPI.h"
#include "bytes.h"

/* `start` is NULL if there is no such text. */
static struct bytes text_in(const HashTable *array, const char *name)
{
    zval *value = zend_hash_str_find_deref((HashTable *) array, name, strlen(name));
    if (!value || Z_TYPE_P(value) != IS_STRING) {
        return (struct bytes) {0};
    }
    return (struct bytes) {Z_STRVAL_P(value), Z_STRLEN_P(value)};
}

/* NULL until a script that names it is loaded. */
static zval *server_global(void)
{
    return zend_hash_find_ind(&EG(symbol_table), ZSTR_KNOWN(ZEND_STR_AUTOGLOBAL_SERVER));
}

/* `given` stands in for $_SERVER, unless it is NULL. What the application has changed in $_SERVER counts. */
struct bytes tally_server_variable(const HashTable *given, const char *name)
{
    if (given) {
        return text_in(given, name);
    }
    zval *server = server_global();
    if (!server && sapi_module.getenv) {
        const char *value = sapi_module.getenv(name, strlen(name));
        return (struct bytes) {value, value ? strlen(value) : 0};
    }
    if (!server) {
        zend_is_auto_global(ZSTR_KNOWN(ZEND_STR_AUTOGLOBAL_SERVER));
        server = server_global();
    }
    if (server) {
        ZVAL_DEREF(server);
    }
    return server && Z_TYPE_P(server) == IS_ARRAY ? text_in(Z_ARR_P(server), name) : (struct bytes) {0};
}
