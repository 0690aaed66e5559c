//! A shard's index: a hash table with linear probing, spread over pages that the shard's directory lists.
//!
//! Each position holds 0 or a *listing*, which is the place of one record. The capacity is a power of two, or 0 for a
//! shard with no records.

use super::format::shard;
use super::owner::Use;
use super::record::{Key, Place, Record, Shape};
use super::room::{Bound, Claim};
use super::shard::Shard;
use super::words::{Word, high_half, low_half, pair, put_low_half};
use crate::crash_point;
use crate::error::{Error, Result};
use crate::sys::atomic::AtomicU64;
use crate::sys::mapping::PAGE_WORDS;
use std::ops::Range;

const NO_GAP: Error = Error::Damaged("an index has no empty slot");

/// One record in the index: its place in the low half, and 32 bits of its key's hash in the high half.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Listing(pub u64);

impl Listing {
    pub const EMPTY: Self = Self(0);

    pub fn new(hash: u64, place: Place) -> Self {
        Self(pair(place.0, low_half(hash)))
    }

    #[inline(always)]
    pub fn place(self) -> Place {
        Place(low_half(self.0))
    }

    /// Where the search for it begins, before that is wrapped round.
    #[inline(always)]
    pub fn home(self) -> usize {
        high_half(self.0) as usize
    }
}

impl Key<'_> {
    /// Where the search for its records begins, before that is wrapped round.
    #[inline(always)]
    pub(super) fn home(self) -> usize {
        low_half(self.hash) as usize
    }
}

#[derive(PartialEq, Eq)]
pub(super) enum Resized {
    Yes,
    /// Nothing has changed.
    NoRoom,
}

/// Every position of an index once, starting at `home` and wrapping round.
#[inline(always)]
fn positions_from(home: usize, capacity: usize) -> impl Iterator<Item = usize> {
    (0..capacity).map(move |distance| (home + distance) & (capacity - 1))
}

/// How many steps forward it is from one position to another, wrapping round.
fn distance(from: usize, to: usize, capacity: usize) -> usize {
    to.wrapping_sub(from) & (capacity - 1)
}

/// The least number of pages that hold this many records and are no more than three quarters full.
pub(super) fn pages_for(records: usize) -> usize {
    let positions = records * 4 / 3 + 1;
    positions
        .div_ceil(PAGE_WORDS)
        .next_power_of_two()
        .min(shard::MAX_INDEX_PAGES)
}

impl<'a> Shard<'a> {
    #[inline(always)]
    pub fn index_pages(self) -> usize {
        (self.words[shard::INDEX_PAGES].get() as usize).min(shard::MAX_INDEX_PAGES)
    }

    #[inline(always)]
    pub fn capacity(self) -> usize {
        self.index_pages() * PAGE_WORDS
    }

    /// How many records the index lists, by its own count.
    pub fn records(self) -> u64 {
        self.words[shard::RECORDS].get()
    }

    /// The number in the file of the index's `nth` page.
    #[inline(always)]
    pub fn directory(self, nth: usize) -> u32 {
        low_half(self.words[shard::DIRECTORY + nth % shard::MAX_INDEX_PAGES].get())
    }

    fn set_directory(self, nth: usize, number: u32) {
        put_low_half(&self.words[shard::DIRECTORY + nth], number);
    }

