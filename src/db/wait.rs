//! How long a caller waits for the database.

use crate::error::{Error, Failure, Result};
use crate::sys::clock::Deadline;
use std::time::Duration;

const MIN_FOR_HOUSEKEEPING: Duration = Duration::from_secs(5);
const MIN_FOR_ASKED_WORK: Duration = Duration::from_secs(15);

/// Who is waiting, and so how long each answer may take.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum WaitBudget {
    /// A visitor.
    Page,
    /// A worker whose visitor has had the response.
    Housekeeping,
    /// A caller that asked for the work.
    Full,
}

impl WaitBudget {
    /// `page` is the `timeout` of `tally.database`.
    pub fn timeout(self, page: Duration) -> Duration {
        match self {
            Self::Page => page,
            Self::Housekeeping => page.max(MIN_FOR_HOUSEKEEPING),
            Self::Full => page.max(MIN_FOR_ASKED_WORK),
        }
    }
}

/// The bounds on one caller's waiting.
#[derive(Debug, Clone, Copy)]
pub struct Wait {
    /// For the login, and for each statement.
    pub answer: Duration,
    /// When all of it has to be over. None for a caller that asked for the work, however much there is.
    pub end: Option<Deadline>,
    /// Whether a transaction is tried again when the server has given up on a lock. A housekeeping run waits for
    /// a lock only once, and leaves the rest of its time to other tables.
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

    /// Runs one exchange with the server. If it fails only because it was begun with little time left, the server is
    /// not blamed: the failure becomes `Failure::OutOfTime`.
    pub(super) fn excusing<T>(self, exchange: impl FnOnce() -> Result<T>) -> Result<T> {
        let allowed = self.deadline().left();
        match exchange() {
            Err(error) if self.excuses(&error, allowed, self.deadline().left()) => {
                Err(Self::used_up())
            }
            outcome => outcome,
        }
    }

    /// `allowed` is the time that there was when the exchange began, and `left` what there was when it failed.
    fn excuses(self, error: &Error, allowed: Duration, left: Duration) -> bool {
        let comes_of_waiting = matches!(error.failure(), Some(Failure::Away | Failure::Locked));
        // A failure that comes well before the end is a refusal, which more time would not have changed.
        let is_at_the_end = left < allowed / 5 || allowed.is_zero();
        comes_of_waiting && is_at_the_end && !self.is_fair(allowed)
    }

    pub fn used_up() -> Error {
        Error::database(
            Failure::OutOfTime,
            "the time for waiting on the database is used up; if the database is far away, raise the timeout in \
             tally.database",
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_wait_that_was_cut_short_is_excused() {
        let wait = Wait::for_each_answer(Duration::from_millis(1000));
        for (failure, allowed, left, is_excused) in [
            (Failure::Away, 100, 0, true),
            (Failure::Locked, 499, 10, true),
            (Failure::Away, 0, 0, true),
            (Failure::Away, 500, 0, false),
            (Failure::Away, 100, 90, false),
            (Failure::Schema, 100, 0, false),
        ] {
            let error = Error::database(failure, "");
            let allowed = Duration::from_millis(allowed);
            let left = Duration::from_millis(left);
            assert_eq!(
                wait.excuses(&error, allowed, left),
                is_excused,
                "{failure:?} {allowed:?} {left:?}"
            );
        }
    }

    #[test]
    fn an_answer_is_due_by_the_nearer_bound() {
        let short = Duration::from_secs(100);
        let long = Duration::from_secs(1000);
        for (answer, in_all) in [(short, long), (long, short)] {
            let mut wait = Wait::for_each_answer(answer);
            wait.end = Some(Deadline::after(in_all));
            let left = wait.deadline().left();
            assert!(short / 2 < left && left <= short);
        }
    }
}
