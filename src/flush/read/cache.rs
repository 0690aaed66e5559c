//! The records in which reads are cached: a blob for a snapshot and, for a total, the figure that was last shown.
//!
//! A key is the number of the kind of delta, the cache's generation, and a digest of the read's name. The name is
//! hashed, so that asking about a forgotten key does not put it back in the file.

use crate::error::Result;
use crate::flush::deltas::Deltas;
use crate::flush::slot;
use crate::site::Site;
use crate::site::kind::CACHE;
use crate::store::{Fate, Field, Fields, HasFields, Record, SHARDS, Step};
use crate::time::Seconds;
use serde::Serialize;
use serde::de::DeserializeOwned;

/// How long a cached figure stands in for a database that cannot be read.
const KEPT_FOR: Seconds = Seconds::HOUR;

// The record of the total that was last shown. Its key is the snapshot's, with this ending.
const SHOWN_ENDING: &[u8] = b"=";
const SHOWN_TAG: u32 = 0;
const SHOWN: Field<i64> = Field::at(0);
/// How much of that was in neither the snapshot nor the deltas.
const MISSING: Field<i64> = Field::at(1);

/// The place of one read in the cache.
pub struct Cache<'a> {
    site: &'a Site,
    generation: u64,
    key: Vec<u8>,
}

impl<'a> Cache<'a> {
    pub fn of(site: &'a Site, deltas: &Deltas, name: &[u8]) -> Self {
        let generation = site.store.get(slot::CACHE_GENERATION);
        let parts: [&[u8]; 3] = [
            &[deltas.kind.number()],
            &(generation as u32).to_le_bytes(),
            &site.store.digest(name),
        ];
        Self {
            site,
            generation,
            key: parts.concat(),
        }
    }

    /// None if nothing is cached that reads as a `T`.
    pub fn load<T: DeserializeOwned>(&self) -> Result<Option<T>> {
        let store = &self.site.store;
        let key = store.key(&self.key);
        let bytes = store.step(key.shard(), |step| step.blob(CACHE, key))?;
        Ok(bytes.and_then(|bytes| postcard::from_bytes(&bytes).ok()))
    }

    pub fn save(&self, snapshot: &impl Serialize) {
        let store = &self.site.store;
        let key = store.key(&self.key);
        let bytes = postcard::to_stdvec(snapshot).unwrap_or_default();
        // With no room for it, the next read just asks again.
        let _ = store.step(key.shard(), |step| {
            if self.is_outdated() {
                return Ok(());
            }
            step.remove_all(CACHE, key)?;
            step.insert_blob(CACHE, key, self.fate(), &bytes)
        });
    }

    /// Notes a total that is right, and returns it.
    pub fn show_fresh_total(&self, total: i64) -> i64 {
        self.show(total, |_| 0)
    }

    /// In an outage, what was flushed since the last snapshot is in neither the cache nor the store.
    /// Returns a total that does not fall for that, but goes on from the figure last shown.
    pub fn show_stale_total(&self, total: i64) -> i64 {
        self.show(total, |last| {
            let fall = last.get(SHOWN).saturating_sub(total);
            fall.max(last.get(MISSING))
        })
    }

    /// `missing_from` is given the record of the last figure, and says what `total` lacks.
    fn show(&self, total: i64, missing_from: impl Fn(Record) -> i64) -> i64 {
        let store = &self.site.store;
        let key = [&self.key, SHOWN_ENDING].concat();
        let key = store.key(&key);
        let shown = store.step(key.shard(), |step| {
            if self.is_outdated() {
                return Ok(total);
            }
            let last = step.find(CACHE, key, SHOWN_TAG)?;
            let missing = last.map_or(0, &missing_from);
            let shown = total.saturating_add(missing);
            let value = Fields::<2>::ZEROES
                .with(SHOWN, shown)
                .with(MISSING, missing);
            step.replace(CACHE, key, SHOWN_TAG, self.fate(), &value)?;
            Ok(shown)
        });
        shown.unwrap_or(total)
    }

    /// If so, the answer may hold a key that has been forgotten meanwhile, and must not be written.
    fn is_outdated(&self) -> bool {
        self.site.store.get(slot::CACHE_GENERATION) != self.generation
    }

    fn fate(&self) -> Fate {
        Fate::Lapses(self.site.now() + KEPT_FOR)
    }
}

/// Outdates every cached read, and removes those of one kind of delta.
pub fn erase_cached(site: &Site, deltas: &Deltas) -> Result<()> {
    site.store.add(slot::CACHE_GENERATION, 1);
    // Even shards that seem to have none, since a reader may be putting the first one there.
    for shard in 0..SHARDS {
        site.store
            .step(shard, |step| erase_in_shard(step, deltas))?;
    }
    Ok(())
}

fn erase_in_shard(step: &mut Step, deltas: &Deltas) -> Result<()> {
    for record in step.all(CACHE)? {
        if record.key().starts_with(&[deltas.kind.number()]) {
            step.remove(record);
            step.commit()?;
        }
    }
    Ok(())
}
