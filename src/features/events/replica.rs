//! This host's replica of an event. It is read on first use, is read again once it is a minute old, and stands alone
//! while the database is away.

use super::event::Event;
use super::kind;
use super::layout::{self, EXISTS, LIMIT, PERIOD, READ_AT, SPELLING, TAG, TIMES, times_in};
use super::name::Name;
use super::times::{self, NO_TIMES, Reached};
use crate::error::Result;
use crate::site::Site;
use crate::store::{BackOffScope, HasFields, Key, Lifetime, Record, Step};
use crate::time::{Seconds, UnixTime};

const FRESH_FOR: Seconds = Seconds::MINUTE;
/// While one process reads the row again, the others go on with the replica for this long.
const READER_LEASE: Seconds = Seconds(5);
/// The age that a lease gives a replica, so that it is fresh until the lease ends.
const LEASED_AGE: Seconds = Seconds(FRESH_FOR.0 - READER_LEASE.0);
/// For a process that read the clock just before another read the row.
const SLACK: Seconds = Seconds(1);
/// A period is whatever the application passed, and a replica is not kept for more of it than this.
const MAX_PERIOD: Seconds = Seconds::days(36_500);

/// A replica as one call sees it, while its shard is locked.
pub struct Replica<'a> {
    key: Key<'a>,
    name: &'a Name<'a>,
    now: UnixTime,
    /// None if this host knows nothing of the event. A record may also say that there is no such event.
    record: Option<Record<'a>>,
}

impl<'a> Replica<'a> {
    #[inline(always)]
    pub(super) fn find(site: &Site, step: &Step<'a>, name: &'a Name, key: Key<'a>) -> Result<Self> {
        let record = step.find(kind::EVENT, key, TAG)?;
        Ok(Self::of(site, name, key, record))
    }

    /// Also marks the request as degraded, if the replica is standing in for a database that cannot be read.
    #[inline(always)]
    fn of(site: &Site, name: &'a Name, key: Key<'a>, record: Option<Record<'a>>) -> Self {
        let replica = Self {
            key,
            name,
            now: site.now(),
            record,
        };
        // A replica that could not be read again is leased anew every few seconds, and so never looks younger.
        let may_be_outdated = record.is_some() && !replica.is_younger_than(LEASED_AGE);
        if may_be_outdated && site.is_blocked(BackOffScope::Reads(kind::EVENT_DELTA)) {
            site.is_degraded.set(true);
        }
        replica
    }

    #[inline(always)]
    pub(super) fn is_fresh(&self) -> bool {
        self.is_younger_than(FRESH_FOR)
    }

    /// False also for a replica from the future, which shows that the clock has stepped back.
    #[inline(always)]
    pub(super) fn is_younger_than(&self, limit: Seconds) -> bool {
        let Some(record) = self.record else {
            return false;
        };
        // Every call comes here, and wrapping is quicker than `since`. An age that wraps is out of range anyway.
        let age = self.now.0.wrapping_sub(record.get(READ_AT).0);
        (-SLACK.0..limit.0).contains(&age)
    }

    /// Whether there is such an event, as far as this host knows.
    #[inline(always)]
    pub(super) fn exists(&self) -> bool {
        self.existing().is_some()
    }

