//! When a member was last seen. The time never moves back, unless a wrong clock had put it far ahead.

mod column;
mod format;

pub use column::{Cell, SeenColumn};

use crate::time::{Seconds, UnixTime};

/// The last-seen time of a member who has none, in the store and in a table alike.
pub const NEVER: UnixTime = UnixTime::EPOCH;

/// No time zone and no drift puts a clock over a day ahead.
#[inline(always)]
fn is_far_ahead(time: UnixTime, now: UnixTime) -> bool {
    time > now + Seconds::DAY
}

/// Whether `fresh` takes the place of `stored`.
#[inline(always)]
pub fn replaces(fresh: UnixTime, stored: UnixTime, now: UnixTime) -> bool {
    let is_believable = fresh > NEVER && !is_far_ahead(fresh, now);
    is_believable && (fresh > stored || is_far_ahead(stored, now))
}

pub fn latest(stored: UnixTime, fresh: UnixTime, now: UnixTime) -> UnixTime {
    if replaces(fresh, stored, now) {
        fresh
    } else {
        stored
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_later_time_stays_unless_it_is_far_ahead() {
        let now = UnixTime::EPOCH + Seconds::days(1000);
        let earlier = now - Seconds(5);
        let tomorrow = now + Seconds::DAY;
        let wrong = tomorrow + Seconds(1);
        assert_eq!(latest(earlier, now, now), now);
        assert_eq!(latest(tomorrow, now, now), tomorrow);
        assert_eq!(latest(wrong, earlier, now), earlier);
        assert_eq!(latest(earlier, wrong, now), earlier);
        assert_eq!(latest(wrong, NEVER, now), wrong);
    }
}
