/* Tally's classes, and the autoloader that supplies Server when the application has none. */

#include "php.h"
#include "Zend/zend_exceptions.h"
#include "ext/spl/spl_exceptions.h"

static zend_class_entry *exception_class, *verdict_class, *server_class;
static zend_class_entry *(*earlier_autoload)(zend_string *name, zend_string *lower_name);

static zend_class_entry *declare(const char *name, const zend_function_entry *methods, zend_class_entry *parent)
{
    zend_class_entry entry;
    INIT_CLASS_ENTRY_EX(entry, name, strlen(name), methods);
    return zend_register_internal_class_ex(&entry, parent);
}

static void declare_readonly(const char *name, uint32_t mask)
{
    zval unset;
    ZVAL_UNDEF(&unset);
    zend_string *interned = zend_string_init_interned(name, strlen(name), 1);
    zend_type type = ZEND_TYPE_INIT_MASK(mask);
    zend_declare_typed_property(verdict_class, interned, &unset, ZEND_ACC_PUBLIC | ZEND_ACC_READONLY, NULL, type);
}

void tally_register_classes(const zend_function_entry *verdict_methods)
{
    exception_class = declare("Tally\\Exception", NULL, spl_ce_RuntimeException);
    verdict_class = declare("Tally\\Verdict", verdict_methods, NULL);
    verdict_class->ce_flags |= ZEND_ACC_FINAL | ZEND_ACC_NO_DYNAMIC_PROPERTIES;
    declare_readonly("allowed", MAY_BE_BOOL);
    declare_readonly("limit", MAY_BE_LONG);
    declare_readonly("remaining", MAY_BE_LONG);
    declare_readonly("retryAfter", MAY_BE_LONG);
    declare_readonly("degraded", MAY_BE_BOOL);
}

void tally_throw(const char *message)
{
    zend_throw_exception(exception_class, message, 0);
}

void tally_new_verdict(zval *result, bool allowed, zend_long limit, zend_long remaining, zend_long retry_after, bool degraded)
{
    object_init_ex(result, verdict_class);
    zval *properties = Z_OBJ_P(result)->properties_table;
    ZVAL_BOOL(&properties[0], allowed);
    ZVAL_LONG(&properties[1], limit);
    ZVAL_LONG(&properties[2], remaining);
    ZVAL_LONG(&properties[3], retry_after);
    ZVAL_BOOL(&properties[4], degraded);
    for (int n = 0; n < 5; n++) {
        Z_PROP_FLAG_P(&properties[n]) = 0;
    }
}

zend_long tally_verdict_property(zend_execute_data *execute_data, uint32_t position)
{
    zval *property = &Z_OBJ_P(ZEND_THIS)->properties_table[position];
    return Z_ISUNDEF_P(property) ? 0 : zval_get_long(property);
}

/* Any other look-up, such as class_exists() or unserialize(), is after the application's own class. */
static bool is_calling_is_not_busy(void)
{
    const zend_execute_data *call = EG(current_execute_data);
    if (!call || !call->func || !ZEND_USER_CODE(call->func->type)) {
        return false;
    }
    const zend_op *op = call->opline;
    return op->opcode == ZEND_INIT_STATIC_METHOD_CALL && op->op2_type == IS_CONST
        && zend_string_equals_literal_ci(Z_STR_P(RT_CONSTANT(op, op->op2)), "isNotBusy");
}

/* No alias is registered, so the name stays free for the application. */
static zend_class_entry *autoload(zend_string *name, zend_string *lower_name)
{
    zend_class_entry *found = earlier_autoload ? earlier_autoload(name, lower_name) : NULL;
    if (found || EG(exception) || !zend_string_equals_literal(lower_name, "server") || !is_calling_is_not_busy()) {
        return found;
    }
    return server_class;
}

void tally_register_legacy_classes(const zend_function_entry *counter_methods, const zend_function_entry *server_methods)
{
    declare("SiteStatCounter", counter_methods, NULL);
    server_class = declare("Tally\\Server", server_methods, NULL);
    earlier_autoload = zend_autoload;
    zend_autoload = autoload;
}

void tally_remove_autoloader(void)
{
    if (zend_autoload == autoload) {
        zend_autoload = earlier_autoload;
    }
}