    #[inline(always)]
    fn word_at(self, position: usize) -> Result<&'a AtomicU64> {
        let page = self.store.page(self.directory(position / PAGE_WORDS))?;
        Ok(&page[position % PAGE_WORDS])
    }

    #[inline(always)]
    fn listing_at(self, position: usize) -> Result<Listing> {
        Ok(Listing(self.word_at(position)?.get()))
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
        for position in positions_from(key.home(), capacity) {
            let listing = self.listing_at(position)?;
            let place = listing.place();
            if listing.home() == key.home()
                && let Some(record) = Record::at(self.store.page(place.page())?, place)
                && fits(record.shape)
                && record.has_key(key.bytes)
                && pick(record)
            {
                return Ok(Some(record));
            }
            if listing == Listing::EMPTY {
                return Ok(None);
            }
        }
        if capacity == 0 { Ok(None) } else { Err(NO_GAP) }
    }

    /// Makes sure that one more record can be listed.
    pub fn reserve_listing(self, claim: Claim) -> Result<()> {
        let capacity = self.capacity();
        if self.records() < capacity as u64 / 4 * 3 {
            return self.require_own_index_page(0);
        }
        match self.grow_index(Claim::of(claim.kind)) {
            // An index that cannot grow may fill up further.
            Err(Error::Full(_) | Error::File(_)) if self.index_fill(claim, capacity) < 1.0 => {
                Ok(())
            }
            Err(Error::Full(_)) if claim.is_modest => self.grow_index(claim),
            outcome => outcome,
        }
    }

    /// Doubles the index, for the sake of one record.
    fn grow_index(self, claim: Claim) -> Result<()> {
        let kind = claim.kind;
        let before = self.index_pages();
        let pages = (before * 2).max(1);
        if pages > shard::MAX_INDEX_PAGES {
            return Err(self.store.full(kind, Bound::Index));
        }
        self.store.require_room(claim, (pages - before) as u32)?;
        match self.resize_index(pages, &self.listings()?)? {
            Resized::Yes => Ok(()),
            Resized::NoRoom => Err(self.store.full(kind, Bound::MaxSize)),
        }
    }

    /// Gives back pages once the index is mostly empty.
    pub fn shrink_index(self) -> Result<()> {
        if self.index_pages() > 1 && self.records() < self.capacity() as u64 / 8 {
            let listings = self.listings()?;
            self.resize_index(pages_for(listings.len() * 2), &listings)?;
        }
        Ok(())
    }

    pub fn listings(self) -> Result<Vec<Listing>> {
        let mut listings = Vec::new();
        for nth in 0..self.index_pages() {
            self.require_own_index_page(nth)?;
            let all = self
                .store
                .page(self.directory(nth))?
                .iter()
                .map(|word| Listing(word.get()));
            listings.extend(all.filter(|&listing| listing != Listing::EMPTY));
        }
        Ok(listings)
    }

    /// Makes these pages the index, whatever they hold. A resize has to follow.
    pub fn reuse_index_pages(self, numbers: &[u32]) {
        for (nth, &number) in numbers.iter().enumerate() {
            self.set_directory(nth, number);
        }
        self.words[shard::INDEX_PAGES].put(numbers.len() as u64);
    }

    /// Lists records afresh, in an index of `pages` pages.
    pub fn resize_index(self, pages: usize, listings: &[Listing]) -> Result<Resized> {
        let before = self.index_pages();
        for nth in before..pages {
            let claimed = self.claim(Use::Index);
            if let Ok(Some(number)) = claimed {
                self.set_directory(nth, number);
                continue;
            }
            self.release_index_pages(before..nth)?;
            return match claimed {
                // A full disk leaves the index as it is. With no index at all, the caller has to hear the cause.
                Err(Error::File(_)) if before > 0 => Ok(Resized::NoRoom),
                Err(error) => Err(error),
                Ok(_) => Ok(Resized::NoRoom),
            };
        }
        self.release_index_pages(pages..before)?;
        self.words[shard::INDEX_PAGES].put(pages as u64);

        for nth in 0..pages {
            for word in self.store.page(self.directory(nth))? {
                word.put(0);
            }
        }
        crash_point!("index-cleared");
        self.words[shard::RECORDS].put(0);
        for &listing in listings {
            self.list(listing)?;
        }
        Ok(Resized::Yes)
    }

    fn release_index_pages(self, which: Range<usize>) -> Result<()> {
        for nth in which {
            self.release(self.directory(nth), Use::Index)?;
        }
        Ok(())
    }

    /// A damaged directory must not lead a write into somebody's records.
    fn require_own_index_page(self, nth: usize) -> Result<()> {
        if self.capacity().is_power_of_two() && self.owns(self.directory(nth), Use::Index)? {
            return Ok(());
        }
        Err(Error::Damaged("an index lists a page that it does not own"))
    }

    fn write_at(self, position: usize, listing: Listing) -> Result<()> {
        self.require_own_index_page(position / PAGE_WORDS)?;
        self.word_at(position)?.put(listing.0);
        Ok(())
    }

    /// The first position from `home` on that holds `wanted`.
    fn seek(self, home: usize, wanted: Listing) -> Result<usize> {
        for position in positions_from(home, self.capacity()) {
            match self.listing_at(position)? {
                listing if listing == wanted => return Ok(position),
                Listing::EMPTY => return Err(Error::Damaged("a record is missing from its index")),
                _ => {}
            }
        }
        Err(NO_GAP)
    }

    pub fn list(self, listing: Listing) -> Result<()> {
        let position = self.seek(listing.home(), Listing::EMPTY)?;
        self.write_at(position, listing)?;
        self.words[shard::RECORDS].put(self.records().wrapping_add(1));
        Ok(())
    }

    pub fn is_listed(self, listing: Listing) -> bool {
        self.seek(listing.home(), listing).is_ok()
    }

    /// Later listings move back into the gap, so the index needs no tombstones.
    pub fn unlist(self, hash: u64, place: Place) -> Result<()> {
        let removed = Listing::new(hash, place);
        let capacity = self.capacity();
        let mut gap = self.seek(removed.home(), removed)?;
        for position in positions_from(gap, capacity).skip(1) {
            let listing = self.listing_at(position)?;
            if listing == Listing::EMPTY {
                break;
            }
            let search_passes_gap =
                distance(listing.home(), position, capacity) >= distance(gap, position, capacity);
            if search_passes_gap {
                self.write_at(gap, listing)?;
                gap = position;
                crash_point!("index-slot-moved");
            }
        }
        self.words[shard::RECORDS].put(self.records().wrapping_sub(1));
        self.write_at(gap, Listing::EMPTY)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn positions_and_distances_wrap_round() {
        assert_eq!(positions_from(14, 4).collect::<Vec<_>>(), [2, 3, 0, 1]);
        assert_eq!(positions_from(14, 0).count(), 0);
        assert_eq!([distance(14, 1, 4), distance(1, 1, 4)], [3, 0]);
    }

    #[test]
    fn an_index_is_sized_to_be_under_three_quarters_full() {
        assert_eq!(
            [1, 383, 384, 768, 1 << 20].map(pages_for),
            [1, 1, 2, 4, 256]
        );
    }
}
