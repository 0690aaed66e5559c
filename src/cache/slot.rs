//! The cache's words and job lock on the board.

use crate::flush::batch_ids::OthersBatches;
use crate::store::JobLock;
use crate::time::{UnixMillis, UnixTime};

crate::slots! {
    /// How many queries for lists have been begun.
    HEAVY_READS: u64 = 54;
    /// When the last poll for other hosts' writes began.
    POLLED_AT: UnixTime = 100;
    /// When a poll last found any.
    OTHERS_WROTE_AT: UnixTime = 101;
    /// What the last poll counted.
    OTHERS_BATCHES: OthersBatches = 104;
    /// Until this time, scans of a large backlog have used up their share of a core.
    NEXT_SCAN_AT: UnixMillis = 102;
}

/// Held to refresh a list that is too slow for a page, so that such lists never occupy more than one worker.
pub const REFRESHING_A_SLOW_LIST: JobLock = JobLock::numbered(5);
/// Held to scan a large backlog after a response.
pub const SCANNING: JobLock = JobLock::numbered(7);
