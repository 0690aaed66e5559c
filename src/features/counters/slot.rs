//! The counters' words and job lock on the board.

use crate::store::JobLock;
use crate::time::{Day, UnixTime};

crate::slots! {
    /// When work on the table of totals next goes on at the end of a request. Unset unless the table is being built.
    BUILD_TOTALS_AT: Option<UnixTime> = 47;
    /// When a flush next checks a piece of the table of totals.
    CHECK_TOTALS_AT: UnixTime = 51;
    /// This store has flushed or listed a key, and so has a use for the table of totals.
    USES_KEYS: bool = 52;
    /// How many reviews of lists have begun.
    REVIEWS: u64 = 53;
    /// A list has found the totals far too high, and the next check is to build them anew.
    ARE_TOTALS_DOUBTED: bool = 55;
    /// When a list may next have that done.
    DOUBT_TOTALS_AT: UnixTime = 56;
    /// The last day on which hits had to be left out. 0 if there was none.
    INCOMPLETE_DAY: Day = 86;
}

pub const CHECKING_TOTALS: JobLock = JobLock::numbered(6);
