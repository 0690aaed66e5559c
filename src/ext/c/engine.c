/* Arguments and settings: what PHP offers only as macros, or in structs whose layout varies. */

#include "php.h"

#ifdef ZTS
#error "Tally is not tested with thread-safe PHP; build it for a non-thread-safe one"
#endif
#if PHP_VERSION_ID < 80200
#error "Tally needs PHP 8.2 or later"
#endif

/* Converts an argument in place, as PHP's own functions do. False if that has thrown. */
bool tally_coerce(zval *arg, uint32_t number, uint32_t mask)
{
    bool nullable = mask & MAY_BE_NULL, is_null = false, flag;
    zend_string *text = NULL;
    zend_long integer;
    double real;
    zend_expected_type expected;

    switch (mask & ~MAY_BE_NULL) {
    case MAY_BE_LONG:
        if (zend_parse_arg_long(arg, &integer, &is_null, nullable, number)) {
            zval_ptr_dtor(arg);
            ZVAL_LONG(arg, integer);
            return true;
        }
        expected = nullable ? Z_EXPECTED_LONG_OR_NULL : Z_EXPECTED_LONG;
        break;
    case MAY_BE_DOUBLE:
        if (zend_parse_arg_double(arg, &real, &is_null, nullable, number)) {
            zval_ptr_dtor(arg);
            ZVAL_DOUBLE(arg, real);
            return true;
        }
        expected = Z_EXPECTED_DOUBLE;
        break;
    case MAY_BE_BOOL:
        if (zend_parse_arg_bool(arg, &flag, &is_null, nullable, number)) {
            zval_ptr_dtor(arg);
            ZVAL_BOOL(arg, flag);
            return true;
        }
        expected = nullable ? Z_EXPECTED_BOOL_OR_NULL : Z_EXPECTED_BOOL;
        break;
    case MAY_BE_STRING:
        if (zend_parse_arg_str(arg, &text, nullable, number)) {
            return true;
        }
        expected = nullable ? Z_EXPECTED_STRING_OR_NULL : Z_EXPECTED_STRING;
        break;
    case MAY_BE_STRING | MAY_BE_LONG:
        if (zend_parse_arg_str_or_long(arg, &text, &integer, &is_null, nullable, number)) {
            if (!text) {
                zval_ptr_dtor(arg);
                ZVAL_LONG(arg, integer);
            }
            return true;
        }
        expected = Z_EXPECTED_STRING_OR_LONG;
        break;
    default:
        expected = Z_EXPECTED_ARRAY;
    }
    zend_wrong_parameter_type_error(number, expected, arg);
    return false;
}

/* Converts an argument as the originals did by putting it into a string. False for what has no text. */
bool tally_stringify(zval *arg)
{
    if (Z_TYPE_P(arg) == IS_ARRAY || (Z_TYPE_P(arg) == IS_OBJECT && !Z_OBJCE_P(arg)->__tostring)) {
        return false;
    }
    return try_convert_to_string(arg);
}

void tally_wrong_count(uint32_t least, uint32_t most)
{
    zend_wrong_parameters_count_error(least, most);
}

void tally_value_error(const char *message)
{
    zend_value_error("%s(): %s", get_active_function_name(), message);
}

bool tally_register_functions(const zend_function_entry *functions, int type)
{
    return zend_register_functions(NULL, functions, NULL, type) == SUCCESS;
}

bool tally_settings_changed = true;

static ZEND_INI_MH(on_change)
{
    tally_settings_changed = true;
    return SUCCESS;
}

void tally_register_setting(int module, const char *name, const char *value)
{
    const zend_ini_entry_def entries[2] = {{
        .name = name,
        .name_length = strlen(name),
        .value = value,
        .value_length = strlen(value),
        .on_modify = on_change,
        .modifiable = PHP_INI_SYSTEM,
    }};
    zend_register_ini_entries(entries, module);
}

void tally_unregister_settings(int module)
{
    zend_unregister_ini_entries(module);
}

/* NULL if there is no such setting. */
const char *tally_setting(const char *name)
{
    return zend_ini_string((char *) name, strlen(name), 0);
}

/* Straight to the log: a warning would run the application's error handler. */
void tally_log(const char *line)
{
    php_log_err(line);
}
