//! An event's five latest times, and the rules that read and change them.

use crate::time::{Seconds, UnixTime};
use crate::trusted_time::TOLERANCE;
use std::cmp::Ordering;

pub const PLACES: usize = 5;

/// Newest first, with `NEVER` in the places that are not in use.
pub type Times = [UnixTime; PLACES];

pub const NEVER: UnixTime = UnixTime::EPOCH;
pub const NO_TIMES: Times = [NEVER; PLACES];

/// Whether an event has happened as often within its period as its limit allows.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reached {
    No,
    Yes,
    /// The limit is not from 1 to 5.
    CannotTell,
}

impl Reached {
    #[inline(always)]
    pub fn if_known(self) -> Option<bool> {
        match self {
            Self::No => Some(false),
            Self::Yes => Some(true),
            Self::CannotTell => None,
        }
    }
}

/// Puts a time in its place, ahead of equal ones. The oldest falls off.
#[inline(always)]
pub fn shifted(times: Times, time: UnixTime) -> Times {
    let new_place = times.iter().position(|&other| other <= time);
    let new_place = new_place.unwrap_or(PLACES);
    std::array::from_fn(|place| match place.cmp(&new_place) {
        Ordering::Less => times[place],
        Ordering::Equal => time,
        Ordering::Greater => times[place - 1],
    })
}

/// Leaves out the times that only a wrong clock can have written, which would hold the limit until they had come.
#[inline(always)]
pub fn plausible(times: Times, period: Seconds, now: UnixTime) -> Times {
    let latest = now + period.max(TOLERANCE);
    if times.iter().all(|&time| time <= latest) {
        return times;
    }
    only(times, |time| time <= latest)
}

/// The times that are kept, moved up to the first places.
#[cold]
pub fn only(times: Times, is_kept: impl Fn(UnixTime) -> bool) -> Times {
    let mut kept = times.into_iter().filter(|&time| is_kept(time));
    std::array::from_fn(|_| kept.next().unwrap_or(NEVER))
}

/// A time that is exactly `period` old still counts, as it did in the extension that Tally replaces.
#[inline(always)]
pub fn is_reached(limit: i64, period: Seconds, times: Times, now: UnixTime) -> Reached {
    let times = plausible(times, period, now);
    if !(1..=PLACES as i64).contains(&limit) {
        return Reached::CannotTell;
    }
    let oldest_needed = times[limit as usize - 1];
    if oldest_needed != NEVER && now.since(oldest_needed) <= period {
        Reached::Yes
    } else {
        Reached::No
    }
}
