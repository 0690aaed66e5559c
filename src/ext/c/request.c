/* The request's session and response. The session extension is reached by name only, since it may be absent. */

#include "php.h"
#include "SAPI.h"

const char *tally_sapi(void)
{
    return sapi_module.name;
}

/* False on the command line, and while a server runs its preload script. */
bool tally_has_client(void)
{
    return SG(server_context) != NULL;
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

/* NULL if the request has no $_SESSION. */
zval *tally_session(void)
{
    zval *session = zend_hash_str_find_ind(&EG(symbol_table), ZEND_STRL("_SESSION"));
    if (session) {
        ZVAL_DEREF(session);
    }
    return session && Z_TYPE_P(session) == IS_ARRAY ? session : NULL;
}

/* An entry of an array, ready to be changed: a copy that the application holds of the array stays as it is. */
zval *tally_array_enter(zval *array, const char *key, size_t length)
{
    if (!array) {
        return NULL;
    }
    ZVAL_DEREF(array);
    if (Z_TYPE_P(array) != IS_ARRAY) {
        return NULL;
    }
    SEPARATE_ARRAY(array);
    zval *entry = zend_symtable_str_find(Z_ARRVAL_P(array), key, length);
    return entry ? entry : zend_symtable_str_update(Z_ARRVAL_P(array), key, length, &EG(uninitialized_zval));
}

/* Only scalars are overwritten, so no destructor runs. A reference keeps pointing at the new value. */
void tally_assign(zval *entry, zend_long number)
{
    zval *value = entry;
    if (!entry) {
        return;
    }
    ZVAL_DEREF(value);
    if (Z_TYPE_P(value) < IS_ARRAY) {
        ZEND_TRY_ASSIGN_LONG(entry, number);
    }
}
