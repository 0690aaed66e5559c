//! The checker's slots and job lock on the board.

use super::timeout_streak::TimeoutStreak;
use super::week::Week;
use crate::store::JobLock;
use crate::time::UnixTime;

crate::slots! {
    /// When to check next whether a stage of the week is due.
    RUN_AT: UnixTime = 5;
    /// The last week whose pages this host knows to have left `expirydata-live`.
    MOVED_WEEK: Week = 6;
    /// The web server that keeps timing out in this week's recheck.
    TIMEOUT_STREAK: TimeoutStreak = 31;
}

pub const CHECKING: JobLock = JobLock::numbered(3);
