//! PHP's error log.
//!
//! Without an `error_log`, php-fpm logs through the response, and so to nowhere once that is finished. The other
//! SAPIs hear a line at any time.

use super::ini;
use rustix::fs::{Access, access};
use std::ffi::{CString, c_char};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

unsafe extern "C" {
    fn tally_log(line: *const c_char);
}

static IS_RESPONSE_FINISHED: AtomicBool = AtomicBool::new(false);

pub fn write(message: &str) {
    let line = format!("tally: {}", message.replace(char::is_control, " "));
    let line = CString::new(line).unwrap_or_default();
    // SAFETY: a C string that outlives the call.
    unsafe { tally_log(line.as_ptr()) }
}

pub fn is_heard() -> bool {
    if !IS_RESPONSE_FINISHED.load(Relaxed) {
        return true;
    }
    let error_log = ini::setting("error_log");
    error_log == "syslog" || access(&error_log, Access::WRITE_OK).is_ok()
}

pub fn note_finished_response() {
    IS_RESPONSE_FINISHED.store(true, Relaxed);
}

#[inline]
pub fn end_request() {
    IS_RESPONSE_FINISHED.store(false, Relaxed);
}
