//! What goes wrong in a call that must not fail for it: it is counted, logged, and left for `tally check` to find.

use super::{Note, Site};
use crate::day::DAY;
use crate::error::{Error, Failure};
use crate::store::{Slot, Text};
use crate::sys::clock::Clock;

/// The message of the last `Error::Loss`, or of a panic.
pub const LAST_LOSS: Note = Note {
    name: b"\0last loss",
    lasts: 3600,
};
pub const LAST_SLOW_READ: Note = Note {
    name: b"\0last slow read",
    lasts: 300,
};
pub(super) const UNHEARD_LINES: Note = Note {
    name: b"\0unheard lines",
    lasts: 30 * DAY,
};
const MOST_UNHEARD_LINES: usize = 16;

impl Site {
    /// Logs a message, unless one that begins alike was logged in the last minute by any process.
    pub fn log(&self, message: &str) -> bool {
        if !self.store.claim_log(topic(message), Clock::REAL.seconds()) {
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
        lines.truncate(MOST_UNHEARD_LINES - 1);
        lines.push(message.into());
        let _ = UNHEARD_LINES.write(self, &lines); // A full store still has the text of the last fault.
        self.store.set(Slot::HasUnheardLines, 1);
    }

    /// Logs what earlier requests could not. A script leaves that to the web server, whose log it belongs in.
    #[inline]
    pub fn log_unheard_lines(&self) {
        if self.store.get(Slot::HasUnheardLines) != 0 && self.runtime.has_visitors {
            self.repeat_unheard_lines();
        }
    }

    #[cold]
    fn repeat_unheard_lines(&self) {
        if !(self.runtime.is_log_heard)() || self.store.swap(Slot::HasUnheardLines, 0) == 0 {
            return;
        }
        let lines: Vec<String> = UNHEARD_LINES
            .take(self)
            .unwrap_or_else(|| vec![self.store.text(Text::Fault)]);
        for line in lines.iter().filter(|line| !line.is_empty()) {
            (self.runtime.log)(&format!("after an earlier response: {line}"));
        }
    }

    #[cold]
    pub fn fault(&self, error: &Error) {
        self.store.add(Slot::Faults, 1);
        if matches!(error, Error::Full(_) | Error::File(_) | Error::Stuck) {
            self.store.add(Slot::Refused, 1);
            self.store.set(Slot::RefusedAt, self.now());
        }
        let message = error.to_string();
        if !self.log(&message) {
            return;
        }
        self.store.set_text(Text::Fault, &message);
        self.store.set(Slot::FaultAt, self.now());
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

    /// Logs what repairs of the store have found.
    pub fn log_notices(&self) {
        for notice in self.store.take_notices() {
            self.fault(&Error::Loss(notice));
        }
    }
}

/// Users' text is always quoted, so what comes before the first quote says what kind of message this is.
pub(super) fn topic(message: &str) -> &str {
    message.split('"').next().unwrap_or(message)
}
