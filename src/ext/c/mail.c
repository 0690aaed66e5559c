/* What mail() would add to sendmail_path. ext-php-rs has no binding for the escaping, whose type varies. */

#include "php.h"
#include "ext/standard/exec.h"

/* Sets `result` to mail.force_extra_parameters, escaped for the shell as mail() does it. */
void tally_extra_mail_parameters(zval *result)
{
    const char *setting = zend_ini_string(ZEND_STRL("mail.force_extra_parameters"), 0);
    if (!setting || !*setting) {
        return;
    }
    /* Running out of memory must not longjmp over a caller that holds the job lock for delivery. */
    zend_try {
#if PHP_VERSION_ID >= 80400
        zend_string *plain = zend_string_init(setting, strlen(setting), 0);
        zend_string *escaped = php_escape_shell_cmd(plain);
        zend_string_release(plain);
#else
        zend_string *escaped = php_escape_shell_cmd(setting);
#endif
        ZVAL_STR(result, escaped);
    } zend_end_try();
}
