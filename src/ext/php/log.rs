//! PHP's error log.
//!
//! Without an `error_log`, php-fpm logs through the response, so lines are lost once that is finished. The other SAPIs
//! can log at any time.

use super::ini;
use rustix::fs::{Access, access};
use std::ffi::{CString, c_char};

unsafe extern "C" {
    fn tally_log(line: *const c_char);
}

pub fn write(message: &str) {
    let line = format!("tally: {}", message.replace(char::is_control, " "));
    let line = CString::new(line).unwrap_or_default();
    // SAFETY: a C string that outlives the call.
    unsafe { tally_log(line.as_ptr()) }
}

/// Whether lines go to a file or to syslog, and so need no response.
pub fn has_its_own_destination() -> bool {
    let error_log = ini::setting("error_log");
    error_log == "syslog" || access(&error_log, Access::WRITE_OK).is_ok()
}
