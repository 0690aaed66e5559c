//! The counters' words and job lock on the board.

use crate::store::JobLock;
use crate::time::{Day, UnixTime};

crate::slots! {
    /// When work on the table of totals next goes on at the end of a request. Unset unless the table is being built.
    BUILD_TOTALS_AT: Option<UnixTime> = 47;
    /// When a flush next checks that the table of totals has been built.
    CHECK_TOTALS_AT: UnixTime = 51;
    /// This store has flushed or listed a key, and so has a use for the table of totals.
    USES_KEYS: bool = 52;
    /// The last day on which hits had to be left out. 0 if there was none.
    INCOMPLETE_DAY: Day = 86;
    /// One bit for each shard that may hold a delta of the site's hits.
    SHARDS_WITH_SITE_HITS: u64 = 103;
}

pub const BUILDING_TOTALS: JobLock = JobLock::numbered(6);
