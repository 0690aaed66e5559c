//! The time of the current call, and the site's days.

use super::Site;
use super::moment::{FiledDay, Moment, local_time};
use crate::error::Result;
use crate::sys::clock::Clock;
use crate::time::{Day, LocalTime, UnixTime};

impl Site {
    /// Also takes the clock's reading as the time of the calls that follow.
    pub fn set_clock(&self, clock: Clock) {
        self.store.clock.set(clock);
        let now = Moment::new(clock.now(), &self.settings, self.runtime);
        self.now.set(now);
    }

    #[inline(always)]
    pub fn clock(&self) -> Clock {
        self.store.clock.get()
    }

    /// When the current call began.
    #[inline(always)]
    pub fn now(&self) -> UnixTime {
        self.now.get().time
    }

    /// The same, in whole minutes since 1970.
    #[inline(always)]
    pub fn minute(&self) -> i64 {
        self.now.get().minute
    }

    /// The same, on the site's wall clock.
    #[inline(always)]
    pub fn local_now(&self) -> LocalTime {
        self.now.get().local_time
    }

    pub fn today(&self) -> Day {
        self.local_now().day()
    }

    /// What a hit of this moment is filed under.
    #[inline(always)]
    pub fn filed_today(&self) -> FiledDay {
        self.now.get().filed_day
    }

    /// Fails while the zone is bad. It may ask the runtime, so it is not for use in a step.
    pub fn day_at(&self, time: UnixTime) -> Result<Day> {
        self.settings.require_zone()?;
        Ok(local_time(time, &self.settings, self.runtime).day())
    }

    /// Like `day_at`, for what a hit was filed under.
    pub fn place(&self, filed: FiledDay) -> Result<Day> {
        match filed.if_placed() {
            Some(day) => Ok(day),
            None => self.day_at(filed.start()),
        }
    }
}
