//! The checker's week, which begins on Sunday at 01:00 by the site's wall clock.

use crate::day::DAY;

const LENGTH: i64 = 7 * DAY;
/// 4 January 1970 was a Sunday.
const FIRST_START: i64 = 3 * DAY + 3600;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Week(pub i64);

impl Week {
    pub fn of(local_time: i64) -> Self {
        Self((local_time - FIRST_START).div_euclid(LENGTH))
    }

    pub fn monday(self) -> i64 {
        FIRST_START + self.0 * LENGTH + DAY - 3600
    }

    pub fn end(self) -> i64 {
        FIRST_START + (self.0 + 1) * LENGTH
    }
}
