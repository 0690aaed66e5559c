//! A row of `ceventlog`, and what can happen to it.

use crate::store::HasFields;
use crate::store::{Entry, with_bytes};
use crate::trusted_time::TOLERANCE;

/// The words of a copy or a delta.
pub const EXISTS: usize = 0;
pub const LIMIT: usize = 1;
pub const PERIOD: usize = 2;
pub const TIMES: usize = 3;
/// In a copy, when it was read. In a delta, the time of its reset, or 0.
pub const AT: usize = 8;
pub const SPELLING: usize = 9;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Row {
    pub spelling: Vec<u8>,
    pub limit: i64,
    pub period: i64,
    /// Newest first; 0 for none.
    pub times: [i64; 5],
}

/// Puts a time in its place, ahead of equal ones. The oldest falls off.
#[inline(always)]
pub fn shifted(times: [i64; 5], time: i64) -> [i64; 5] {
    let place = times.iter().position(|&other| other <= time).unwrap_or(5);
    std::array::from_fn(|n| {
        if n < place {
            times[n]
        } else if n == place {
            time
        } else {
            times[n - 1]
        }
    })
}

/// Leaves out the times that only a wrong clock can have written, which would hold the limit until they had come.
#[inline(always)]
pub fn plausible(times: [i64; 5], period: i64, now: i64) -> [i64; 5] {
    let latest = now.saturating_add(period.max(TOLERANCE.0));
    if times.iter().all(|&time| time <= latest) {
        return times;
    }
    only(times, |time| time <= latest)
}

#[cold]
fn only(times: [i64; 5], is_kept: impl Fn(i64) -> bool) -> [i64; 5] {
    let mut kept = times.into_iter().filter(|&time| is_kept(time));
    std::array::from_fn(|_| kept.next().unwrap_or(0))
}

/// Still true at exactly `period` seconds, as in the original. None for a limit outside 1 to 5.
#[inline(always)]
pub fn is_reached(limit: i64, period: i64, times: [i64; 5], now: i64) -> Option<bool> {
    let times = plausible(times, period, now);
    let time = *times.get(usize::try_from(limit).ok()?.checked_sub(1)?)?;
    Some(time != 0 && now.saturating_sub(time) <= period)
}

impl Row {
    pub fn of(entry: &Entry) -> Self {
        let times = std::array::from_fn(|n| entry.word(TIMES + n) as i64);
        Self {
            spelling: entry.bytes(SPELLING),
            limit: entry.word(LIMIT) as i64,
            period: entry.word(PERIOD) as i64,
            times,
        }
    }

    /// The value of a copy or a delta. With no row, of a copy that says so.
    pub fn words(row: Option<&Self>, at: i64) -> Vec<u64> {
        let (exists, row) = (row.is_some(), row.cloned().unwrap_or_default());
        let words = [
            &[exists.into(), row.limit, row.period],
            &row.times[..],
            &[at],
        ]
        .concat();
        with_bytes(
            &words
                .into_iter()
                .map(|word| word as u64)
                .collect::<Vec<_>>(),
            &row.spelling,
        )
    }

    pub fn shift(&mut self, now: i64) {
        self.times = shifted(plausible(self.times, self.period, now), now);
    }

    pub fn is_reached(&self, now: i64) -> Option<bool> {
        is_reached(self.limit, self.period, self.times, now)
    }

    /// A row with one host's changes. A reset removes only times up to its own, so other hosts' later shifts stay.
    pub fn merged(row: Option<Self>, delta: &Entry, now: i64) -> Self {
        let (changes, reset) = (Self::of(delta), delta.word(AT) as i64);
        let mut row = row.unwrap_or_else(|| Self {
            times: [0; 5],
            ..changes.clone()
        });
        row.times = plausible(row.times, row.period, now);
        if reset != 0 {
            row.times = only(row.times, |time| time > reset);
        }
        let shifts = plausible(changes.times, row.period, now);
        for time in shifts.into_iter().rev().filter(|&time| time != 0) {
            row.times = shifted(row.times, time);
        }
        row
    }
}
