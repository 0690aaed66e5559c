/* The properties of Tally\Limit, which are the arguments of its constructor. */

#include "classes.h"

enum { NAME, LIMIT, PERIOD, BAN, SHADOW, CLUSTER, PROPERTY_COUNT };
/* One more than a limit may have, so that too many can be detected. */
enum { BAN_PLACES = 17 };

/* bindings/limits/named.rs has the same struct. */
struct limit {
    const char *name;
    size_t name_length;
    zend_long limit;
    zend_long period;
    bool is_shadow;
    bool has_cluster;
    bool cluster;
    size_t ban_count;
    zend_long bans[BAN_PLACES];
};

void tally_declare_limit_properties(zend_class_entry *class)
{
    declare_readonly(class, "name", MAY_BE_STRING);
    declare_readonly(class, "limit", MAY_BE_LONG);
    declare_readonly(class, "period", MAY_BE_LONG);
    declare_readonly(class, "ban", MAY_BE_ARRAY);
    declare_readonly(class, "shadow", MAY_BE_BOOL);
    declare_readonly(class, "cluster", MAY_BE_BOOL | MAY_BE_NULL);
}

/* Sets the properties to the call's arguments, which have their types already. False if they were set before. */
bool tally_construct_limit(void)
{
    zend_execute_data *call = EG(current_execute_data);
    zval *properties = properties_of_this();
    for (int n = 0; n < PROPERTY_COUNT; n++) {
        if (!Z_ISUNDEF(properties[n])) {
            return false;
        }
    }
    ZVAL_EMPTY_ARRAY(&properties[BAN]);
    ZVAL_FALSE(&properties[SHADOW]);
    ZVAL_NULL(&properties[CLUSTER]);
    for (uint32_t n = 0; n < ZEND_CALL_NUM_ARGS(call) && n < PROPERTY_COUNT; n++) {
        ZVAL_COPY(&properties[n], ZEND_CALL_ARG(call, n + 1));
    }
    mark_as_set(properties, PROPERTY_COUNT);
    return true;
}

/* What is unset or no integer, as unserialize() can leave it, reads as a value that no limit may have. */
static zend_long integer_in(zval *value)
{
    ZVAL_DEREF(value);
    return Z_TYPE_P(value) == IS_LONG ? Z_LVAL_P(value) : -1;
}

/* Fills `limit` from `$this`. The elements of `bans` from `ban_count` on are left unset. */
void tally_this_limit(struct limit *limit)
{
    zval *properties = properties_of_this();
    bool has_name = Z_TYPE(properties[NAME]) == IS_STRING;
    limit->name = has_name ? Z_STRVAL(properties[NAME]) : "";
    limit->name_length = has_name ? Z_STRLEN(properties[NAME]) : 0;
    limit->limit = integer_in(&properties[LIMIT]);
    limit->period = integer_in(&properties[PERIOD]);
    limit->is_shadow = Z_TYPE(properties[SHADOW]) == IS_TRUE;
    limit->cluster = Z_TYPE(properties[CLUSTER]) == IS_TRUE;
    limit->has_cluster = limit->cluster || Z_TYPE(properties[CLUSTER]) == IS_FALSE;
    limit->ban_count = 0;
    if (Z_TYPE(properties[BAN]) != IS_ARRAY) {
        return;
    }
    zend_string *key;
    zval *ban;
    ZEND_HASH_FOREACH_STR_KEY_VAL(Z_ARR(properties[BAN]), key, ban) {
        if (limit->ban_count == BAN_PLACES) {
            break;
        }
        limit->bans[limit->ban_count++] = key ? -1 : integer_in(ban);
    } ZEND_HASH_FOREACH_END();
}
