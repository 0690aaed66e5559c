//! How one clock is checked when there is no other: against the machine's uptime, which nobody sets.
//!
//! A clock that has run ahead of the uptime has leapt. Either it is wrong, or the machine was off, and nothing on the
//! machine can tell which. So the trusted time follows slowly, at twice the pace of the uptime.

use crate::time::{Seconds, UnixTime};

/// A leap this long is believed, so that a machine may be off for a weekend.
const SLACK: Seconds = Seconds::days(2);
/// 1 January 2025. An earlier time comes from a clock that has not been set yet.
pub const EARLIEST: UnixTime = UnixTime(1_735_689_600);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Uptime {
    /// Tells one boot from another.
    pub boot: u64,
    pub seconds: Seconds,
}

impl Uptime {
    /// How long the machine has run since `earlier`, at least.
    fn since(self, earlier: Self) -> Seconds {
        if self.boot == earlier.boot {
            (self.seconds - earlier.seconds).max(Seconds::ZERO)
        } else {
            self.seconds
        }
    }
}

/// The last time that was trusted.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Anchor {
    pub time: UnixTime,
    pub uptime: Uptime,
    /// What the clock showed when its leap was first seen. None while the clock is believed.
    pub leap_seen_at: Option<UnixTime>,
}

impl Anchor {
    /// The anchor once the clock has shown `now`.
    pub fn moved(self, now: UnixTime, uptime: Uptime) -> Self {
        let pace = if self.leap_seen_at.is_some() { 2 } else { 1 };
        let passed = uptime.since(self.uptime) * pace;
        let expected = self.time + passed;
        if now <= expected + SLACK {
            return Self {
                // A clock that is not set yet is passed over, or setting it would look like a leap.
                time: if now < EARLIEST { self.time } else { now },
                uptime,
                leap_seen_at: None,
            };
        }
        Self {
            time: expected,
            uptime,
            leap_seen_at: self.leap_seen_at.or(Some(now)),
        }
    }

    /// The anchor once another clock has vouched for `part` of the leap to `now`.
    pub fn excused(self, part: Seconds, now: UnixTime) -> Self {
        let time = self.time + part;
        Self { time, ..self }.moved(now, self.uptime)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const START: i64 = 1_800_000_000;
    const HOUR: i64 = Seconds::HOUR.0;
    const DAY: i64 = Seconds::DAY.0;

    fn up(boot: u64, seconds: i64) -> Uptime {
        Uptime {
            boot,
            seconds: Seconds(seconds),
        }
    }

    fn believed(time: i64, uptime: Uptime) -> Anchor {
        Anchor {
            time: UnixTime(time),
            uptime,
            leap_seen_at: None,
        }
    }

    #[test]
    fn a_site_that_was_idle_for_a_year_is_believed() {
        let later = up(1, 365 * DAY);
        let anchor = believed(START, up(1, 0)).moved(UnixTime(START + 365 * DAY), later);
        assert_eq!(anchor, believed(START + 365 * DAY, later));
    }

    #[test]
    fn one_wrong_reading_gains_nothing() {
        let anchor = believed(START, up(1, 0)).moved(UnixTime(START + 1825 * DAY), up(1, 30 * DAY));
        assert_eq!(anchor.time, UnixTime(START + 30 * DAY));

        let later = up(1, 31 * DAY);
        let anchor = anchor.moved(UnixTime(START + 31 * DAY), later);
        assert_eq!(anchor, believed(START + 31 * DAY, later));
    }

    #[test]
    fn a_machine_that_was_off_for_ninety_days_catches_up_in_eighty_eight() {
        let mut anchor = believed(START, up(1, 500 * DAY));
        let first_believed = (0..).find(|hours| {
            anchor = anchor.moved(
                UnixTime(START + 90 * DAY + hours * HOUR),
                up(2, hours * HOUR),
            );
            anchor.leap_seen_at.is_none()
        });
        assert_eq!(first_believed, Some(88 * 24));
    }

    #[test]
    fn a_clock_that_began_in_1970_is_believed_once_it_is_set() {
        let anchor = believed(START, up(1, 0)).moved(UnixTime(60), up(2, 60));
        let anchor = anchor.moved(UnixTime(START + HOUR), up(2, 120));
        assert_eq!(anchor, believed(START + HOUR, up(2, 120)));
    }
}
