//! The fast path: a step on one record that is there already, in a shard that is free and sound.
//!
//! It calls nothing and can fail only by giving up, so it all stays in registers. Its caller then makes
//! a full step instead.

use super::format::{FIRST_SHARD_PAGE, GRANULE_WORDS, shard};
use super::index::Listing;
use super::record::{Key, LIFETIME, Lengths, Record, SEALED, SHAPE, Shape};
use super::shard::Shard;
use super::step::Step;
use super::words::Word;
use super::{Kind, Store};
use crate::sys::mapping::PAGE_WORDS;

/// A longer search of the index is rare, and left to the full step.
pub(super) const MAX_SEARCH: usize = 32;

impl<'a> Step<'a> {
    /// A further record for a fast path, found as its first one is. None may also mean that it takes a full step to
    /// tell.
    #[inline(always)]
    pub fn find_fast(
        &self,
        (kind, tag, value_words): (Kind, u32, usize),
        key: Key,
    ) -> Option<Record<'a>> {
        let shape = Shape::new(kind, key.bytes.len(), value_words, tag);
        self.shard.find_fast(shape, value_words, key)
    }
}

impl Store {
    /// Runs `change` on the record of this kind, tag, length of value and key, if that needs no wait and no repair.
    /// Otherwise returns None. With the length known beforehand, no access to a field needs a check.
    ///
    /// `change` may set fields and extend a lifetime. If it returns None, it must have changed nothing.
    #[inline(always)]
    pub fn fast_step<T>(
        &self,
        (kind, tag, value_words): (Kind, u32, usize),
        key: Key,
        change: impl FnOnce(&mut Step, Record) -> Option<T>,
    ) -> Option<T> {
        let shard = self.mapped_shard(key.shard() as u32)?;
        let mut step = Step::try_begin(shard)?;
        let mut answer = None;
        if !shard.needs_repair() {
            let shape = Shape::new(kind, key.bytes.len(), value_words, tag);
            if let Some(record) = shard.find_fast(shape, value_words, key) {
                answer = change(&mut step, record);
            }
        }
        step.finish_fast();
        answer
    }

    /// Unlike `shard`, it never asks the kernel for the file's length.
    #[inline(always)]
    pub(super) fn mapped_shard(&self, number: u32) -> Option<Shard<'_>> {
        Some(Shard {
            store: self,
            words: self.map.page(FIRST_SHARD_PAGE + number)?,
            number: number as usize,
        })
    }
}

impl<'a> Shard<'a> {
    #[inline(always)]
    pub(super) fn find_fast(
        self,
        wanted: Shape,
        value_words: usize,
        key: Key,
    ) -> Option<Record<'a>> {
        let map = &self.store.map;
        // The number of pages is a power of two, so this wraps a search round.
        let last_index_page = (self.words[shard::INDEX_PAGES].get() as usize).checked_sub(1)?;
        let mut position = key.home();
        let (page, place) = loop {
            let index_page = map.page(self.directory((position / PAGE_WORDS) & last_index_page))?;
            let listing = Listing(index_page[position % PAGE_WORDS].get());
            let place = listing.place();
            if listing.home() == key.home() {
                let page = map.page(place.page())?;
                let start = place.granule() * GRANULE_WORDS;
                if page[start + SHAPE].get() == wanted.0 && page[start + LIFETIME].get() < SEALED {
                    break (page, place);
                }
            }
            position += 1;
            if place == Listing::EMPTY.place() || position == key.home() + MAX_SEARCH {
                return None;
            }
        };
        let lengths = Lengths {
            value_words,
            key_bytes: key.bytes.len(),
        };
        let record = Record::sized(page, place, wanted, lengths)?;
        // Another key with the same hash and shape is too rare to go on looking past.
        if record.has_key(key.bytes) {
            Some(record)
        } else {
            None
        }
    }
}
