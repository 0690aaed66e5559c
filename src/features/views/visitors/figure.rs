//! A key's visitors over some days, cached in the shard of the key's deltas.
//!
//! A blob holds what is [`Flushed`], and the step that removes a landed delta merges that into it. A small record beside
//! the blob holds the total with the deltas, which serves until one of those changes.

use super::record::CHANGES;
use super::stored::Sketches;
use crate::error::Result;
use crate::features::counters::{Days, day_of};
use crate::features::views::kind::VISITORS;
use crate::flush::read::{KEPT_FOR, Provenance, cache_key, making_room};
use crate::site::kind::CACHE;
use crate::site::{FiledDay, Site};
use crate::store::{Entry, Field, FitsWord, HasFields, Key, Lifetime, Record, Step};
use serde::{Deserialize, Serialize};

// The small record, which has its `Provenance` between these. Its tag is a hash of the days.
const TOTAL: Field<i64> = Field::at(0);
const DAYS: Field<Days> = Field::at(1);
/// The sum of the deltas' changes at which `TOTAL` was worked out. It only rises, until a delta is removed.
const TOTAL_AT_CHANGES: Field<i64> = Field::at(Provenance::WORDS);
/// The key had this many views when they were last read.
const VIEWS: Field<i64> = Field::at(Provenance::WORDS + 1);
const WORDS: usize = Provenance::WORDS + 2;
const NO_TOTAL: i64 = -1;

#[derive(Default, Serialize, Deserialize)]
pub struct Flushed {
    pub visitors: i64,
    pub sketches: Sketches,
}

impl Flushed {
    fn merge(&mut self, delta: &Entry) {
        self.visitors = self.visitors.saturating_add(self.sketches.merge(delta));
    }

    pub fn total_with(mut self, deltas: &[Entry]) -> i64 {
        for delta in deltas {
            self.merge(delta);
        }
        self.visitors
    }
}

/// What the store knows.
pub struct Known {
    pub total: i64,
    /// It has had this many views at least.
    pub views: i64,
    pub provenance: Provenance,
}

/// One key over some days, and where its records are. Its methods take a step in the key's shard.
pub struct Figure<'a> {
    site: &'a Site,
    pub key: Key<'a>,
    days: Days,
    digest: [u8; 16],
}

impl<'a> Figure<'a> {
    #[inline(always)]
    pub fn new(site: &'a Site, key: &'a [u8], days: Days) -> Self {
        let key = site.store.key(key);
        Self {
            site,
            key,
            days,
            digest: cache_key(site, VISITORS, key),
        }
    }

    #[inline(always)]
    pub fn known(&self, step: &mut Step) -> Result<Known> {
        let record = self.record(step)?;
        let mut changes: i64 = 0;
        self.each_delta(step, |delta| {
            changes = changes.wrapping_add(delta.get(CHANGES))
        })?;
        match record {
            Some(record) if record.get(TOTAL_AT_CHANGES) == changes => Ok(Known {
                total: record.get(TOTAL),
                views: record.get(VIEWS),
                provenance: Provenance::of(&record),
            }),
            _ => self.work_out(step, record, changes),
        }
    }

    #[inline(never)]
    fn work_out(&self, step: &mut Step, record: Option<Record>, changes: i64) -> Result<Known> {
        let deltas = self.deltas(step)?;
        let flushed = record.and(self.flushed(step)?);
        let is_sound = flushed
            .as_ref()
            .is_some_and(|flushed| deltas.iter().all(|delta| flushed.sketches.cover(delta)));
        let total = flushed.unwrap_or_default().total_with(&deltas);
        let mut provenance = record
            .map(|record| Provenance::of(&record))
            .unwrap_or_default();
        match record {
            Some(record) if is_sound => {
                step.set(record, TOTAL, total);
                step.set(record, TOTAL_AT_CHANGES, changes);
            }
            _ => provenance.standing = Default::default(),
        }
        let views = record.map_or(0, |record| record.get(VIEWS));
        Ok(Known {
            total,
            views,
            provenance,
        })
    }

