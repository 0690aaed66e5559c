/* Changes $_SESSION as a script would. ext-php-rs has no assignment that respects the type of a
 * reference. No symbol of the session extension is used, since Tally must load without it. */

#include "php.h"

/* NULL if the request has no $_SESSION. */
zval *tally_session(void)
{
    zval *session = zend_hash_str_find_ind(&EG(symbol_table), ZEND_STRL("_SESSION"));
    if (session) {
        ZVAL_DEREF(session);
    }
    return session && Z_TYPE_P(session) == IS_ARRAY ? session : NULL;
}

/* An element of an array, ready to be changed: a copy that the application holds of the array stays as it is. */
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
    zval *element = zend_symtable_str_find(Z_ARRVAL_P(array), key, length);
    if (element) {
        return element;
    }
    return zend_symtable_str_update(Z_ARRVAL_P(array), key, length, &EG(uninitialized_zval));
}

/* Only scalars are overwritten, so no destructor runs. A reference keeps pointing at the new value. */
void tally_assign(zval *element, zend_long number)
{
    if (!element) {
        return;
    }
    zval *value = element;
    ZVAL_DEREF(value);
    if (Z_TYPE_P(value) < IS_ARRAY) {
        ZEND_TRY_ASSIGN_LONG(element, number);
    }
}
