//! Without an `error_log`, php-fpm logs through the response, and so to nowhere once that is finished.

use super::{glue, state};
use rustix::fs::{Access, access};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

static IS_FINISHED: AtomicBool = AtomicBool::new(false);

/// The last moment at which a line is heard. An application may call Tally only after it.
pub extern "C" fn finishing() {
    let _ = state::unless_it_panics(|| {
        state::log_unheard_lines();
        Ok(())
    });
    IS_FINISHED.store(true, Relaxed);
}

#[inline]
pub fn end_request() {
    IS_FINISHED.store(false, Relaxed);
}

pub fn is_log_heard() -> bool {
    if !IS_FINISHED.load(Relaxed) {
        return true;
    }
    let error_log = glue::setting("error_log");
    error_log == "syslog" || access(&error_log, Access::WRITE_OK).is_ok()
}
