/* Arrays for the reads that have to be as quick as APCu's. ext-php-rs would make several calls for each element. */

#include "php.h"
#include "bytes.h"

/* Fills `texts` with the array's values, if all are strings. It has room for as many as the array has. */
bool tally_texts_of(const HashTable *array, struct bytes *texts)
{
    zval *value;
    ZEND_HASH_FOREACH_VAL((HashTable *) array, value) {
        ZVAL_DEREF(value);
        if (Z_TYPE_P(value) != IS_STRING) {
            return false;
        }
        *texts++ = (struct bytes) {Z_STRVAL_P(value), Z_STRLEN_P(value)};
    } ZEND_HASH_FOREACH_END();
    return true;
}

/* Sets `result` to an array with the keys of `like`, and with one of `numbers` under each. */
void tally_numbers_like(zval *result, const HashTable *like, const zend_long *numbers)
{
    /* A copy has its keys hashed and in place already. */
    ZVAL_ARR(result, zend_array_dup((HashTable *) like));
    zval *value;
    ZEND_HASH_FOREACH_VAL(Z_ARR_P(result), value) {
        /* `like` holds it too, so this frees nothing and runs no destructor. */
        Z_TRY_DELREF_P(value);
        ZVAL_LONG(value, *numbers++);
    } ZEND_HASH_FOREACH_END();
}

/* Adds `[$text_name => $text, $number_name => $number]` to a list. */
void tally_add_pair(zval *list, struct bytes text_name, struct bytes text, struct bytes number_name, zend_long number)
{
    zval pair;
    array_init_size(&pair, 2);
    add_assoc_stringl_ex(&pair, text_name.start, text_name.length, text.start, text.length);
    add_assoc_long_ex(&pair, number_name.start, number_name.length, number);
    add_next_index_zval(list, &pair);
}

void tally_new_list(zval *result, uint32_t length)
{
    array_init_size(result, length);
}
