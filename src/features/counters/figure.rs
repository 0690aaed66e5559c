//! A figure: a key's flushed hits over some days, cached in the shard of the key's deltas.
//!
//! The key's total is always its figure plus all of its deltas in the store, sealed or not:
//!
//! - A figure is not cached while one of the key's deltas has landed and is not acknowledged.
//! - The step that removes a landed delta adds it to the figure.
//!
//! So a flush never sends a reader to the database, and a kill leaves the sum as it was.

use super::days::Days;
use super::kind::HITS;
use super::record::{COUNT, VALUE_WORDS, count, day_of};
use crate::error::Result;
use crate::flush::read::{KEPT_FOR, Standing, making_room};
use crate::site::kind::CACHE;
use crate::site::{FiledDay, Site};
use crate::store::{Entry, Fate, Field, Fields, FitsWord, HasFields, Key, Record, Step};
use crate::time::UnixTime;

// The record. Its tag is a hash of the days.
const FLUSHED: Field<i64> = Field::at(0);
const DAYS: Field<Days> = Field::at(1);
const STAMP: Field<u64> = Field::at(2);
const REVISION: Field<u64> = Field::at(3);
const READ_AT: Field<UnixTime> = Field::at(4);
const UNDERTAKEN_AT: Field<UnixTime> = Field::at(5);
const FAILED_AT: Field<UnixTime> = Field::at(6);
const WORDS: usize = 7;

/// More would not fit into the step that removes a delta.
const MOST_FIGURES_A_DELTA: usize = 48;

#[derive(Clone, Copy, Default)]
pub struct Figure {
    pub flushed: i64,
    pub standing: Standing,
    /// When a request last undertook to read it again.
    pub undertaken_at: UnixTime,
    /// When that last failed.
    pub failed_at: UnixTime,
}

/// One key over some days, and where its records are.
pub struct Counter<'k> {
    pub key: Key<'k>,
    pub days: Days,
    /// The key of its figures.
    digest: [u8; 16],
}

/// As for every cached read: the kind of delta, and then a digest.
#[inline(always)]
fn digest_of(site: &Site, key: Key) -> [u8; 16] {
    let mut digest = site.store.quick_digest(key);
    digest[0] = HITS.number();
    digest
}

impl<'k> Counter<'k> {
    #[inline(always)]
    pub fn new(site: &Site, key: &'k [u8], days: Days) -> Self {
        let key = site.store.key(key);
        Self {
            key,
            days,
            digest: digest_of(site, key),
        }
    }

    #[inline(always)]
    fn tag(&self) -> u32 {
        (self.days.to_word().wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as u32
    }

    /// Its total, and the standing of its figure, if it has one and finding that needs no wait.
    #[inline(always)]
    pub fn at_a_glance(&self, site: &Site) -> Option<(i64, Standing)> {
        let figure_key = site.store.key(&self.digest);
        site.store.glance(
            self.key.shard(),
            #[inline(always)]
            |glance| {
                let record = glance.find((CACHE, self.tag(), WORDS), figure_key)?;
                let figure = self.figure_in(record)?;
                let mut total = figure.flushed;
                glance.each(
                    (HITS, VALUE_WORDS),
                    self.key,
                    #[inline(always)]
                    |delta| total = total.saturating_add(hits_on(self.days, delta)),
                )?;
                Some((total, figure.standing))
            },
        )
    }

    /// `step` is in the key's shard, as it is for the other methods.
    pub fn figure(&self, step: &Step) -> Result<Option<Figure>> {
        let record = step.find(CACHE, step.key(&self.digest), self.tag())?;
        Ok(record.and_then(|record| self.figure_in(record)))
    }

    /// None for a figure of other days that have the same tag.
    #[inline(always)]
    fn figure_in(&self, record: Record) -> Option<Figure> {
        if record.get(DAYS) != self.days {
            return None;
        }
        Some(Figure {
            flushed: record.get(FLUSHED),
            standing: Standing {
                stamp: record.get(STAMP),
                revision: record.get(REVISION),
                read_at: record.get(READ_AT),
            },
            undertaken_at: record.get(UNDERTAKEN_AT),
            failed_at: record.get(FAILED_AT),
        })
    }

    /// With no room for it, nothing is saved.
    pub fn save(&self, site: &Site, step: &mut Step, figure: Figure) -> Result<()> {
        let value = Fields::<WORDS>::ZEROES
            .with(FLUSHED, figure.flushed)
            .with(DAYS, self.days)
            .with(STAMP, figure.standing.stamp)
            .with(REVISION, figure.standing.revision)
            .with(READ_AT, figure.standing.read_at)
            .with(UNDERTAKEN_AT, figure.undertaken_at)
            .with(FAILED_AT, figure.failed_at);
        let key = step.key(&self.digest);
        let fate = Fate::Lapses(site.now() + KEPT_FOR);
        making_room(site, step, key, |step| {
            step.replace(CACHE, key, self.tag(), fate, &value)?;
            Ok(())
        })
    }

    /// The hits of those of its deltas whose batch, or lack of one, is `wanted`.
    pub fn in_store(&self, step: &Step, wanted: impl Fn(Option<u64>) -> bool) -> Result<i64> {
        hits_in_store(step, self.key, self.days, wanted)
    }
}

#[inline(always)]
pub fn hits_in_store(
    step: &Step,
    key: Key,
    days: Days,
    wanted: impl Fn(Option<u64>) -> bool,
) -> Result<i64> {
    let mut hits: i64 = 0;
    step.each_with_key(
        key,
        #[inline(always)]
        |record| {
            if record.is(HITS) && wanted(record.fate().batch()) {
                hits = hits.saturating_add(hits_on(days, record));
            }
        },
    )?;
    Ok(hits)
}

#[inline(always)]
fn hits_on(days: Days, delta: Record) -> i64 {
    if days.contains(FiledDay(delta.tag() as i32)) {
        delta.get(COUNT)
    } else {
        0
    }
}

/// Adds a delta that has landed to its key's figures, in the step that removes it.
pub fn take_in(site: &Site, step: &mut Step, delta: &Entry) -> Result<()> {
    if step.bytes_of(CACHE) == 0 {
        return Ok(());
    }
    let digest = digest_of(site, step.key(&delta.key));
    let is_affected =
        |record: &Record| record.is(CACHE) && record.get(DAYS).contains(day_of(delta));
    let mut figures = step.with_key(step.key(&digest))?;
    figures.retain(is_affected);
    while figures.len() > MOST_FIGURES_A_DELTA
        && let Some(figure) = figures.pop()
    {
        step.remove(figure);
        step.commit()?;
    }
    for figure in figures {
        step.set(
            figure,
            FLUSHED,
            figure.get(FLUSHED).saturating_add(count(delta)),
        );
    }
    Ok(())
}
