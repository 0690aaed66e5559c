//! The cap on how far the trusted time advances: as far as the machine's uptime does, which nobody sets.
//!
//! A clock that has run over two days further has *leapt*. Either it is wrong, or the machine was off, and nothing on the
//! machine can tell which. So the trusted time then catches up slowly, at twice the pace of the uptime.

use crate::time::{Seconds, UnixTime};

/// A leap this long is believed, so that a machine may be off for a weekend.
const SLACK: Seconds = Seconds::days(2);
/// 1 January 2025. An earlier time comes from a clock that has not been set yet.
pub const EARLIEST: UnixTime = UnixTime(1_735_689_600);

/// The last time that was trusted.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Anchor {
    pub time: UnixTime,
    /// The machine's uptime at that moment.
    pub uptime: Seconds,
    /// What the clock showed when its leap was first seen. None while the clock is believed.
    pub leap_seen_at: Option<UnixTime>,
}

impl Anchor {
    /// The anchor once the clock has shown `now`.
    pub fn moved(self, now: UnixTime, uptime: Seconds) -> Self {
        let pace = if self.leap_seen_at.is_some() { 2 } else { 1 };
        // After a reboot the uptime is lower, and nothing is known to have passed.
        let passed = (uptime - self.uptime).max(Seconds::ZERO);
        let expected = self.time + passed * pace;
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
}

#[cfg(test)]
mod tests {
    use super::*;

    const START: i64 = 1_800_000_000;
    const HOUR: i64 = Seconds::HOUR.0;
    const DAY: i64 = Seconds::DAY.0;

    fn believed(time: i64, uptime: Seconds) -> Anchor {
        Anchor {
            time: UnixTime(time),
            uptime,
            leap_seen_at: None,
        }
    }

    #[test]
    fn a_site_that_was_idle_for_a_year_is_believed() {
        let later = Seconds(365 * DAY);
        let anchor = believed(START, Seconds(0)).moved(UnixTime(START + 365 * DAY), later);
        assert_eq!(anchor, believed(START + 365 * DAY, later));
    }

    #[test]
    fn one_wrong_reading_gains_nothing() {
        let anchor =
            believed(START, Seconds(0)).moved(UnixTime(START + 1825 * DAY), Seconds(30 * DAY));
        assert_eq!(anchor.time, UnixTime(START + 30 * DAY));

        let later = Seconds(31 * DAY);
        let anchor = anchor.moved(UnixTime(START + 31 * DAY), later);
        assert_eq!(anchor, believed(START + 31 * DAY, later));
    }

    #[test]
    fn a_machine_that_was_off_for_ninety_days_catches_up_in_eighty_eight() {
        let mut anchor = believed(START, Seconds(500 * DAY));
        let first_believed = (0..).find(|hours| {
            anchor = anchor.moved(
                UnixTime(START + 90 * DAY + hours * HOUR),
                Seconds(hours * HOUR),
            );
            anchor.leap_seen_at.is_none()
        });
        assert_eq!(first_believed, Some(88 * 24));
    }

    #[test]
    fn a_clock_that_began_in_1970_is_believed_once_it_is_set() {
        let anchor = believed(START, Seconds(0)).moved(UnixTime(60), Seconds(60));
        let anchor = anchor.moved(UnixTime(START + HOUR), Seconds(120));
        assert_eq!(anchor, believed(START + HOUR, Seconds(120)));
    }
}