    #[inline(always)]
    fn existing(&self) -> Option<Record<'a>> {
        self.record.filter(|record| record.get(EXISTS))
    }

    #[inline(always)]
    pub fn is_reached(&self) -> Reached {
        let Some(record) = self.existing() else {
            return Reached::No;
        };
        let limit = record.get(LIMIT);
        let period = record.get(PERIOD);
        times::is_reached(limit, period, times_in(&record), self.now)
    }

    /// Creates the event, unless it exists.
    #[inline(always)]
    pub fn init(&mut self, step: &mut Step<'a>, limit: i64, period: Seconds) -> Result<()> {
        if self.exists() {
            return Ok(());
        }
        let read_at = match self.record {
            Some(record) => record.get(READ_AT),
            // The database could not be asked, so it is asked again in a moment.
            None => self.now - LEASED_AGE,
        };
        let event = Event::new(self.name.spelling, limit, period);
        let record = self.install(step, Some(&event), read_at)?;
        // Even a delta with no times has the next flush insert the row.
        self.live_delta(step, record)?;
        Ok(())
    }

    /// Records that the event happens now. Returns whether there is such an event.
    #[inline(always)]
    pub fn shift(&mut self, step: &mut Step<'a>) -> Result<bool> {
        let Some(replica) = self.existing() else {
            return Ok(false);
        };
        let period = replica.get(PERIOD);
        let delta = self.live_delta(step, replica)?;
        for record in [replica, delta] {
            let earlier = times::plausible(times_in(&record), period, self.now);
            step.set_together(record, TIMES, times::shifted(earlier, self.now));
        }
        Ok(true)
    }

    pub fn reset(&mut self, step: &mut Step<'a>) -> Result<()> {
        let Some(replica) = self.existing() else {
            return Ok(());
        };
        let delta = self.live_delta(step, replica)?;
        layout::reset_delta(step, delta, self.now);
        step.set_together(replica, TIMES, NO_TIMES);
        Ok(())
    }

    /// The delta that is not sealed, which is begun if there is none.
    #[inline(always)]
    fn live_delta(&self, step: &mut Step<'a>, replica: Record) -> Result<Record<'a>> {
        match step.find(kind::EVENT_DELTA, self.key, TAG)? {
            Some(delta) => Ok(delta),
            None => self.begin_delta(step, replica),
        }
    }

    /// A delta carries limit and period, so that the flush can insert the row if there is none.
    #[cold]
    fn begin_delta(&self, step: &mut Step<'a>, replica: Record) -> Result<Record<'a>> {
        let mut event = layout::event_in(&replica);
        event.reset();
        let value = layout::delta_value(&event);
        step.insert(kind::EVENT_DELTA, self.key, TAG, Lifetime::Kept, &value)
    }

    /// Makes the replica hold `event` or, with None, say that there is no such event.
    #[cold]
    pub(super) fn install(
        &mut self,
        step: &mut Step<'a>,
        event: Option<&Event>,
        read_at: UnixTime,
    ) -> Result<Record<'a>> {
        let lifetime = self.lifetime(event.map(|event| event.period));
        let value = layout::replica_value(event, read_at);
        let record = step.replace(kind::EVENT, self.key, TAG, lifetime, &value)?;
        self.record = Some(record);
        Ok(record)
    }

    /// Has the replica pass for fresh a little longer, so that only this process reads the row again.
    #[cold]
    pub(super) fn lease(&self, step: &mut Step) -> Result<()> {
        let Some(record) = self.record else {
            return Ok(());
        };
        step.set(record, READ_AT, self.now - LEASED_AGE);
        let period = self.existing().map(|record| record.get(PERIOD));
        step.set_lifetime(record, self.lifetime(period))
    }

    /// `period` is None if there is no such event.
    fn lifetime(&self, period: Option<Seconds>) -> Lifetime {
        let kept_for = match period {
            // A replica outlasts its period, since in an outage it is all that there is.
            Some(period) => period.clamp(Seconds::ZERO, MAX_PERIOD) + Seconds::DAY,
            None => FRESH_FOR,
        };
        Lifetime::Expires(self.now + kept_for)
    }
}

/// Looks at a fresh replica by the store's fast path. Returns None if there is none to be had that way.
///
/// The fast path has to know the record's length, so it also misses one whose name is spelt much longer or shorter.
#[inline(always)]
pub(super) fn glance<T>(site: &Site, name: &Name, look: impl FnOnce(&Replica) -> T) -> Option<T> {
    let key = site.store.key(name.key());
    let words = SPELLING.value_words(name.spelling.len());
    site.store.fast_step(
        (kind::EVENT, TAG, words),
        key,
        #[inline(always)]
        |_, record| {
            let replica = Replica::of(site, name, key, Some(record));
            if replica.is_fresh() {
                Some(look(&replica))
            } else {
                None
            }
        },
    )
}
