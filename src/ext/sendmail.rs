//! The command that PHP's `mail()` would run.

use super::glue;
use std::ffi::{CStr, c_char};

#[allow(improper_ctypes)] // The C code only hands the string back.
unsafe extern "C" {
    safe fn tally_extra_mail_parameters(
        take: extern "C" fn(&mut String, *const c_char),
        into: &mut String,
    );
}

pub fn command() -> String {
    let mut command = glue::setting("sendmail_path");
    if !command.trim().is_empty() {
        tally_extra_mail_parameters(append, &mut command);
    }
    command
}

extern "C" fn append(command: &mut String, parameters: *const c_char) {
    // SAFETY: the caller passes a C string that outlives this call.
    let parameters = unsafe { CStr::from_ptr(parameters) };
    command.push(' ');
    command.push_str(&parameters.to_string_lossy());
}