    /// Those on its days, sealed or not.
    pub fn deltas(&self, step: &Step) -> Result<Vec<Entry>> {
        let mut deltas = Vec::new();
        self.each_delta(step, |delta| deltas.push(delta.copy()))?;
        Ok(deltas)
    }

    /// With no room for it, nothing is saved.
    pub fn save(&self, step: &mut Step, flushed: &Flushed, provenance: Provenance) -> Result<()> {
        if let Some(record) = self.record(step)? {
            step.remove(record);
        }
        self.save_flushed(step, flushed)?;
        self.save_provenance(step, provenance)
    }

    pub fn save_provenance(&self, step: &mut Step, provenance: Provenance) -> Result<()> {
        let value = provenance
            .to_fields::<WORDS>()
            .with(DAYS, self.days)
            .with(TOTAL_AT_CHANGES, NO_TOTAL);
        let key = step.key(&self.digest);
        making_room(self.site, step, key, |step| {
            step.replace(CACHE, key, self.days.tag(), self.lifetime(), &value)?;
            Ok(())
        })
    }

    pub fn save_views(&self, step: &mut Step, views: i64) -> Result<()> {
        if let Some(record) = self.record(step)? {
            step.set(record, VIEWS, views);
        }
        Ok(())
    }

    #[inline(always)]
    fn record<'s>(&self, step: &Step<'s>) -> Result<Option<Record<'s>>> {
        let record = step.find(CACHE, step.key(&self.digest), self.days.tag())?;
        Ok(record.filter(|record| record.get(DAYS) == self.days))
    }

    #[inline(always)]
    fn each_delta<'s>(&self, step: &Step<'s>, mut visit: impl FnMut(Record<'s>)) -> Result<()> {
        step.each_with_key(
            self.key,
            #[inline(always)]
            |record| {
                if record.is(VISITORS) && self.days.contains(FiledDay(record.tag() as i32)) {
                    visit(record);
                }
            },
        )
    }

    /// None if it was never read, or has been evicted.
    fn flushed(&self, step: &Step) -> Result<Option<Flushed>> {
        let bytes = step.blob(CACHE, step.key(&self.blob_key()))?;
        Ok(bytes.and_then(|bytes| postcard::from_bytes(&bytes).ok()))
    }

    fn save_flushed(&self, step: &mut Step, flushed: &Flushed) -> Result<()> {
        let bytes = postcard::to_stdvec(flushed).unwrap_or_default();
        let key = self.blob_key();
        let key = step.key(&key);
        step.remove_all(CACHE, key)?;
        making_room(self.site, step, key, |step| {
            step.insert_long_blob(CACHE, key, self.lifetime(), &bytes)
        })
    }

    fn blob_key(&self) -> Vec<u8> {
        [&self.digest[..], &self.days.to_word().to_le_bytes()].concat()
    }

    fn lifetime(&self) -> Lifetime {
        Lifetime::Expires(self.site.now() + KEPT_FOR)
    }
}

/// Merges a delta that has landed into its key's figures. It commits before the delta is removed, which does no harm.
pub fn take_in(site: &Site, step: &mut Step, delta: &Entry) -> Result<()> {
    if step.bytes_of(CACHE) == 0 {
        return Ok(());
    }
    let digest = cache_key(site, VISITORS, step.key(&delta.key));
    let records = step.with_key(step.key(&digest))?;
    let all_days = records
        .iter()
        .filter(|record| record.is(CACHE))
        .map(|record| record.get(DAYS));
    let affected: Vec<Days> = all_days
        .filter(|days| days.contains(day_of(delta)))
        .collect();
    for days in affected {
        let figure = Figure::new(site, &delta.key, days);
        // Saving an earlier one may have evicted it.
        let Some(record) = figure.record(step)? else {
            continue;
        };
        match figure.flushed(step)? {
            Some(mut flushed) if flushed.sketches.cover(delta) => {
                step.set(record, TOTAL_AT_CHANGES, NO_TOTAL);
                flushed.merge(delta);
                figure.save_flushed(step, &flushed)?;
            }
            _ => step.remove(record),
        }
        step.commit()?;
    }
    Ok(())
}
