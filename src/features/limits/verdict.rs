//! What is asked of a limit, and what it answers.

use crate::error::{Error, Result};

pub const MOST_LIMIT: i64 = 10_000;
/// Fifty years.
const LONGEST_PERIOD: i64 = 1_577_880_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Rule {
    pub limit: u32,
    /// Seconds.
    pub period: u32,
    pub cost: u32,
}

impl Rule {
    pub fn new(limit: i64, period: i64, cost: i64) -> Result<Self> {
        Self::checked(limit, period, cost).map_err(|mistake| Error::Argument(mistake.into()))
    }

    /// Allocates nothing, even for a mistake.
    #[inline(always)]
    pub fn checked(limit: i64, period: i64, cost: i64) -> std::result::Result<Self, &'static str> {
        match () {
            _ if limit < 1 => Err("$limit must be 1 or more"),
            _ if limit > MOST_LIMIT => {
                Err("$limit must be at most 10000; for more, use tally_bucket()")
            }
            _ if !(1..=LONGEST_PERIOD).contains(&period) => {
                Err("$period must be from 1 second to 50 years")
            }
            _ if !(0..=limit).contains(&cost) => Err("$cost must be from 0 to $limit"),
            _ => Ok(Self {
                limit: limit as u32,
                period: period as u32,
                cost: cost as u32,
            }),
        }
    }

    #[inline(always)]
    pub fn millis(self) -> i64 {
        i64::from(self.period) * 1000
    }

    /// The most that may have been used for this attempt to pass. A cost of 0 is answered as 1 would be.
    #[inline(always)]
    pub fn room(self) -> u32 {
        self.limit - self.cost.max(1)
    }

    #[inline(always)]
    pub fn allowed(self, used: u32) -> Verdict {
        Verdict::allow(self.limit.into(), (self.limit - used - self.cost).into())
    }

    #[inline(always)]
    pub fn refused(self, used: u32, wait_millis: i64) -> Verdict {
        Verdict::refuse(
            self.limit.into(),
            self.limit.saturating_sub(used).into(),
            wait_millis,
        )
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Verdict {
    pub allowed: bool,
    pub limit: i64,
    pub remaining: i64,
    /// Milliseconds until this attempt would pass.
    pub wait: i64,
    pub degraded: bool,
}

impl Verdict {
    #[inline(always)]
    pub fn allow(limit: i64, remaining: i64) -> Self {
        Self {
            allowed: true,
            limit,
            remaining,
            wait: 0,
            degraded: false,
        }
    }

    #[inline(always)]
    pub fn refuse(limit: i64, remaining: i64, wait: i64) -> Self {
        Self {
            allowed: false,
            limit,
            remaining,
            wait,
            degraded: false,
        }
    }

    /// The answer when the store could not give one. A lack of room refuses, since a client could cause it.
    #[cold]
    pub fn without_store(limit: i64, cost: i64, error: &Error, fail_open: bool) -> Self {
        let allowed = fail_open && !matches!(error, Error::Full(_));
        Self {
            degraded: true,
            ..if allowed {
                Self::allow(limit, limit - cost)
            } else {
                Self::refuse(limit, 0, 1000)
            }
        }
    }

    /// Whole seconds, rounded up.
    pub fn retry_after(self) -> i64 {
        self.wait.saturating_add(999) / 1000
    }
}
