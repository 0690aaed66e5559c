//! The layout of the counters' deltas.
//!
//! | Kind | Key | Tag | Value |
//! | --- | --- | --- | --- |
//! | `SITE_HITS` | A [`SiteKey`] | [`SITE_TAG`] | [`COUNT`] |
//! | `HITS` | The counter's key | The day | [`COUNT`] |

use crate::site::FiledDay;
use crate::store::{Field, Fields, HasFields, RecordCopy, halves, pair};
use crate::time::{Seconds, UnixTime};
use serde::{Deserialize, Serialize};

pub const MAX_KEY_BYTES: usize = 512;
pub const SITE_TAG: u32 = 0;

/// The hits that wait for a flush.
pub const COUNT: Field<i64> = Field::at(0);
pub const VALUE_WORDS: usize = 1;

pub fn value_of(count: i64) -> Fields<VALUE_WORDS> {
    Fields::ZEROES.with(COUNT, count)
}

pub fn count(delta: &RecordCopy) -> i64 {
    delta.get(COUNT)
}

#[inline(always)]
pub fn tag_of(day: FiledDay) -> u32 {
    day.0 as u32
}

/// For a delta of `HITS`.
pub fn day_of(delta: &RecordCopy) -> FiledDay {
    FiledDay(delta.tag as i32)
}

/// Whole minutes since 1970 began in UTC.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Minute(pub i64);

impl Minute {
    pub fn containing(time: UnixTime) -> Self {
        Self(time.0.div_euclid(Seconds::MINUTE.0))
    }

    pub fn start(self) -> UnixTime {
        UnixTime::EPOCH + Seconds::minutes(self.0)
    }
}

/// When the site was hit. The day is kept beside the minute, since the flusher's time zone may not be the page's.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct SiteKey {
    pub minute: Minute,
    pub day: FiledDay,
}

impl SiteKey {
    /// `tally move` copies the days and the minutes apart, in deltas that lack the one or the other.
    pub const NO_MINUTE: Minute = Minute(0);
    pub const NO_DAY: FiledDay = FiledDay(i32::MIN);

    #[inline(always)]
    pub fn to_bytes(self) -> [u8; 8] {
        pair(self.minute.0 as u32, self.day.0 as u32).to_be_bytes()
    }

    /// For a delta of `SITE_HITS`.
    pub fn of(delta: &RecordCopy) -> Self {
        Self::from_bytes(delta.key.first_chunk().copied().unwrap_or_default())
    }

    #[inline(always)]
    pub fn from_bytes(bytes: [u8; 8]) -> Self {
        let (minute, day) = halves(u64::from_be_bytes(bytes));
        Self {
            minute: Minute(minute.into()),
            day: FiledDay(day as i32),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_site_key_is_its_day_and_then_its_minute() {
        let key = SiteKey {
            minute: Minute(0x0102_0304),
            day: FiledDay(-2),
        };
        assert_eq!(key.to_bytes(), [0xff, 0xff, 0xff, 0xfe, 1, 2, 3, 4]);

        let delta = RecordCopy::new(key.to_bytes().into(), SITE_TAG, Vec::new());
        assert_eq!(SiteKey::of(&delta), key);
    }
}
