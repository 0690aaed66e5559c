/* Supplies the class Server to an application that has none. ext-php-rs cannot hook the autoloader. */

#include "php.h"

static zend_class_entry *server_class;
static zend_class_entry *(*earlier_autoload)(zend_string *name, zend_string *lower_name);

/*
 * Whether the class is wanted for `Server::isNotBusy()`. Any other look-up, such as class_exists(), wants the
 * application's.
 */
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

/* The application's loaders are asked first. No alias is registered, so the name stays free for it. */
static zend_class_entry *autoload(zend_string *name, zend_string *lower_name)
{
    zend_class_entry *found = earlier_autoload ? earlier_autoload(name, lower_name) : NULL;
    if (found || EG(exception)) {
        return found;
    }
    if (zend_string_equals_literal(lower_name, "server") && is_calling_is_not_busy()) {
        return server_class;
    }
    return NULL;
}

void tally_install_autoloader(zend_class_entry *server)
{
    server_class = server;
    earlier_autoload = zend_autoload;
    zend_autoload = autoload;
}

void tally_remove_autoloader(void)
{
    if (zend_autoload == autoload) {
        zend_autoload = earlier_autoload;
    }
}
