/* Which builds of PHP will do, and calls for which ext-php-rs has no binding. Here the compiler checks their types. */

#include "php.h"

#ifdef ZTS
#error "Tally is not tested with thread-safe PHP; build it for a non-thread-safe one"
#endif
#if PHP_VERSION_ID < 80200
#error "Tally needs PHP 8.2 or later"
#endif

bool tally_register_functions(const zend_function_entry *functions, int type)
{
    return zend_register_functions(NULL, functions, NULL, type) == SUCCESS;
}

void tally_unregister_settings(int module)
{
    zend_unregister_ini_entries(module);
}

/* Straight to the log: a warning would run the application's error handler. */
void tally_log(const char *line)
{
    php_log_err(line);
}
