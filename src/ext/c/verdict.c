/* The properties of Tally\Verdict. ext-php-rs can declare neither typed nor readonly ones, and sets them by name. */

#include "php.h"

/* Their places in an object, which follow from the order in which they are declared. */
enum { ALLOWED, LIMIT, REMAINING, RETRY_AFTER, DEGRADED, PROPERTY_COUNT };

static zend_class_entry *verdict_class;

static void declare_readonly(const char *name, uint32_t mask)
{
    zval unset;
    ZVAL_UNDEF(&unset);
    zend_string *interned = zend_string_init_interned(name, strlen(name), 1);
    zend_type type = ZEND_TYPE_INIT_MASK(mask);
    zend_declare_typed_property(verdict_class, interned, &unset, ZEND_ACC_PUBLIC | ZEND_ACC_READONLY, NULL, type);
}

void tally_declare_verdict_properties(zend_class_entry *class)
{
    verdict_class = class;
    declare_readonly("allowed", MAY_BE_BOOL);
    declare_readonly("limit", MAY_BE_LONG);
    declare_readonly("remaining", MAY_BE_LONG);
    declare_readonly("retryAfter", MAY_BE_LONG);
    declare_readonly("degraded", MAY_BE_BOOL);
}

void tally_new_verdict(
    zval *result, bool allowed, zend_long limit, zend_long remaining, zend_long retry_after, bool degraded)
{
    object_init_ex(result, verdict_class);
    zval *properties = Z_OBJ_P(result)->properties_table;
    ZVAL_BOOL(&properties[ALLOWED], allowed);
    ZVAL_LONG(&properties[LIMIT], limit);
    ZVAL_LONG(&properties[REMAINING], remaining);
    ZVAL_LONG(&properties[RETRY_AFTER], retry_after);
    ZVAL_BOOL(&properties[DEGRADED], degraded);
    /* Each is still flagged as never set. */
    for (int n = 0; n < PROPERTY_COUNT; n++) {
        Z_PROP_FLAG_P(&properties[n]) = 0;
    }
}

/* bindings/limits.rs has the same struct. */
struct figures {
    bool allowed;
    zend_long limit;
    zend_long remaining;
    zend_long retry_after;
};

/* unserialize() can leave a property unset. */
static zend_long number_in(zval *property)
{
    return Z_ISUNDEF_P(property) ? 0 : zval_get_long(property);
}

struct figures tally_this_verdict(void)
{
    zval *properties = Z_OBJ(EG(current_execute_data)->This)->properties_table;
    return (struct figures) {
        .allowed = number_in(&properties[ALLOWED]) != 0,
        .limit = number_in(&properties[LIMIT]),
        .remaining = number_in(&properties[REMAINING]),
        .retry_after = number_in(&properties[RETRY_AFTER]),
    };
}
