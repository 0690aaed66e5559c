//! The range of days that a read asks about.

use super::slot;
use crate::db::Value;
use crate::error::{Error, Result};
use crate::site::{FiledDay, Site};
use crate::store::{FitsWord, halves, pair};
use crate::time::Day;
use crate::values;
use serde::{Deserialize, Serialize};

/// The day of hits that have none: those imported without one, and those that `tally.keep_totals` has kept.
/// They count only in a read with no first day.
pub const UNDATED: Day = Day::FIRST;
pub const FIRST_DATED: Day = Day(UNDATED.0 + 1);

/// Both ends are included.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Days {
    pub first: Day,
    pub last: Day,
}

impl Days {
    pub const ALL: Self = Self {
        first: Day::FIRST,
        last: Day::LAST,
    };

    /// An end that is not given is open.
    #[inline(always)]
    pub fn parse(from: Option<&[u8]>, to: Option<&[u8]>) -> Result<Self> {
        let mut days = Self::ALL;
        if let Some(text) = from {
            days.first = parse_day(text, "$from")?.max(FIRST_DATED);
        }
        if let Some(text) = to {
            days.last = parse_day(text, "$to")?;
        }
        Ok(days)
    }

    /// A hit that has no day yet is taken by its day in UTC. [`Self::degrade_if_in_doubt`] tells of that.
    #[inline(always)]
    pub fn contains(self, day: FiledDay) -> bool {
        (self.first..=self.last).contains(&day.roughly())
    }

    /// Marks the request as degraded if a read of these days may be wrong. With a bad time zone, hits may be on the wrong
    /// day, which matters unless all days are read. If a full store has refused hits today, today's count is too low.
    #[inline(always)]
    pub fn degrade_if_in_doubt(self, site: &Site) {
        if (site.settings.zone.is_err() && self != Self::ALL)
            || (is_today_incomplete(site) && self.contains(site.filed_today()))
        {
            site.is_degraded.set(true);
        }
    }

    /// A hash, for the tag of a cached entry.
    #[inline(always)]
    pub fn tag(self) -> u32 {
        (self.to_word().wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as u32
    }

    /// The two ends, for `BETWEEN ? AND ?` on a column of `Y-m-d`.
    pub fn parameters(self) -> Vec<Value> {
        values![self.first.to_string(), self.last.to_string()]
    }
}

/// For a feature that has had to leave hits out. Reads of today are then degraded until it ends.
pub fn note_incomplete_day(site: &Site) {
    site.store
        .set(slot::INCOMPLETE_DAY, site.filed_today().roughly());
}

#[inline(always)]
pub fn is_today_incomplete(site: &Site) -> bool {
    let day = site.store.get(slot::INCOMPLETE_DAY);
    day != Day(0) && day == site.filed_today().roughly()
}

impl FitsWord for Days {
    #[inline(always)]
    fn from_word(word: u64) -> Self {
        let (first, last) = halves(word);
        Self {
            first: Day(first as i32),
            last: Day(last as i32),
        }
    }

    #[inline(always)]
    fn to_word(self) -> u64 {
        pair(self.first.0 as u32, self.last.0 as u32)
    }
}

#[inline(always)]
fn parse_day(text: &[u8], argument: &str) -> Result<Day> {
    Day::parse(text)
        .ok_or_else(|| Error::Argument(format!("{argument} must be a day such as 2003-06-15")))
}
