//! Days, for code that does not use [`crate::time`] yet.

pub use crate::time::Day;

pub const DAY: i64 = 86_400;

impl Day {
    pub fn of(local_seconds: i64) -> Self {
        crate::time::LocalTime(local_seconds).day()
    }
}
