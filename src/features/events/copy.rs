//! This host's copy of a row: read on first use, read again once it is a minute old, and standing alone
//! while the database is away.

use super::kind;
use super::name::Name;
use super::row::{self, AT, EXISTS, LIMIT, PERIOD, Row, TIMES};
use super::sql::{self, DELTAS};
use crate::day::DAY;
use crate::db::{Db, Patience};
use crate::error::Result;
use crate::flush::read::Read;
use crate::flush::rejected;
use crate::site::Site;
use crate::store::HasFields;
use crate::store::{Entry, Fate, Key, Lane, Record, Step};

const FRESH_FOR: i64 = 60;
/// While one process reads the row again, the others go on with the copy.
const READER_LEASE: i64 = 5;

pub struct Copy<'a> {
    pub key: Key<'a>,
    name: &'a Name<'a>,
    now: i64,
    record: Option<Record<'a>>,
}

#[inline(always)]
fn times(record: Record) -> [i64; 5] {
    std::array::from_fn(|n| record.word(TIMES + n) as i64)
}

#[inline(always)]
fn set_times(step: &mut Step, record: Record, times: [i64; 5]) {
    step.set_words(record, TIMES, &times.map(|time| time as u64));
}

impl<'a> Copy<'a> {
    #[inline(always)]
    pub(super) fn find(site: &Site, step: &Step<'a>, name: &'a Name, key: Key<'a>) -> Result<Self> {
        Ok(Self::of(site, name, key, step.find(kind::EVENT, key, 0)?))
    }

    #[inline(always)]
    fn of(site: &Site, name: &'a Name, key: Key<'a>, record: Option<Record<'a>>) -> Self {
        let copy = Self {
            key,
            name,
            now: site.now().0,
            record,
        };
        // A copy that could not be read again is leased anew every few seconds, and so never looks younger than this.
        let may_be_outdated = record.is_some() && !copy.is_younger_than(FRESH_FOR - READER_LEASE);
        if may_be_outdated && site.is_blocked(Lane::Reads(kind::EVENT_DELTA)) {
            site.is_degraded.set(true);
        }
        copy
    }

    /// A second's slack, for a process that read the clock just before another read the row.
    #[inline(always)]
    pub(super) fn is_younger_than(&self, seconds: i64) -> bool {
        self.record.is_some_and(|record| {
            (-1..seconds).contains(&self.now.wrapping_sub(record.word(AT) as i64))
        })
    }

    #[inline(always)]
    pub(super) fn existing(&self) -> Option<Record<'a>> {
        self.record.filter(|record| record.word(EXISTS) != 0)
    }

    #[inline(always)]
    pub fn is_reached(&self) -> Option<bool> {
        let Some(record) = self.existing() else {
            return Some(false);
        };
        row::is_reached(
            record.word(LIMIT) as i64,
            record.word(PERIOD) as i64,
            times(record),
            self.now,
        )
    }

    #[inline(always)]
    pub fn init(&mut self, step: &mut Step<'a>, limit: i64, period: i64) -> Result<()> {
        if self.existing().is_none() {
            let read_at = self
                .record
                .map_or(self.now - FRESH_FOR + READER_LEASE, |record| {
                    record.word(AT) as i64
                });
            self.install(
                step,
                Some(&Row {
                    spelling: self.name.spelling.into(),
                    limit,
                    period,
                    times: [0; 5],
                }),
                read_at,
            )?;
            self.delta(step)?;
        }
        Ok(())
    }

    #[inline(always)]
    pub fn shift(&mut self, step: &mut Step<'a>) -> Result<bool> {
        let Some(copy) = self.existing() else {
            return Ok(false);
        };
        let period = copy.word(PERIOD) as i64;
        for record in [copy, self.delta(step)?] {
            let earlier = row::plausible(times(record), period, self.now);
            set_times(step, record, row::shifted(earlier, self.now));
        }
        Ok(true)
    }

    pub fn reset(&mut self, step: &mut Step<'a>) -> Result<()> {
        let Some(copy) = self.existing() else {
            return Ok(());
        };
        let delta = self.delta(step)?;
        let reset_at = self.now.max(delta.word(AT) as i64) as u64;
        const _: () = assert!(AT == TIMES + 5);
        step.set_words(delta, TIMES, &[0, 0, 0, 0, 0, reset_at]);
        set_times(step, copy, [0; 5]);
        Ok(())
    }

    /// The live delta. It carries limit and period, so that it can insert the row if there is none.
    #[inline(always)]
    fn delta(&self, step: &mut Step<'a>) -> Result<Record<'a>> {
        match step.find(kind::EVENT_DELTA, self.key, 0)? {
            Some(delta) => Ok(delta),
            None => self.begin_delta(step),
        }
    }

    #[cold]
    fn begin_delta(&self, step: &mut Step<'a>) -> Result<Record<'a>> {
        let row = self.record.map(|record| Row {
            times: [0; 5],
            ..Row::of(&record.copy())
        });
        step.insert(
            kind::EVENT_DELTA,
            self.key,
            0,
            Fate::Kept,
            &Row::words(row.as_ref(), 0),
        )
    }

    #[cold]
    pub(super) fn install(
        &mut self,
        step: &mut Step<'a>,
        row: Option<&Row>,
        read_at: i64,
    ) -> Result<()> {
        self.record = Some(step.replace(
            kind::EVENT,
            self.key,
            0,
            self.fate(row.map(|row| row.period)),
            &Row::words(row, read_at),
        )?);
        Ok(())
    }

    /// A copy outlasts its period, since in an outage it is all that there is.
    fn fate(&self, period: Option<i64>) -> Fate {
        Fate::Lapses(crate::time::UnixTime(
            self.now + period.map_or(FRESH_FOR, |period| period.clamp(0, 36_500 * DAY) + DAY),
        ))
    }

    #[cold]
    fn lease(&self, step: &mut Step) -> Result<()> {
        let Some(record) = self.record else {
            return Ok(());
        };
        step.set_word(record, AT, (self.now - FRESH_FOR + READER_LEASE) as u64);
        step.set_fate(
            record,
            self.fate(self.existing().map(|record| record.word(PERIOD) as i64)),
        )
    }
}

/// Runs `act` in one step on a copy that is fresh or, failing that, on what there is.
#[inline(always)]
pub fn with_copy<'a, T>(
    site: &'a Site,
    name: &'a Name,
    mut act: impl FnMut(&mut Step<'a>, &mut Copy<'a>) -> Result<T>,
) -> Result<T> {
    let key = site.store.key(name.key());
    let mut has_asked = false;
    loop {
        let outcome = site.store.step(key.shard(), |step| {
            let mut copy = Copy::find(site, step, name, key)?;
            if has_asked || copy.is_younger_than(FRESH_FOR) {
                act(step, &mut copy).map(Some)
            } else {
                copy.lease(step).map(|()| None)
            }
        })?;
        match outcome {
            Some(value) => return Ok(value),
            None => {
                refresh(site, name, Patience::Page).unwrap_or_else(|error| site.degrade(&error))
            }
        }
        has_asked = true;
    }
}

