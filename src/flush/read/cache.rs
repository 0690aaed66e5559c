//! The blobs in which reads are cached.
//!
//! The key of every cached record begins with the number of its kind of delta, by which any release erases it. It ends
//! with a digest of the read's name, so that asking about a forgotten key does not put that back in the file.

use super::room::{HOME_SHARD, is_followed, making_room};
use crate::error::Result;
use crate::flush::deltas::Deltas;
use crate::flush::slot;
use crate::site::Site;
use crate::site::kind::CACHE;
use crate::store::{Key, Kind, Lifetime, SHARDS, Step};
use crate::time::{Seconds, UnixTime};
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::collections::BTreeSet;

/// How long a cached figure stands in for a database that cannot be read.
pub const KEPT_FOR: Seconds = Seconds::HOUR;
/// A longer answer is not kept, since it is copied under a shard's lock.
const MAX_BYTES: usize = 2 << 20;

/// The place of one read in the cache.
pub struct Cache<'a> {
    site: &'a Site,
    generation: u64,
    key: Vec<u8>,
    shard: usize,
}

impl<'a> Cache<'a> {
    pub fn of(site: &'a Site, deltas: &Deltas, name: &[u8]) -> Self {
        let generation = site.store.get(slot::CACHE_GENERATION);
        let parts: [&[u8]; 3] = [
            &[deltas.kind.number()],
            &(generation as u32).to_le_bytes(),
            &site.store.digest(name),
        ];
        let key = parts.concat();
        Self {
            site,
            generation,
            shard: site.store.key(&key).shard(),
            key,
        }
    }

    /// For an answer that the flusher follows. Those all lie in one shard, where it can find them.
    pub(super) fn followed(site: &'a Site, deltas: &Deltas, topic: u8, name: &[u8]) -> Self {
        let parts: [&[u8]; 2] = [&[deltas.kind.number(), topic], &site.store.digest(name)];
        Self::at_home(site, parts.concat())
    }

    pub(super) fn all_followed(site: &'a Site, deltas: &Deltas, topic: u8) -> Result<Vec<Self>> {
        let keys = site.store.step(HOME_SHARD, |step| {
            let mut keys = BTreeSet::new();
            let mut key = Vec::new();
            for record in step.all(CACHE)? {
                record.read_key(&mut key);
                if is_followed(&key) && key.starts_with(&[deltas.kind.number(), topic]) {
                    keys.insert(key.clone());
                }
            }
            Ok(keys)
        })?;
        Ok(keys
            .into_iter()
            .map(|key| Self::at_home(site, key))
            .collect())
    }

    fn at_home(site: &'a Site, key: Vec<u8>) -> Self {
        Self {
            site,
            generation: site.store.get(slot::CACHE_GENERATION),
            key,
            shard: HOME_SHARD,
        }
    }

    pub fn bytes(&self) -> Result<Option<Vec<u8>>> {
        let store = &self.site.store;
        store.step(self.shard, |step| step.blob(CACHE, step.key(&self.key)))
    }

    /// None if nothing is cached that reads as a `T`.
    pub fn load<T: DeserializeOwned>(&self) -> Result<Option<T>> {
        let bytes = self.bytes()?;
        Ok(bytes.and_then(|bytes| postcard::from_bytes(&bytes).ok()))
    }

    pub fn save(&self, value: &impl Serialize) {
        let expires_at = self.site.now() + KEPT_FOR;
        // If it cannot be saved, the next read just asks again.
        let _ = self.save_if(value, expires_at, |_| true);
    }

    /// Saves a value if `is_unchanged` says so of the cached bytes, under their lock. Returns what that said.
    ///
    /// With no room for the value, nothing is cached afterwards.
    pub fn save_if(
        &self,
        value: &impl Serialize,
        expires_at: UnixTime,
        is_unchanged: impl Fn(Option<&[u8]>) -> bool,
    ) -> Result<bool> {
        let bytes = postcard::to_stdvec(value).unwrap_or_default();
        self.site.store.step(self.shard, |step| {
            let key = step.key(&self.key);
            if !is_unchanged(step.blob(CACHE, key)?.as_deref()) {
                return Ok(false);
            }
            step.remove_all(CACHE, key)?;
            if !self.is_outdated() && bytes.len() <= MAX_BYTES {
                making_room(self.site, step, key, |step| {
                    step.insert_long_blob(CACHE, key, Lifetime::Expires(expires_at), &bytes)
                })?;
            }
            Ok(true)
        })
    }

    /// If so, the answer may hold a key that has been forgotten meanwhile, and must not be written.
    fn is_outdated(&self) -> bool {
        self.site.store.get(slot::CACHE_GENERATION) != self.generation
    }
}

/// For the figures of one key of one kind of delta, which a feature keeps in records of its own.
#[inline(always)]
pub fn cache_key(site: &Site, kind: Kind, key: Key) -> [u8; 16] {
    // The kind is its first byte. Setting that in the array would send the digest through memory, byte by byte.
    let digest = site.store.fast_digest(key) & !0xff | u128::from(kind.number());
    digest.to_le_bytes()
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
