/* The properties of Tally\Verdict. */

#include "classes.h"

enum { ALLOWED, LIMIT, REMAINING, RETRY_AFTER, DEGRADED, RESET_AFTER, PROPERTY_COUNT };

/* bindings/limits/verdict.rs has the same struct. */
struct verdict {
    bool allowed;
    zend_long limit;
    zend_long remaining;
    zend_long retry_after;
    bool degraded;
    zend_long reset_after;
};

static zend_class_entry *verdict_class;

void tally_declare_verdict_properties(zend_class_entry *class)
{
    verdict_class = class;
    declare_readonly(class, "allowed", MAY_BE_BOOL);
    declare_readonly(class, "limit", MAY_BE_LONG);
    declare_readonly(class, "remaining", MAY_BE_LONG);
    declare_readonly(class, "retryAfter", MAY_BE_LONG);
    declare_readonly(class, "degraded", MAY_BE_BOOL);
    declare_readonly(class, "resetAfter", MAY_BE_LONG);
}

void tally_new_verdict(zval *result, const struct verdict *verdict)
{
    /* Every property is set here, so there are no defaults to copy first, as object_init_ex() would. */
    ZVAL_OBJ(result, zend_objects_new(verdict_class));
    zval *properties = Z_OBJ_P(result)->properties_table;
    ZVAL_BOOL(&properties[ALLOWED], verdict->allowed);
    ZVAL_LONG(&properties[LIMIT], verdict->limit);
    ZVAL_LONG(&properties[REMAINING], verdict->remaining);
    ZVAL_LONG(&properties[RETRY_AFTER], verdict->retry_after);
    ZVAL_BOOL(&properties[DEGRADED], verdict->degraded);
    ZVAL_LONG(&properties[RESET_AFTER], verdict->reset_after);
    mark_as_set(properties, PROPERTY_COUNT);
}

/* unserialize() can leave a property unset. */
static zend_long number_in(zval *property)
{
    return Z_ISUNDEF_P(property) ? 0 : zval_get_long(property);
}

struct verdict tally_this_verdict(void)
{
    zval *properties = properties_of_this();
    return (struct verdict) {
        .allowed = number_in(&properties[ALLOWED]) != 0,
        .limit = number_in(&properties[LIMIT]),
        .remaining = number_in(&properties[REMAINING]),
        .retry_after = number_in(&properties[RETRY_AFTER]),
        .degraded = number_in(&properties[DEGRADED]) != 0,
        .reset_after = number_in(&properties[RESET_AFTER]),
    };
}
