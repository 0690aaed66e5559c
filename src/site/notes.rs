//! Notes: small values that one process leaves in the store for the others, and for `tally check`.
//!
//! They only report. One that cannot be written, or that another release wrote in another shape, is simply not there.

use super::Site;
use crate::day::DAY;
use crate::error::Result;
use crate::store::{Fate, Key, Kind, Step};
use serde::Serialize;
use serde::de::DeserializeOwned;

#[derive(Clone, Copy)]
pub struct Note {
    /// It begins with a zero byte, which keeps it apart from the names of cached reads.
    pub name: &'static [u8],
    /// In seconds.
    pub lasts: i64,
}

impl Note {
    /// For a note that stands until it is replaced.
    pub const FOR_GOOD: i64 = 36_500 * DAY;

    pub fn write(self, site: &Site, value: &impl Serialize) -> Result<()> {
        let bytes = postcard::to_stdvec(value).unwrap_or_default();
        let key = site.store.key(self.name);
        let fate = Fate::Lapses(site.now() + self.lasts);
        site.store.step(key.shard(), |step| {
            step.remove_all(Kind::Cache, key)?;
            step.insert_blob(Kind::Cache, key, fate, &bytes)
        })
    }

    pub fn read<T: DeserializeOwned>(self, site: &Site) -> Option<T> {
        let key = site.store.key(self.name);
        let bytes = site
            .store
            .step(key.shard(), |step| self.bytes(step, key, site.now()));
        postcard::from_bytes(&bytes.ok()??).ok()
    }

    /// Reads the note and removes it, so that only one process gets it.
    pub fn take<T: DeserializeOwned>(self, site: &Site) -> Option<T> {
        let key = site.store.key(self.name);
        let bytes = site.store.step(key.shard(), |step| {
            let bytes = self.bytes(step, key, site.now())?;
            step.remove_all(Kind::Cache, key)?;
            Ok(bytes)
        });
        postcard::from_bytes(&bytes.ok()??).ok()
    }

    /// A note from far in the future was written by a wrong clock, and has lapsed too.
    fn bytes(self, step: &Step, key: Key, now: i64) -> Result<Option<Vec<u8>>> {
        let current = now + 1..=now + 2 * self.lasts;
        let is_current = |fate| matches!(fate, Fate::Lapses(time) if current.contains(&time));
        if step
            .with_key(key)?
            .iter()
            .any(|part| is_current(part.fate()))
        {
            step.blob(Kind::Cache, key)
        } else {
            Ok(None)
        }
    }
}
