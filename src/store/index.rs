//! A shard's index: a hash table with linear probing, spread over pages that the shard's directory lists.
//!
//! A slot holds a record's place in its low half and 32 bits of the key's hash in its high half, or 0.

use super::Kind;
use super::format::{Word, halves, pair, shard};
use super::record::{Key, Place, Record, Shape};
use super::room::Bound;
use super::shard::Shard;
use crate::crash_point;
use crate::error::{Error, Result};
use crate::sys::mapping::PAGE_WORDS;
use std::sync::atomic::AtomicU64;

const NO_GAP: Error = Error::Damaged("an index has no empty slot");

impl<'a> Shard<'a> {
    #[inline(always)]
    pub fn capacity(self) -> usize {
        (self.words[shard::INDEX_PAGES].get() as usize).min(shard::MOST_INDEX_PAGES) * PAGE_WORDS
    }

    #[inline(always)]
    pub fn slot(self, position: usize) -> Result<&'a AtomicU64> {
        let number =
            self.words[shard::DIRECTORY + position / PAGE_WORDS % shard::MOST_INDEX_PAGES].get();
        Ok(&self.store.page(number as u32)?[position % PAGE_WORDS])
    }

    /// Offers `pick` each record with this key whose shape `fits`, until it takes one.
    #[inline(always)]
    pub fn probe(
        self,
        key: Key,
        fits: impl Fn(Shape) -> bool,
        mut pick: impl FnMut(Record<'a>) -> bool,
    ) -> Result<Option<Record<'a>>> {
        let capacity = self.capacity();
        for distance in 0..capacity {
            let slot = self
                .slot((key.hash as u32 as usize + distance) & (capacity - 1))?
                .get();
            let (place, hash) = halves(slot);
            if hash == key.hash as u32
                && let Some(record) =
                    Record::at(self.store.page(Place(place).page())?, Place(place))
                && fits(record.shape)
                && record.has_key(key.bytes)
                && pick(record)
            {
                return Ok(Some(record));
            }
            if slot == 0 {
                return Ok(None);
            }
        }
        if capacity == 0 { Ok(None) } else { Err(NO_GAP) }
    }

    /// Makes sure that one more record can be listed.
    pub fn reserve_slot(self, kind: Kind) -> Result<()> {
        let capacity = self.capacity();
        if self.words[shard::RECORDS].get() < capacity as u64 / 4 * 3 {
            return self.require_own_index(0);
        }
        match self.grow_index(kind) {
            Err(Error::Full(_) | Error::File(_)) if self.index_fill(kind, capacity) < 1.0 => Ok(()),
            outcome => outcome,
        }
    }

    /// Doubles the index, for the sake of a record of this kind.
    fn grow_index(self, kind: Kind) -> Result<()> {
        let before = self.capacity() / PAGE_WORDS;
        let pages = (before * 2).max(1);
        if pages > shard::MOST_INDEX_PAGES {
            return Err(self.store.full(kind, Bound::Index));
        }
        self.store.require_room(kind, (pages - before) as u32)?;
        if self.resize_index(pages, self.slots()?)? {
            Ok(())
        } else {
            Err(self.store.full(kind, Bound::MaxSize))
        }
    }

    /// Gives back pages once the index is mostly empty.
    pub fn shrink_index(self) -> Result<()> {
        let records = self.words[shard::RECORDS].get() as usize;
        if self.capacity() > PAGE_WORDS && records < self.capacity() / 8 {
            let slots = self.slots()?;
            self.resize_index(Self::index_pages_for(slots.len() * 2), slots)?;
        }
        Ok(())
    }

    pub fn index_pages_for(records: usize) -> usize {
        (records * 4 / 3 + 1)
            .div_ceil(PAGE_WORDS)
            .next_power_of_two()
            .min(shard::MOST_INDEX_PAGES)
    }

    pub fn slots(self) -> Result<Vec<u64>> {
        let mut slots = Vec::new();
        for position in 0..self.capacity() / PAGE_WORDS {
            self.require_own_index(position * PAGE_WORDS)?;
            let page = self
                .store
                .page(self.words[shard::DIRECTORY + position].get() as u32)?;
            slots.extend(page.iter().map(Word::get).filter(|&slot| slot != 0));
        }
        Ok(slots)
    }

    /// Lists `slots` afresh in an index of `pages` pages. False, with nothing changed, if there is no room.
    pub fn resize_index(self, pages: usize, slots: Vec<u64>) -> Result<bool> {
        let directory = &self.words[shard::DIRECTORY..][..shard::MOST_INDEX_PAGES];
        let before = self.capacity() / PAGE_WORDS;
        let release = |words: &[AtomicU64]| {
            words
                .iter()
                .try_for_each(|word| self.release(word.get() as u32, None))
        };
        for position in before..pages {
            match self.claim(None) {
                Ok(Some(number)) => directory[position].put(number.into()),
                Ok(None) | Err(Error::File(_)) if before > 0 => {
                    return release(&directory[before..position]).map(|()| false);
                }
                refused => {
                    return release(&directory[before..position])
                        .and(refused)
                        .map(|_| false);
                }
            }
        }
        release(&directory[pages.min(before)..before])?;
        self.words[shard::INDEX_PAGES].put(pages as u64);
        for word in &directory[..pages] {
            self.store
                .page(word.get() as u32)?
                .iter()
                .for_each(|slot| slot.put(0));
        }
        crash_point!("index-cleared");
        self.words[shard::RECORDS].put(0);
        slots
            .into_iter()
            .map(halves)
            .try_for_each(|(place, hash)| self.list(hash, Place(place)))?;
        Ok(true)
    }

    /// A damaged directory must not lead a write into somebody's records.
    fn require_own_index(self, position: usize) -> Result<()> {
        let number =
            self.words[shard::DIRECTORY + position / PAGE_WORDS % shard::MOST_INDEX_PAGES].get();
        if self.capacity().is_power_of_two()
            && self.store.owner_word(number as u32)?.get() == self.owner(None).word()
        {
            return Ok(());
        }
        Err(Error::Damaged("an index lists a page that it does not own"))
    }

    fn write_slot(self, position: usize, slot: u64) -> Result<()> {
        self.require_own_index(position)?;
        self.slot(position).map(|word| word.put(slot))
    }

    /// The first position, from where `hash` belongs, that holds `wanted`.
    fn seek(self, hash: u32, wanted: u64) -> Result<usize> {
        let capacity = self.capacity();
        for position in (0..capacity).map(|distance| (hash as usize + distance) & (capacity - 1)) {
            match self.slot(position)?.get() {
                slot if slot == wanted => return Ok(position),
                0 => return Err(Error::Damaged("a record is missing from its index")),
                _ => {}
            }
        }
        Err(NO_GAP)
    }

    pub fn list(self, hash: u32, place: Place) -> Result<()> {
        self.write_slot(self.seek(hash, 0)?, pair(place.0, hash))?;
        self.words[shard::RECORDS].put(self.words[shard::RECORDS].get().wrapping_add(1));
        Ok(())
    }

    pub fn is_listed(self, hash: u32, place: Place) -> bool {
        self.seek(hash, pair(place.0, hash)).is_ok()
    }

    /// Later slots move back into the gap, so the index needs no tombstones.
    pub fn unlist(self, hash: u32, place: Place) -> Result<()> {
        let mut gap = self.seek(hash, pair(place.0, hash))?;
        let (start, mask) = (gap, self.capacity() - 1);
        for position in (1..=mask).map(|distance| (start + distance) & mask) {
            let slot = self.slot(position)?.get();
            if slot == 0 {
                break;
            }
            if position.wrapping_sub(halves(slot).1 as usize) & mask
                >= position.wrapping_sub(gap) & mask
            {
                self.write_slot(gap, slot)?;
                gap = position;
                crash_point!("index-slot-moved");
            }
        }
        self.words[shard::RECORDS].put(self.words[shard::RECORDS].get().wrapping_sub(1));
        self.write_slot(gap, 0)
    }
}
