/* What Tally's classes share. ext-php-rs can declare neither typed nor readonly properties, and sets them by name. */

#include "php.h"

/* Properties take their places in an object in the order in which they are declared. */
static inline void declare_readonly(zend_class_entry *class, const char *name, uint32_t mask)
{
    zval unset;
    ZVAL_UNDEF(&unset);
    zend_string *interned = zend_string_init_interned(name, strlen(name), 1);
    zend_type type = ZEND_TYPE_INIT_MASK(mask);
    zend_declare_typed_property(class, interned, &unset, ZEND_ACC_PUBLIC | ZEND_ACC_READONLY, NULL, type);
}

/* For properties that have just been given their values, and are still flagged as never set. */
static inline void mark_as_set(zval *properties, int count)
{
    for (int n = 0; n < count; n++) {
        Z_PROP_FLAG_P(&properties[n]) = 0;
    }
}

/* Only for a method of the class. */
static inline zval *properties_of_this(void)
{
    return Z_OBJ(EG(current_execute_data)->This)->properties_table;
}
