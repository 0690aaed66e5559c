//! The checker's words and duty on the board.

use crate::store::Duty;
use crate::time::UnixTime;

crate::slots! {
    /// When the week's steps are next looked at.
    RUN_AT: UnixTime = 5;
    /// The last week whose pages this host knows to have left `expirydata-live`.
    MOVED_WEEK: i64 = 6;
    /// The host of pages that keeps timing out in this week's recheck.
    SILENCE: i64 = 31;
}

pub const CHECKING: Duty = Duty::numbered(3);
