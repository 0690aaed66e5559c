//! A moment in the site's time zone, and the day that its hits are filed under.
//!
//! While `tally.timezone` is bad, nobody knows which day a hit belongs to. It is then filed under its quarter of an
//! hour in UTC, and gets its day once the setting is mended.

use super::runtime::Runtime;
use crate::settings::Settings;
use crate::time::{Day, LocalTime, Seconds, UnixTime};

/// Every zone's midnight falls on the start of one.
const QUARTER_HOUR: Seconds = Seconds::minutes(15);
/// From here on, a filed day counts quarters of an hour since 1970. No real day comes near it.
const FIRST_QUARTER_HOUR: i32 = 1 << 30;

/// The time in the forms that calls need. It is worked out once a second, and when the time zone changes.
#[derive(Clone, Copy)]
pub(super) struct Moment {
    pub time: UnixTime,
    pub minute: i64,
    pub local_time: LocalTime,
    pub filed_day: FiledDay,
}

/// What a hit is filed under: its day or, failing that, its quarter of an hour.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct FiledDay(pub i32);

impl From<Day> for FiledDay {
    fn from(day: Day) -> Self {
        Self(day.0)
    }
}

impl Moment {
    pub fn new(time: UnixTime, settings: &Settings, runtime: Runtime) -> Self {
        let local_time = local_time(time, settings, runtime);
        let filed_day = match settings.zone {
            Ok(_) => local_time.day().into(),
            Err(_) => FiledDay(FIRST_QUARTER_HOUR + (time.0 / QUARTER_HOUR.0) as i32),
        };
        Self {
            time,
            minute: time.0 / Seconds::MINUTE.0,
            local_time,
            filed_day,
        }
    }
}

pub(super) fn local_time(time: UnixTime, settings: &Settings, runtime: Runtime) -> LocalTime {
    let utc_offset = match &settings.zone {
        Ok(Some(zone)) => zone.utc_offset(time),
        _ => (runtime.utc_offset)(time),
    };
    time.in_zone(utc_offset)
}

impl FiledDay {
    /// None if it is a quarter of an hour.
    #[inline(always)]
    pub fn if_placed(self) -> Option<Day> {
        (self.0 < FIRST_QUARTER_HOUR).then_some(Day(self.0))
    }

    /// For a message or a read, where UTC has to do.
    #[inline(always)]
    pub fn roughly(self) -> Day {
        self.if_placed().unwrap_or_else(|| self.day_in_utc())
    }

    #[cold]
    fn day_in_utc(self) -> Day {
        self.start().in_zone(Seconds::ZERO).day()
    }

    pub(super) fn start(self) -> UnixTime {
        UnixTime::EPOCH + QUARTER_HOUR * i64::from(self.0 - FIRST_QUARTER_HOUR)
    }
}