/// Reads the row and applies what it lacks: deltas that were set aside, then sealed ones, then the live one.
#[cold]
pub(super) fn refresh(site: &Site, name: &Name, patience: Patience) -> Result<()> {
    let key = site.store.key(name.key());
    let query = |db: &mut Db, _: &[Entry]| {
        let row = sql::find(db, name, false)?;
        Ok(rejected::of_key(db, &DELTAS, key.bytes)?
            .iter()
            .fold(row, |row, delta| {
                Some(Row::merged(row, delta, site.now().0))
            }))
    };
    let read = Read {
        site,
        feature: &DELTAS,
        deltas: &|| site.store.entries_of(kind::EVENT_DELTA, key.bytes),
        query: &query,
    };
    read.accepted(patience, |snapshot, _| {
        site.store.step(key.shard(), |step| {
            if site.store.flush_mark(kind::EVENT_DELTA) != snapshot.mark {
                return Ok(None);
            }
            let mut deltas: Vec<_> = step
                .with_key(key)?
                .into_iter()
                .filter(|r| r.is(kind::EVENT_DELTA))
                .map(Record::copy)
                .collect();
            deltas.retain(|delta| snapshot.lacks(delta));
            deltas.sort_by_key(|delta| delta.batch().is_none());
            let row = deltas.iter().fold(snapshot.stored.clone(), |row, delta| {
                Some(Row::merged(row, delta, site.now().0))
            });
            Copy::find(site, step, name, key)?
                .install(step, row.as_ref(), site.now().0)
                .map(Some)
        })
    })
}

/// Has every copy read again on its next use.
pub fn outdate_copies(site: &Site) -> Result<()> {
    site.store.shards_with(kind::EVENT).try_for_each(|shard| {
        site.store.step(shard, |step| {
            step.all(kind::EVENT)?.into_iter().try_for_each(|record| {
                step.set_word(record, AT, 0);
                step.commit()
            })
        })
    })
}

/// Looks at a fresh copy without a full step. None if there is none, or its name is spelt much longer or shorter.
#[inline(always)]
pub(super) fn glance<T>(site: &Site, name: &Name, look: impl FnOnce(&Copy) -> T) -> Option<T> {
    let key = site.store.key(name.key());
    site.store.quick(
        (
            kind::EVENT,
            0,
            super::row::SPELLING + 1 + name.spelling.len().div_ceil(8),
        ),
        key,
        #[inline(always)]
        |_, record| {
            let copy = Copy::of(site, name, key, Some(record));
            copy.is_younger_than(FRESH_FOR).then(|| look(&copy))
        },
    )
}
