/* The request's session and response. The session extension is reached by name only, since it may be absent. */

#include "php.h"
#include "SAPI.h"

const char *tally_sapi(void)
{
    return sapi_module.name;
}

/* Calls a function without arguments, and returns false if there is none. A fatal error in it stops here. */
bool tally_call(const char *name, zval *result)
{
    zend_function *function = zend_hash_str_find_ptr(CG(function_table), name, strlen(name));
    if (!function) {
        return false;
    }
    zend_try {
        zend_call_known_function(function, NULL, NULL, result, 0, NULL, NULL);
    } zend_end_try();
    return true;
}

static zval *session_array(void)
{
    zval *session = zend_hash_str_find_ind(&EG(symbol_table), ZEND_STRL("_SESSION"));
    if (session) {
        ZVAL_DEREF(session);
    }
    return session && Z_TYPE_P(session) == IS_ARRAY ? session : NULL;
}

const zval *tally_session_get(const char *key, size_t length)
{
    zval *session = session_array();
    zval *value = session ? zend_symtable_str_find(Z_ARRVAL_P(session), key, length) : NULL;
    if (value) {
        ZVAL_DEREF(value);
    }
    return value;
}

/* Only scalars are ever overwritten, so no destructor runs. A reference keeps pointing at the new value. */
void tally_session_set(const char *key, size_t length, zend_long number)
{
    zval *session = session_array(), fresh;
    if (!session) {
        return;
    }
    SEPARATE_ARRAY(session);
    zval *value = zend_symtable_str_find(Z_ARRVAL_P(session), key, length);
    if (value) {
        ZEND_TRY_ASSIGN_LONG(value, number);
    } else {
        ZVAL_LONG(&fresh, number);
        zend_symtable_str_update(Z_ARRVAL_P(session), key, length, &fresh);
    }
}
