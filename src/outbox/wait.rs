//! The bounds on sending.

use crate::sys::clock::Deadline;
use std::time::Duration;

/// How long a sender waits.
#[derive(Clone, Copy)]
pub struct Wait {
    /// For the whole of opening a session, for each answer after that, and for one run of sendmail.
    pub answer: Duration,
    /// When all of it has to be over.
    pub end: Deadline,
}

impl Wait {
    /// For a person who has asked for one try.
    pub fn of_one_try() -> Self {
        Self {
            answer: Duration::from_secs(10),
            end: Deadline::after(Duration::from_secs(30)),
        }
    }

    pub fn deadline(self) -> Deadline {
        self.end.within(self.answer)
    }
}
