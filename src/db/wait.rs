//! How long a caller waits for the database.

use crate::error::{Error, Failure, Result};
use crate::sys::clock::Deadline;
use std::time::Duration;

/// Who is waiting, and so how long each answer may take.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Patience {
    /// A visitor.
    Page,
    /// A worker whose visitor has had the response.
    Slice,
    /// A caller that asked for the work.
    Full,
}

impl Patience {
    /// `page` is the `timeout` of `tally.database`.
    pub fn timeout(self, page: Duration) -> Duration {
        page.max(Duration::from_secs(match self {
            Self::Page => 0,
            Self::Slice => 5,
            Self::Full => 15,
        }))
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Wait {
    /// For the login, and for each statement.
    pub answer: Duration,
    /// When all of it has to be over. None for a caller that asked for the work, however much there is.
    pub end: Option<Deadline>,
    /// Whether a transaction is tried again when the server has given up on a lock.
    pub retries_locks: bool,
}

impl Wait {
    pub fn for_each_answer(answer: Duration) -> Self {
        Self {
            answer,
            end: None,
            retries_locks: true,
        }
    }

    /// The deadline for an answer that is asked for now.
    pub fn deadline(self) -> Deadline {
        match self.end {
            Some(end) => end.within(self.answer),
            None => Deadline::after(self.answer),
        }
    }

    /// Whether a server that was given `allowed` had a fair chance. If not, its silence says nothing about it.
    pub fn is_fair(self, allowed: Duration) -> bool {
        allowed >= self.answer / 2
    }

    /// Runs one exchange. One that failed only because it was begun near the end is not the server's fault.
    pub(super) fn excusing<T>(self, exchange: impl FnOnce() -> Result<T>) -> Result<T> {
        let allowed = self.deadline().left();
        exchange().map_err(|error| {
            let has_waited = matches!(error.failure(), Some(Failure::Away | Failure::Locked));
            let is_at_the_end = self.deadline().left() < allowed / 5 || allowed.is_zero();
            if has_waited && is_at_the_end && !self.is_fair(allowed) {
                Self::used_up()
            } else {
                error
            }
        })
    }

    pub fn used_up() -> Error {
        Error::database(
            Failure::OutOfTime,
            "the time for waiting on the database is used up; if the database is far away, raise the timeout in \
             tally.database",
        )
    }
}
