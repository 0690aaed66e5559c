//! Where one entry is in the store, and reading and writing it there.

use super::eviction::evict_if_full;
use super::header::{Freshness, Header};
use super::kind::LISTS;
use super::record::{self, EntryKey};
use crate::error::{Error, Result};
use crate::site::Site;
use crate::site::kind::CACHE;
use crate::store::{Glance, Key, Kind, Step};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// Most queries and answers fit, so their encoding does not have to grow.
const USUAL_BYTES: usize = 64;

#[derive(Clone, Copy)]
pub struct Address<'a> {
    pub(super) site: &'a Site,
    /// The kind of delta that the entry is about.
    pub(super) deltas: Kind,
    /// The cache generation when the address was made. Nothing is saved once that has ended, since it may name a key
    /// that has been forgotten.
    pub(super) generation: u64,
    pub(super) key: EntryKey,
    pub(super) tag: u32,
    kind: Kind,
    pub shard: usize,
}

impl<'a> Address<'a> {
    /// It is in the shard of the key's deltas, so that one lock serves for both.
    #[inline(always)]
    pub fn of_key(site: &'a Site, deltas: Kind, topic: u8, key: Key, tag: u32) -> Self {
        Self {
            site,
            deltas,
            generation: site.store.cache_generation(deltas),
            key: record::key(deltas, topic, site.store.fast_digest(key)),
            tag,
            kind: CACHE,
            shard: key.shard(),
        }
    }

    pub(super) fn of_list(site: &'a Site, deltas: Kind, topic: u8, query: &impl Serialize) -> Self {
        let digest = site.store.fast_digest(site.store.key(&encode(query)));
        Self::in_lists(site, deltas, record::key(deltas, topic, digest))
    }

    pub(super) fn in_lists(site: &'a Site, deltas: Kind, key: EntryKey) -> Self {
        Self {
            site,
            deltas,
            generation: site.store.cache_generation(deltas),
            key,
            tag: 0,
            kind: LISTS,
            shard: site.store.key(&key).shard(),
        }
    }

    /// The address of another query of the same key.
    pub(super) fn with_tag(self, tag: u32) -> Self {
        Self { tag, ..self }
    }

    #[inline(always)]
    pub fn freshness(&self, header: Header) -> Freshness {
        header.freshness(self.site, self.generation)
    }

    /// For a fast path: the entry, if it is fresh and its body is `COUNT` [words](record::Word).
    #[inline(always)]
    pub fn fresh_words<const COUNT: usize>(
        &self,
        glance: Glance,
    ) -> Option<(Header, [u64; COUNT])> {
        let (header, words) = self.words(glance)?;
        (self.freshness(header) == Freshness::Fresh).then_some((header, words))
    }

    /// The same, however old the entry is.
    #[inline(always)]
    pub fn words<const COUNT: usize>(&self, glance: Glance) -> Option<(Header, [u64; COUNT])> {
        let form = (self.kind, self.tag, record::value_words(COUNT));
        let record = glance.find(form, self.site.store.key(&self.key))?;
        Some((Header::of(&record), record::words(record)))
    }

    /// None if nothing is cached that decodes as a `T`.
    pub(super) fn load<T: DeserializeOwned>(&self) -> Result<Option<(Header, T)>> {
        let entry = self.step(|step| self.read(step))?;
        Ok(entry.and_then(|(header, body)| Some((header, decode(&body)?))))
    }

    pub fn save(&self, header: Header, body: &impl Serialize) -> Result<()> {
        let body = encode(body);
        self.step(|step| self.write(step, header, &body))
    }

    /// The default, if there is no entry.
    pub fn header(&self) -> Result<Header> {
        let header = self.change_header(|header| *header)?;
        Ok(header.unwrap_or_default())
    }

    /// None if there is no entry.
    pub(super) fn change_header<T>(&self, change: impl Fn(&mut Header) -> T) -> Result<Option<T>> {
        self.step(|step| {
            let Some(record) = step.find(self.kind, step.key(&self.key), self.tag)? else {
                return Ok(None);
            };
            let mut header = Header::of(&record);
            let outcome = change(&mut header);
            step.overwrite(record, &header.to_fields());
            Ok(Some(outcome))
        })
    }

    pub(super) fn step<T>(&self, work: impl FnMut(&mut Step<'a>) -> Result<T>) -> Result<T> {
        self.site.store.step(self.shard, work)
    }

    pub(super) fn read(&self, step: &Step) -> Result<Option<(Header, Vec<u8>)>> {
        let Some(record) = step.find(self.kind, step.key(&self.key), self.tag)? else {
            return Ok(None);
        };
        let body = record::body(step, self.kind, &self.key, record)?;
        Ok(body.map(|body| (Header::of(&record), body)))
    }

    /// It commits. A full store is no error: nothing is cached at this address afterwards.
    pub(super) fn write(&self, step: &mut Step, header: Header, body: &[u8]) -> Result<()> {
        if self.generation != self.site.store.cache_generation(self.deltas) {
            return Ok(());
        }
        let bytes_before = step.bytes_of(self.kind);
        match record::write(step, (self.kind, &self.key, self.tag), header, body) {
            Err(Error::Full(_) | Error::File(_)) => step.commit()?,
            outcome => outcome?,
        }
        if step.bytes_of(self.kind) > bytes_before {
            evict_if_full(self.site, step, self.kind, &self.key)?;
        }
        Ok(())
    }
}

pub(super) fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_extend(value, Vec::with_capacity(USUAL_BYTES)).unwrap_or_default()
}

pub(super) fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Option<T> {
    postcard::from_bytes(bytes).ok()
}
