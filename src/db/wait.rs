//! How long a caller waits for the database.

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
}

impl Wait {
    pub fn for_each_answer(answer: Duration) -> Self {
        Self { answer, end: None }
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
}
