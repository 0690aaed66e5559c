//! The fast path for a read: a look at a few records of a shard that is free and sound. It can fail only by giving up.

use super::fast_path::MAX_SEARCH;
use super::format::{GRANULE_WORDS, shard};
use super::granules::Granules;
use super::index::Listing;
use super::record::{Key, Lengths, Record, SHAPE, Shape};
use super::record_page::{NO_PAGE, RecordPage};
use super::shard::Shard;
use super::step::Step;
use super::words::Word;
use super::{Kind, Store};
use crate::sys::mapping::PAGE_WORDS;

/// Holding one is holding the shard's lock.
#[derive(Clone, Copy)]
pub struct Glance<'a>(Shard<'a>);

impl Store {
    /// Runs `look` under the shard's lock, if that needs no wait and no repair. Otherwise returns None.
    #[inline(always)]
    pub fn glance<T>(&self, shard: usize, look: impl FnOnce(Glance) -> Option<T>) -> Option<T> {
        let shard = self.mapped_shard(shard as u32)?;
        let step = Step::try_begin(shard)?;
        let answer = if shard.needs_repair() {
            None
        } else {
            look(Glance(shard))
        };
        step.finish_fast();
        answer
    }
}

impl<'a> Step<'a> {
    #[inline(always)]
    pub fn glance(&self) -> Glance<'a> {
        Glance(self.shard)
    }
}

impl<'a> Glance<'a> {
    /// Visits every record of a kind. Returns None if they take more than one page, or if that is not sound.
    #[inline(always)]
    pub fn all(self, kind: Kind, mut visit: impl FnMut(Record<'a>)) -> Option<()> {
        let Self(shard) = self;
        let number = shard.chain(kind).first_page();
        if number == NO_PAGE {
            return Some(());
        }
        let words = shard.store.map.page(number)?;
        let page = RecordPage { number, words };
        if page.next() != NO_PAGE {
            return None;
        }
        let mut unvisited = page.used().without(Granules::HEADER);
        while let Some(granule) = unvisited.first() {
            let record = page.record_at(granule).filter(|record| record.is(kind))?;
            unvisited = unvisited.without(record.granules());
            visit(record);
        }
        Some(())
    }

    /// The record of this kind, tag, length of value and key. None does not prove that there is none.
    #[inline(always)]
    pub fn find(
        self,
        (kind, tag, value_words): (Kind, u32, usize),
        key: Key,
    ) -> Option<Record<'a>> {
        let shape = Shape::new(kind, key.bytes.len(), value_words, tag);
        self.0.find_fast(shape, value_words, key)
    }

    /// Visits every record of this kind and key, of any tag and lifetime. Returns None if it may have missed one, as when one
    /// has a value of another length.
    #[inline(always)]
    pub fn each(
        self,
        (kind, value_words): (Kind, usize),
        key: Key,
        mut visit: impl FnMut(Record<'a>),
    ) -> Option<()> {
        let Self(shard) = self;
        let map = &shard.store.map;
        let last_index_page = (shard.words[shard::INDEX_PAGES].get() as usize).checked_sub(1)?;
        let untagged = Shape::new(kind, key.bytes.len(), value_words, 0);
        for position in key.home()..key.home() + MAX_SEARCH {
            let index_page =
                map.page(shard.directory((position / PAGE_WORDS) & last_index_page))?;
            let listing = Listing(index_page[position % PAGE_WORDS].get());
            if listing == Listing::EMPTY {
                return Some(());
            }
            if listing.home() != key.home() {
                continue;
            }
            let place = listing.place();
            let page = map.page(place.page())?;
            let shape = Shape(page[place.granule() * GRANULE_WORDS + SHAPE].get());
            if shape.without_tag() != untagged {
                if shape.kind() == Some(kind) {
                    return None;
                }
                continue;
            }
            let lengths = Lengths {
                value_words,
                key_bytes: key.bytes.len(),
            };
            let record = Record::sized(page, place, shape, lengths)?;
            if record.has_key(key.bytes) {
                visit(record);
            }
        }
        None
    }
}
