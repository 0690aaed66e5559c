//! What `script` and `server` both need to drain a site's store as PHP ends.

use super::php::{hooks, ini, log, sendmail};
use crate::operate::drain::{Job, Surroundings};
use crate::settings::Settings;
use crate::sys::termination;
use std::sync::{Mutex, MutexGuard, PoisonError};

pub fn job(settings: &Settings) -> Job {
    let surroundings = Surroundings {
        error_log: ini::setting("error_log"),
        sendmail: sendmail::command(),
    };
    Job::new(settings, surroundings)
}

pub fn before_a_signal_kills(last_job: fn(), until_killed: fn()) {
    match termination::prepare(last_job, until_killed) {
        Ok(()) => hooks::catch_signals(termination::on_signal),
        Err(cause) => log::write(&format!(
            "a signal will end this process without a flush: cannot start a thread: {cause}"
        )),
    }
}

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
