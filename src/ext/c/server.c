/* Reads the request's variables. Making all of $_SERVER for that would cost more than the rest of a limit. */

#include "php.h"
#include "SAPI.h"
#include "bytes.h"

/* `start` is NULL if there is no such text. PHP has no look-up that takes a C string with its hash. */
struct bytes tally_text_in(const HashTable *array, const char *name, size_t length, zend_ulong hash)
{
    uint32_t index = HT_HASH(array, (uint32_t) hash | array->nTableMask);
    while (index != HT_INVALID_IDX) {
        Bucket *entry = HT_HASH_TO_BUCKET(array, index);
        if (entry->h == hash && entry->key && zend_string_equals_cstr(entry->key, name, length)) {
            zval *value = &entry->val;
            ZVAL_DEREF(value);
            bool is_text = Z_TYPE_P(value) == IS_STRING;
            return is_text ? (struct bytes) {Z_STRVAL_P(value), Z_STRLEN_P(value)} : (struct bytes) {0};
        }
        index = Z_NEXT(entry->val);
    }
    return (struct bytes) {0};
}

bool tally_has_lower_case_key(HashTable *array)
{
    zend_string *key;
    ZEND_HASH_FOREACH_STR_KEY(array, key) {
        if (key && ZSTR_VAL(key)[0] >= 'a') {
            return true;
        }
    } ZEND_HASH_FOREACH_END();
    return false;
}

/* Other SAPIs have no getenv or, as FrankenPHP, one that reads only the environment of the process. */
static bool has_getenv_for_the_request(void)
{
    static _Atomic enum { UNKNOWN, YES, NO } answer;
    if (answer == UNKNOWN) {
        const char *name = sapi_module.name;
        bool is_known = !strcmp(name, "fpm-fcgi") || !strcmp(name, "cgi-fcgi") || !strcmp(name, "apache2handler")
            || !strcmp(name, "litespeed");
        answer = is_known && sapi_module.getenv ? YES : NO;
    }
    return answer == YES;
}

/* $_SERVER, or NULL until a script that names it is loaded. */
static zval *server_global(void)
{
    return zend_hash_find_ind(&EG(symbol_table), ZSTR_KNOWN(ZEND_STR_AUTOGLOBAL_SERVER));
}

/* $_SERVER, with what the application has changed in it. NULL if it is not made yet, and tally_getenv() will do. */
const HashTable *tally_server_array(void)
{
    zval *server = server_global();
    if (!server && has_getenv_for_the_request()) {
        return NULL;
    }
    if (!server) {
        zend_is_auto_global(ZSTR_KNOWN(ZEND_STR_AUTOGLOBAL_SERVER));
        server = server_global();
    }
    if (server) {
        ZVAL_DEREF(server);
    }
    return server && Z_TYPE_P(server) == IS_ARRAY ? Z_ARR_P(server) : &zend_empty_array;
}

struct bytes tally_getenv(const char *name, size_t length)
{
    const char *value = sapi_module.getenv(name, length);
    return (struct bytes) {value, value ? strlen(value) : 0};
}
