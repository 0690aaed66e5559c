//! An event, wherever it is kept, and what can happen to it.

use super::times::{self, NEVER, NO_TIMES, Reached, Times};
use crate::time::{Seconds, UnixTime};

/// A row of `ceventlog`, less its uid.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Event {
    /// Its name, as whoever created it wrote that.
    pub spelling: Vec<u8>,
    pub limit: i64,
    pub period: Seconds,
    pub times: Times,
}

/// What one host has done to an event between two flushes.
#[derive(Debug, Clone)]
pub struct Changes {
    /// The event as it would be had it begun with no times. It has only the shifts that followed the last reset.
    pub event: Event,
    pub reset_at: Option<UnixTime>,
}

impl Event {
    /// An event that has not happened yet.
    pub fn new(spelling: &[u8], limit: i64, period: Seconds) -> Self {
        Self {
            spelling: spelling.into(),
            limit,
            period,
            times: NO_TIMES,
        }
    }

    pub fn shift(&mut self, now: UnixTime) {
        let earlier = times::plausible(self.times, self.period, now);
        self.times = times::shifted(earlier, now);
    }

    pub fn reset(&mut self) {
        self.times = NO_TIMES;
    }

    pub fn is_reached(&self, now: UnixTime) -> Reached {
        times::is_reached(self.limit, self.period, self.times, now)
    }

    /// An event with one host's changes applied. If there is none yet, the changes create it.
    pub fn merged(stored: Option<Self>, changes: &Changes, now: UnixTime) -> Self {
        let changed = &changes.event;
        let mut event = match stored {
            Some(event) => event,
            None => Self::new(&changed.spelling, changed.limit, changed.period),
        };
        event.times = times::plausible(event.times, event.period, now);
        // A reset removes only the times up to its own, so that other hosts' later shifts stay.
        if let Some(reset_at) = changes.reset_at {
            event.times = times::only(event.times, |time| time > reset_at);
        }
        let shifts = times::plausible(changed.times, event.period, now);
        for time in shifts.into_iter().rev() {
            if time != NEVER {
                event.times = times::shifted(event.times, time);
            }
        }
        event
    }
}
