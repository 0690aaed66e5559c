//! What a feature tells the flusher about the answers that it is to keep right.

use super::followed::{self, Question};
use crate::db::WaitBudget;
use crate::error::Result;
use crate::site::Site;
use crate::store::{Entry, Step};
use crate::sys::clock::Deadline;

/// A part of [`Deltas`](crate::flush::Deltas).
pub struct Following {
    /// One for each type of [`Question`].
    pub questions: &'static [Follower],
    /// Runs in the step that removes a landed delta, and may commit before it changes what must go with that.
    pub on_acknowledge: fn(&Site, &mut Step, &Entry) -> Result<()>,
    /// Does the reads that this request has put off with [`Site::postpone`].
    pub catch_up: fn(&Site, WaitBudget, &[Vec<u8>]) -> Result<()>,
}

impl Following {
    pub const NONE: Self = Self {
        questions: &[],
        on_acknowledge: |_, _, _| Ok(()),
        catch_up: |_, _, _| Ok(()),
    };
}

/// What is done for every cached answer to one type of question.
pub struct Follower {
    pub(in crate::flush) absorb: fn(&Site, u64, &[Entry]) -> Result<()>,
    pub(super) read_wanted: fn(&Site, Deadline) -> Result<()>,
}

impl Follower {
    pub const fn of<Q: Question>() -> Self {
        Self {
            absorb: followed::absorb::<Q>,
            read_wanted: followed::read_wanted::<Q>,
        }
    }
}
