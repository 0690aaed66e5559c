//! The command that PHP's `mail()` would run.

use super::ini;
use ext_php_rs::types::Zval;

unsafe extern "C" {
    /// Sets `result` to a string, or leaves it alone if there are none.
    safe fn tally_extra_mail_parameters(result: &mut Zval);
}

pub fn command() -> String {
    let mut command = ini::setting("sendmail_path");
    if command.trim().is_empty() {
        return command;
    }
    let mut parameters = Zval::null();
    tally_extra_mail_parameters(&mut parameters);
    if let Some(parameters) = parameters.zend_str() {
        command.push(' ');
        command.push_str(&String::from_utf8_lossy(parameters.as_bytes()));
    }
    command
}
