//! A shard: one lock, one index, and one chain of pages for each kind.

use super::Kind;
use super::Store;
use super::format::{self, FIRST_SHARD_PAGE, Owner, SHARDS, Word, chain, header, shard};
use super::record::{CHECK, Key, Place, Record, Shape};
use crate::error::{Error, Result};
use crate::sys::mapping::Page;
use std::sync::atomic::AtomicU64;

/// Methods that change anything need the shard's lock.
#[derive(Clone, Copy)]
pub(super) struct Shard<'a> {
    pub store: &'a Store,
    pub words: &'a Page,
    pub number: usize,
}

impl Store {
    #[inline(always)]
    pub(super) fn shard(&self, number: usize) -> Result<Shard<'_>> {
        let number = number % SHARDS;
        Ok(Shard {
            store: self,
            words: self.page(FIRST_SHARD_PAGE + number as u32)?,
            number,
        })
    }
}

impl<'a> Shard<'a> {
    #[inline(always)]
    pub fn needs_repair(self) -> bool {
        self.words[shard::EPOCH].get() != self.store.header()[header::EPOCH].get()
    }

    pub fn chain(self, kind: Kind) -> &'a [AtomicU64] {
        &self.words[kind.chain_words()]
    }

    pub fn may_hold(self, kind: Kind) -> bool {
        self.chain(kind)[chain::PAGES].get() != format::guard(0) || self.needs_repair()
    }

    pub fn is_due(self, now: i64) -> bool {
        Kind::all().any(|kind| self.chain(kind)[chain::DUE].get() <= now as u64)
            || self.needs_repair()
    }

    pub fn owner(self, kind: Option<Kind>) -> Owner {
        Owner {
            shard: self.number,
            kind,
        }
    }

    /// Claims a page and counts it.
    pub fn claim(self, kind: Option<Kind>) -> Result<Option<u32>> {
        let number = self.store.claim_page(self.owner(kind))?;
        if number.is_some() {
            self.count_page(kind, 1)?;
        }
        Ok(number)
    }

    pub fn release(self, number: u32, kind: Option<Kind>) -> Result<()> {
        if self.store.owner_word(number)?.get() != self.owner(kind).word() {
            return Err(Error::Damaged("a shard lists a page that it does not own"));
        }
        self.store.release_page(number)?;
        self.count_page(kind, -1)
    }

    pub fn count_page(self, kind: Option<Kind>, change: i32) -> Result<()> {
        for word in [
            Some(&self.words[shard::PAGES]),
            kind.map(|kind| &self.chain(kind)[chain::PAGES]),
        ]
        .iter()
        .flatten()
        {
            let count =
                format::unguard(word.get()).and_then(|count| count.checked_add_signed(change));
            word.put(format::guard(
                count.ok_or(Error::Damaged("a count of pages is wrong"))?,
            ));
        }
        Ok(())
    }

    /// The part of a record's check that never changes.
    pub fn salt(self, place: Place, shape: Shape, key: Key) -> u64 {
        self.store.mix(
            key.hash ^ format::pair(place.0, self.number as u32),
            shape.0,
        )
    }

    /// The hash of the record's key, if the record is sound. `buffer` saves an allocation for each.
    pub fn check(self, record: Record, buffer: &mut Vec<u8>) -> Option<u64> {
        let key = self.key_of(record, buffer);
        let sound = record.head[CHECK].get()
            == self
                .salt(record.place, record.shape, key)
                .wrapping_add(record.sum());
        sound.then_some(key.hash)
    }

    pub fn key_of<'k>(self, record: Record, buffer: &'k mut Vec<u8>) -> Key<'k> {
        buffer.clear();
        format::read_bytes(record.key, record.shape.key_bytes(), buffer);
        self.store.key(buffer)
    }
}
