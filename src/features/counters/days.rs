//! The range of days that a read asks about.

use crate::error::{Error, Result};
use crate::site::{FiledDay, Site};
use crate::time::Day;

/// Both ends are included.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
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
    pub fn parse(from: Option<&[u8]>, to: Option<&[u8]>) -> Result<Self> {
        let mut days = Self::ALL;
        if let Some(text) = from {
            days.first = parse_day(text, "$from")?;
        }
        if let Some(text) = to {
            days.last = parse_day(text, "$to")?;
        }
        Ok(days)
    }

    /// A hit that has no day yet is taken by its day in UTC. [`Self::note_doubt`] tells of that.
    #[inline(always)]
    pub(super) fn contains(self, day: FiledDay) -> bool {
        (self.first..=self.last).contains(&day.roughly())
    }

    /// While the zone is bad, only a read of all days can be right.
    #[inline(always)]
    pub(super) fn note_doubt(self, site: &Site) {
        if site.settings.zone.is_err() && self != Self::ALL {
            site.is_degraded.set(true);
        }
    }

    /// The name under which a read of these days is cached. `subject` is whatever else its answer depends on.
    pub(super) fn cache_name(self, question: Question, subject: &[u8]) -> Vec<u8> {
        let parts: [&[u8]; 4] = [
            &[question as u8],
            &self.first.0.to_le_bytes(),
            &self.last.0.to_le_bytes(),
            subject,
        ];
        parts.concat()
    }
}

/// The first byte of a cached read's name, which keeps the reads apart.
#[derive(Clone, Copy)]
#[repr(u8)]
pub enum Question {
    Total = b't',
    ByDay = b'd',
    ByMinute = b'm',
    Top = b'p',
}

fn parse_day(text: &[u8], argument: &str) -> Result<Day> {
    Day::parse(text)
        .ok_or_else(|| Error::Argument(format!("{argument} must be a day such as 2003-06-15")))
}
