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
use crate::flush::read::{KEPT_FOR, Provenance, cache_key, making_room};
use crate::site::kind::CACHE;
use crate::site::{FiledDay, Site};
use crate::store::{Entry, Field, HasFields, Key, Lifetime, Record, Step};

// The record, in which its `Provenance` follows these. Its tag is a hash of the days.
const FLUSHED: Field<i64> = Field::at(0);
const DAYS: Field<Days> = Field::at(1);
const WORDS: usize = Provenance::WORDS;

/// More would not fit into the step that removes a delta.
const MAX_FIGURES_A_DELTA: usize = 48;

#[derive(Clone, Copy, Default)]
pub struct Figure {
    pub flushed: i64,
    pub provenance: Provenance,
}

/// One key over some days, and where its records are.
pub struct Counter<'k> {
    pub key: Key<'k>,
    pub days: Days,
    /// The key of its figures.
    digest: [u8; 16],
}

impl<'k> Counter<'k> {
    #[inline(always)]
    pub fn new(site: &Site, key: &'k [u8], days: Days) -> Self {
        let key = site.store.key(key);
        Self {
            key,
            days,
            digest: cache_key(site, HITS, key),
        }
    }

    /// Its total, and the provenance of its figure, if it has one and finding that needs no wait.
    #[inline(always)]
    pub fn at_a_glance(&self, site: &Site) -> Option<(i64, Provenance)> {
        let figure_key = site.store.key(&self.digest);
        site.store.glance(
            self.key.shard(),
            #[inline(always)]
            |glance| {
                let record = glance.find((CACHE, self.days.tag(), WORDS), figure_key)?;
                let figure = self.figure_in(record)?;
                let mut total = figure.flushed;
                glance.each(
                    (HITS, VALUE_WORDS),
                    self.key,
                    #[inline(always)]
                    |delta| total = total.saturating_add(hits_on(self.days, delta)),
                )?;
                Some((total, figure.provenance))
            },
        )
    }

    /// `step` is in the key's shard, as it is for the other methods.
    pub fn figure(&self, step: &Step) -> Result<Option<Figure>> {
        let record = step.find(CACHE, step.key(&self.digest), self.days.tag())?;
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
            provenance: Provenance::of(&record),
        })
    }

    /// With no room for it, nothing is saved.
    pub fn save(&self, site: &Site, step: &mut Step, figure: Figure) -> Result<()> {
        let value = figure
            .provenance
            .to_fields::<WORDS>()
            .with(FLUSHED, figure.flushed)
            .with(DAYS, self.days);
        let key = step.key(&self.digest);
        let lifetime = Lifetime::Expires(site.now() + KEPT_FOR);
        making_room(site, step, key, |step| {
            step.replace(CACHE, key, self.days.tag(), lifetime, &value)?;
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
            if record.is(HITS) && wanted(record.lifetime().batch()) {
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
    let digest = cache_key(site, HITS, step.key(&delta.key));
    let is_affected =
        |record: &Record| record.is(CACHE) && record.get(DAYS).contains(day_of(delta));
    let mut figures = step.with_key(step.key(&digest))?;
    figures.retain(is_affected);
    while figures.len() > MAX_FIGURES_A_DELTA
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
