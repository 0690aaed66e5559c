//! The checked arguments of `tally_allow()`, `tally_limit()` and `tally_notify()`.

use super::window::Attempt;
use crate::error::{Error, Result};
use crate::time::Seconds;

/// The largest limit that a log can hold.
pub const MAX_EXACT_LIMIT: u32 = 10_000;
/// Fifty years.
pub const MAX_PERIOD: Seconds = Seconds(1_577_880_000);

/// An attempt of `cost` passes if it brings the cost of the last `period` to no more than `limit`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Rule {
    pub limit: u32,
    pub period: Seconds,
    /// 0 for a peek, which is answered as a cost of 1 would be, and uses nothing up.
    pub cost: u32,
}

impl Rule {
    /// Checks the arguments of a PHP call.
    pub fn new(limit: i64, period: i64, cost: i64) -> Result<Self> {
        Self::checked(limit, period, cost).map_err(|mistake| Error::Argument(mistake.into()))
    }

    /// Like `new`, but allocates nothing, even for a mistake.
    #[inline(always)]
    pub fn checked(limit: i64, period: i64, cost: i64) -> std::result::Result<Self, &'static str> {
        if limit < 1 {
            return Err("$limit must be 1 or more");
        }
        if limit > i64::from(MAX_EXACT_LIMIT) {
            return Err(
                "$limit must be at most 10000; for more, use Tally\\Limit or tally_bucket()",
            );
        }
        if !(1..=MAX_PERIOD.0).contains(&period) {
            return Err("$period must be from 1 second to 50 years");
        }
        if !(0..=limit).contains(&cost) {
            return Err("$cost must be from 0 to $limit");
        }
        Ok(Self {
            limit: limit as u32,
            period: Seconds(period),
            cost: cost as u32,
        })
    }

    #[inline(always)]
    pub fn attempt(self) -> Attempt {
        Attempt::new(self.limit.into(), self.period, self.cost.into())
    }
}
