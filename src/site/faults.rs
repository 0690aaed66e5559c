//! What goes wrong in a call that must not fail for it: it is counted, logged, and left for `tally check` to find.

use super::slot;
use super::{Note, Site};
use crate::error::{Error, Failure};
use crate::sys::clock::Clock;
use crate::time::Seconds;

/// The message of the last `Error::Loss`, or of a panic.
pub const LAST_LOSS: Note = Note {
    name: b"\0last loss",
    lasts: Seconds::HOUR,
};
pub const LAST_SLOW_READ: Note = Note {
    name: b"\0last slow read",
    lasts: Seconds::minutes(5),
};
pub(super) const UNHEARD_LINES: Note = Note {
    name: b"\0unheard lines",
    lasts: Seconds::days(30),
};
const MAX_UNHEARD_LINES: usize = 16;

impl Site {
    /// Logs a message, unless one that begins alike was logged in the last minute by any process. True if it was new.
    pub fn log(&self, message: &str) -> bool {
        if !self.store.claim_log(topic(message), Clock::REAL.now()) {
            return false;
        }
        (self.runtime.log)(message);
        if !(self.runtime.is_log_heard)() {
            self.keep_for_the_next_request(message);
        }
        true
    }

    fn keep_for_the_next_request(&self, message: &str) {
        let mut lines: Vec<String> = UNHEARD_LINES.take(self).unwrap_or_default();
        lines.retain(|line| topic(line) != topic(message));
        lines.truncate(MAX_UNHEARD_LINES - 1);
        lines.push(message.into());
        let _ = UNHEARD_LINES.write(self, &lines); // A full store still has the text of the last fault.
        self.store.set(slot::HAS_UNHEARD_LINES, true);
    }

    /// Logs what earlier requests could not. A script leaves that to the web server, whose log it belongs in.
    #[inline]
    pub fn log_unheard_lines(&self) {
        if self.store.get(slot::HAS_UNHEARD_LINES) && self.runtime.is_web {
            self.repeat_unheard_lines();
        }
    }

    #[cold]
    fn repeat_unheard_lines(&self) {
        if !(self.runtime.is_log_heard)() || !self.store.swap(slot::HAS_UNHEARD_LINES, false) {
            return;
        }
        let lines: Vec<String> = UNHEARD_LINES
            .take(self)
            .unwrap_or_else(|| vec![self.store.text(slot::LAST_FAULT)]);
        for line in lines.iter().filter(|line| !line.is_empty()) {
            (self.runtime.log)(&format!("after an earlier response: {line}"));
        }
    }

    /// Counts and logs an error that the caller goes on without.
    #[cold]
    pub fn fault(&self, error: &Error) {
        self.store.add(slot::FAULTS, 1);
        if matches!(error, Error::Full(_) | Error::File(_) | Error::Stuck) {
            self.store.add(slot::REFUSED, 1);
            self.store.set(slot::REFUSED_AT, self.now());
        }
        let message = error.to_string();
        if !self.log(&message) {
            return;
        }
        self.store.set_text(slot::LAST_FAULT, &message);
        self.store.set(slot::FAULT_AT, Some(self.now()));
        let note = match error {
            Error::Loss(_) | Error::Internal(_) | Error::Disturbed => LAST_LOSS,
            _ if error.failure() == Some(Failure::Slow) => LAST_SLOW_READ,
            _ => return,
        };
        let _ = note.write(self, &message); // A store that cannot take it has worse to report.
    }

    /// A fault that shows in the answer of the current call.
    #[cold]
    pub fn degrade(&self, error: &Error) {
        self.is_degraded.set(true);
        self.fault(error);
    }

    /// Runs `read`, and also tells whether that in particular was degraded.
    pub fn noting_degradation<T>(&self, read: impl FnOnce() -> T) -> (T, bool) {
        let was_degraded = self.is_degraded.replace(false);
        let answer = read();
        let is_degraded = self.is_degraded.get();
        self.is_degraded.set(was_degraded || is_degraded);
        (answer, is_degraded)
    }

    /// Logs what repairs of the store have found.
    #[inline]
    pub fn log_notices(&self) {
        if self.store.has_notices() {
            self.log_each_notice();
        }
    }

    #[cold]
    fn log_each_notice(&self) {
        for notice in self.store.take_notices() {
            self.fault(&Error::Loss(notice));
        }
    }
}

/// Users' text is always quoted, so what comes before the first quote says what kind of message this is.
pub(super) fn topic(message: &str) -> &str {
    message.split('"').next().unwrap_or(message)
}
