//! The checker's week, which begins on Sunday at 01:00 by the site's wall clock.

use crate::store::FitsWord;
use crate::time::{LocalTime, Seconds};

const LENGTH: Seconds = Seconds::days(7);
/// 01:00 on 4 January 1970, which was a Sunday.
const FIRST_START: LocalTime = LocalTime(Seconds::days(3).0 + Seconds::HOUR.0);
const FROM_START_TO_MONDAY: Seconds = Seconds::hours(23);

/// Counted from the first whole week of 1970.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Week(pub i64);

impl Week {
    #[inline(always)]
    pub fn of(time: LocalTime) -> Self {
        // Every hit works this out, so it does without the check for overflow that `since` makes.
        let since_first_start = time.0.wrapping_sub(FIRST_START.0);
        Self(since_first_start.div_euclid(LENGTH.0))
    }

    pub fn previous(self) -> Self {
        Self(self.0.saturating_sub(1))
    }

    pub fn next(self) -> Self {
        Self(self.0.saturating_add(1))
    }

    pub fn start(self) -> LocalTime {
        FIRST_START + LENGTH * self.0
    }

    /// The midnight at which its Monday begins.
    pub fn monday(self) -> LocalTime {
        self.start() + FROM_START_TO_MONDAY
    }

    /// The first moment that is no longer in it.
    pub fn end(self) -> LocalTime {
        self.next().start()
    }
}

impl FitsWord for Week {
    #[inline(always)]
    fn from_word(word: u64) -> Self {
        Self(word as i64)
    }

    #[inline(always)]
    fn to_word(self) -> u64 {
        self.0 as u64
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::for_seeds;

    #[test]
    fn a_week_begins_on_sunday_at_one_and_its_monday_at_midnight() {
        let sunday_at_one = LocalTime(1_781_398_800);
        assert_eq!(sunday_at_one.day().to_string(), "2026-06-14");

        let week = Week::of(sunday_at_one);
        assert_eq!(week.start(), sunday_at_one);
        assert_eq!(Week::of(sunday_at_one - Seconds(1)), week.previous());
        assert_eq!(week.monday().day().to_string(), "2026-06-15");
        assert_eq!((week.monday() - Seconds(1)).day(), sunday_at_one.day());
    }

    #[test]
    fn every_time_lies_within_its_week() {
        for_seeds(500, |rng| {
            let time = LocalTime(rng.i64(-4_000_000_000..4_000_000_000));
            let week = Week::of(time);
            assert!((week.start()..week.end()).contains(&time));
            assert_eq!(week.end().since(week.start()), Seconds::days(7));
        });
    }
}
