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
    /// Part of the name of every cached read, so that a change drops them all.
    CACHE_GENERATION: u64 = 29;
    /// The position of the kind of delta that the next slice flushes first.
    FIRST_KIND_TO_FLUSH: u64 = 33;
    /// Rises when the tables are found changed by others, or are pruned.
    REVISION: u64 = 44;
    /// When `tally_batches` was last looked at for other hosts' flushes.
    LOOKED_AT: UnixTime = 45;
    /// What `LOOKED_AT` was when the revision last rose.
    LOOKED_BEFORE_REVISION: UnixTime = 48;
    /// A hash of the other hosts' batches that the last look found.
    OTHERS_AT_LAST_LOOK: i64 = 59;
    /// Keeps two processes from looking at once.
    NEXT_LOOK_AT: UnixTime = 49;
    /// When a page last cached a read. Long after that, there is nothing to look for.
    PAGES_READ_AT: UnixTime = 50;
    /// A followed answer waits to be read again.
    HAS_WANTED_ANSWERS: bool = 46;
    /// How many heavy queries have been begun.
    HEAVY_READS: u64 = 54;
}

/// Why the last flush failed.
pub const ERROR: Text = Text::numbered(1);
pub const FLUSHING: JobLock = JobLock::numbered(1);
/// A query that may go through many rows.
pub const READING: JobLock = JobLock::numbered(5);
