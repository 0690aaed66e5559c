/* Converts arguments as PHP's own functions do. That code is inline in PHP's headers, and ext-php-rs lacks it. */

#include "php.h"

/* Converts an argument in place to one of the types in `mask`, which it is not yet. False if that has thrown. */
bool tally_coerce(zval *arg, uint32_t number, uint32_t mask)
{
    bool nullable = mask & MAY_BE_NULL;
    bool is_null = false;
    bool flag;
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
    default: /* Nothing converts to an array. */
        expected = Z_EXPECTED_ARRAY;
    }
    zend_wrong_parameter_type_error(number, expected, arg);
    return false;
}

/* Converts an argument of a drop-in function as string interpolation would. False if it has no string form. */
bool tally_stringify(zval *arg)
{
    if (Z_TYPE_P(arg) == IS_ARRAY || (Z_TYPE_P(arg) == IS_OBJECT && !Z_OBJCE_P(arg)->__tostring)) {
        return false;
    }
    return try_convert_to_string(arg);
}
