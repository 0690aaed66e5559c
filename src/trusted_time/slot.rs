//! The trusted time's words on the board. Older stores have used number 39, so it is not free.

use crate::time::{Seconds, UnixTime};

crate::slots! {
    /// The last time that was trusted.
    TIME: UnixTime = 37;
    /// The machine's uptime at that moment.
    UPTIME: Seconds = 38;
    /// What the clock showed when a leap that is still distrusted was first seen.
    LEAP_SEEN_AT: Option<UnixTime> = 40;
    /// How far the host's clock was last seen to be ahead of the database's.
    CLOCK_DIFFERENCE: Seconds = 41;
    /// The time at which the store was made has been checked against the database's history.
    IS_CREATION_CHECKED: bool = 42;
}
