//! The flush's words, text and job lock on the board.

use crate::store::{JobLock, Text};
use crate::time::UnixTime;

crate::slots! {
    /// When old rows are next deleted.
    PRUNE_AT: UnixTime = 7;
    /// When a flush last began.
    TRIED_AT: Option<UnixTime> = 13;
    /// How many flushes in a row have failed.
    FAILURES: u64 = 14;
    /// How many deltas had no row to go to.
    DELTAS_DROPPED: u64 = 22;
    /// How many deltas were set aside.
    ROWS_REJECTED: u64 = 23;
    /// The position of the kind of delta that the next housekeeping run flushes first.
    FIRST_KIND_TO_FLUSH: u64 = 33;
}

/// Why the last flush failed.
pub const ERROR: Text = Text::numbered(1);
pub const FLUSHING: JobLock = JobLock::numbered(1);
