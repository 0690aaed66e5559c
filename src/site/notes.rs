//! Notes: small values that one process leaves in the store for the others, and for `tally check`.
//!
//! They only report. One that cannot be written, or that another release wrote in another shape, is simply not there.

use super::Site;
use super::kind;
use crate::error::Result;
use crate::store::{Key, Lifetime, Step};
use crate::time::{Seconds, UnixTime};
use serde::Serialize;
use serde::de::DeserializeOwned;

#[derive(Clone, Copy)]
pub struct Note {
    /// It begins with a zero byte, which keeps it apart from the names of cached reads.
    pub name: &'static [u8],
    pub lasts: Seconds,
}

impl Note {
    /// For a note that stands until it is replaced.
    pub const FOR_GOOD: Seconds = Seconds::days(36_500);

    pub fn write(self, site: &Site, value: &impl Serialize) -> Result<()> {
        let bytes = postcard::to_stdvec(value).unwrap_or_default();
        let key = site.store.key(self.name);
        let lifetime = Lifetime::Expires(site.now() + self.lasts);
        site.store.step(key.shard(), |step| {
            step.remove_all(kind::CACHE, key)?;
            step.insert_blob(kind::CACHE, key, lifetime, &bytes)
        })
    }

    pub fn read<T: DeserializeOwned>(self, site: &Site) -> Option<T> {
        let key = site.store.key(self.name);
        let bytes = site
            .store
            .step(key.shard(), |step| self.bytes(step, key, site.now()));
        let bytes = bytes.ok().flatten()?;
        postcard::from_bytes(&bytes).ok()
    }

    /// Reads the note and removes it, so that only one process gets it.
    pub fn take<T: DeserializeOwned>(self, site: &Site) -> Option<T> {
        let key = site.store.key(self.name);
        let bytes = site.store.step(key.shard(), |step| {
            let bytes = self.bytes(step, key, site.now())?;
            step.remove_all(kind::CACHE, key)?;
            Ok(bytes)
        });
        let bytes = bytes.ok().flatten()?;
        postcard::from_bytes(&bytes).ok()
    }

    /// A note from far in the future was written by a wrong clock, and has expired too.
    fn bytes(self, step: &Step, key: Key, now: UnixTime) -> Result<Option<Vec<u8>>> {
        let current = now + Seconds(1)..=now + self.lasts * 2;
        let is_current =
            |lifetime| matches!(lifetime, Lifetime::Expires(time) if current.contains(&time));
        let parts = step.with_key(key)?;
        if parts.iter().any(|part| is_current(part.lifetime())) {
            step.blob(kind::CACHE, key)
        } else {
            Ok(None)
        }
    }
}
