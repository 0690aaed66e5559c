//! When a member was last seen. The time never moves back, unless a wrong clock had put it far ahead.

mod column;
mod format;

pub use column::{Cell, SeenColumn};

use crate::day::DAY;

/// No time zone and no drift puts a clock over a day ahead.
#[inline(always)]
fn is_far_ahead(time: i64, now: i64) -> bool {
    time > now + DAY
}

/// Whether `fresh` takes the place of `stored`. Either is 0 for none.
#[inline(always)]
pub fn replaces(fresh: i64, stored: i64, now: i64) -> bool {
    fresh > 0 && !is_far_ahead(fresh, now) && (fresh > stored || is_far_ahead(stored, now))
}

pub fn latest(stored: i64, fresh: i64, now: i64) -> i64 {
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
        let now = 1000 * DAY;
        let wrong = now + DAY + 1;
        assert_eq!(latest(now - 5, now, now), now);
        assert_eq!(latest(now + DAY, now, now), now + DAY);
        assert_eq!(latest(wrong, now - 5, now), now - 5);
        assert_eq!(latest(now - 5, wrong, now), now - 5);
        assert_eq!(latest(wrong, 0, now), wrong);
    }
}
