//! Times, periods and days, each a type of its own, so that seconds never pass for milliseconds or a period for a time.
//!
//! These are readings of the wall clock, which can be set and which tests freeze. A wait is bounded by a
//! [`Deadline`](crate::sys::clock::Deadline) instead.
//!
//! Any of them may come from a damaged store, so no arithmetic here panics. Seconds stop at the ends of their range.
//! Milliseconds wrap round, which is quicker, since a limit works them out on every call.

mod day;
mod written;

pub use day::Day;
pub use written::WrittenDate;

use serde::{Deserialize, Serialize};
use std::fmt;
use std::ops::{Add, Mul, Neg, Sub};

/// Declares a kind of time, or of period, that is a whole number.
macro_rules! whole_number {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub struct $name(pub i64);

        impl fmt::Display for $name {
            fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
                self.0.fmt(out)
            }
        }
    };
}

/// Lets a period be added to a time or to another period, and be taken from it.
macro_rules! moves_by {
    ($name:ident, $period:ident, $add:ident, $subtract:ident) => {
        impl Add<$period> for $name {
            type Output = Self;

            #[inline(always)]
            fn add(self, period: $period) -> Self {
                Self(self.0.$add(period.0))
            }
        }

        impl Sub<$period> for $name {
            type Output = Self;

            #[inline(always)]
            fn sub(self, period: $period) -> Self {
                Self(self.0.$subtract(period.0))
            }
        }
    };
}

whole_number! {
    /// A period, in seconds.
    Seconds
}
whole_number! {
    /// A period, in milliseconds.
    Millis
}
whole_number! {
    /// Seconds since 1970 began in UTC.
    UnixTime
}
whole_number! {
    /// Milliseconds since 1970 began in UTC.
    UnixMillis
}
whole_number! {
    /// What the site's wall clock shows, as seconds since it showed the start of 1970.
    LocalTime
}

moves_by!(Seconds, Seconds, saturating_add, saturating_sub);
moves_by!(UnixTime, Seconds, saturating_add, saturating_sub);
moves_by!(LocalTime, Seconds, saturating_add, saturating_sub);
moves_by!(Millis, Millis, wrapping_add, wrapping_sub);
moves_by!(UnixMillis, Millis, wrapping_add, wrapping_sub);

impl Seconds {
    pub const ZERO: Self = Self(0);
    pub const MINUTE: Self = Self(60);
    pub const HOUR: Self = Self(3600);
    pub const DAY: Self = Self(86_400);

    pub const fn minutes(count: i64) -> Self {
        Self(Self::MINUTE.0.saturating_mul(count))
    }

    pub const fn hours(count: i64) -> Self {
        Self(Self::HOUR.0.saturating_mul(count))
    }

    pub const fn days(count: i64) -> Self {
        Self(Self::DAY.0.saturating_mul(count))
    }

    #[inline(always)]
    pub const fn millis(self) -> Millis {
        Millis(self.0.wrapping_mul(1000))
    }

    pub const fn abs(self) -> Self {
        Self(self.0.saturating_abs())
    }
}

impl Mul<i64> for Seconds {
    type Output = Self;

    fn mul(self, factor: i64) -> Self {
        Self(self.0.saturating_mul(factor))
    }
}

impl Neg for Seconds {
    type Output = Self;

    fn neg(self) -> Self {
        Self(self.0.saturating_neg())
    }
}

impl Millis {
    pub const ZERO: Self = Self(0);

    #[inline(always)]
    pub const fn seconds_rounded_up(self) -> Seconds {
        Seconds(self.0.saturating_add(999) / 1000)
    }
}

impl UnixTime {
    /// The start of 1970, which is also what a time that was never set reads as.
    pub const EPOCH: Self = Self(0);

    /// Negative if `earlier` is the later one.
    #[inline(always)]
    pub const fn since(self, earlier: Self) -> Seconds {
        Seconds(self.0.saturating_sub(earlier.0))
    }

    #[inline(always)]
    pub const fn millis(self) -> UnixMillis {
        UnixMillis(self.0.wrapping_mul(1000))
    }

    /// On the wall clock of a zone that is `utc_offset` east of UTC.
    pub const fn in_zone(self, utc_offset: Seconds) -> LocalTime {
        LocalTime(self.0.saturating_add(utc_offset.0))
    }

    /// None for [`Self::EPOCH`].
    pub fn if_set(self) -> Option<Self> {
        (self != Self::EPOCH).then_some(self)
    }
}

impl UnixMillis {
    /// Negative if `earlier` is the later one.
    #[inline(always)]
    pub const fn since(self, earlier: Self) -> Millis {
        Millis(self.0.wrapping_sub(earlier.0))
    }

    /// The second that this millisecond lies in.
    #[inline(always)]
    pub const fn second(self) -> UnixTime {
        UnixTime(self.0 / 1000)
    }

    /// The first whole second that is no earlier than this.
    #[inline(always)]
    pub const fn second_rounded_up(self) -> UnixTime {
        UnixTime(self.0.wrapping_add(999) / 1000)
    }
}

impl LocalTime {
    /// Negative if `earlier` is the later one.
    pub const fn since(self, earlier: Self) -> Seconds {
        Seconds(self.0.saturating_sub(earlier.0))
    }

    #[inline(always)]
    pub const fn day(self) -> Day {
        Day(self.0.div_euclid(Seconds::DAY.0) as i32)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_day_changes_at_midnight_of_the_zone() {
        let late = UnixTime(1_781_738_999); // 23:29:59 UTC
        let day_at = |time: UnixTime, offset| time.in_zone(offset).day().to_string();
        assert_eq!(day_at(late, Seconds::minutes(30)), "2026-06-17");
        assert_eq!(
            day_at(late + Seconds(1), Seconds::minutes(30)),
            "2026-06-18"
        );
        assert_eq!(day_at(UnixTime::EPOCH, -Seconds::HOUR), "1969-12-31");
    }

    #[test]
    fn milliseconds_round_up_only_when_some_are_left_over() {
        let rounded = [0, 1, 1000, 1001].map(|millis| Millis(millis).seconds_rounded_up().0);
        assert_eq!(rounded, [0, 1, 1, 2]);
        assert_eq!(UnixMillis(5001).second(), UnixTime(5));
        assert_eq!(UnixMillis(5001).second_rounded_up(), UnixTime(6));
    }

    #[test]
    fn seconds_stop_at_the_ends_of_their_range() {
        assert_eq!(UnixTime(i64::MAX) + Seconds::DAY, UnixTime(i64::MAX));
        assert_eq!(UnixTime(1).since(UnixTime(i64::MIN)), Seconds(i64::MAX));
        assert_eq!(Seconds(i64::MIN).abs(), Seconds(i64::MAX));
    }
}
