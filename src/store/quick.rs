//! The hot path: a step on one record that is there already, in a shard that is free and sound.
//!
//! It calls nothing and can fail only by giving up, so it all stays in registers. Whoever it gives up on makes
//! a full step instead.

use super::format::{Kind, Word, halves, shard};
use super::record::{Fate, Key, Place, Record, Shape};
use super::shard::Shard;
use super::step::Step;
use super::{Store, format};
use crate::sys::mapping::PAGE_WORDS;

/// Longer runs of slots are rare, and left to the full step.
const MOST_SLOTS: usize = 32;

/// Where a record was last found, for a kind that has one hot key and whose pages hold no bytes of users'.
#[derive(Clone, Copy, Default)]
pub struct Bookmark {
    shard: u32,
    place: u32,
    /// The page's stamp and the record's shape, by which it is known to be there still.
    stamp: u64,
    shape: u64,
}

impl Step<'_> {
    pub fn bookmark(&self, record: Record) -> Bookmark {
        let stamp = self.shard.store.map.page(record.place.page()).map_or(0, |page| page[format::page::STAMP].get());
        Bookmark { shard: self.shard.number as u32, place: record.place.0, stamp, shape: record.shape.0 }
    }
}

impl Store {
    /// Like `quick`, with no hashing and no index, for a record with a key and a value of one word each.
    #[inline(always)]
    pub fn quick_at<T>(
        &self,
        mark: Bookmark,
        key: [u8; 8],
        change: impl FnOnce(&mut Step, Record) -> Option<T>,
    ) -> Option<T> {
        let (place, words) = (Place(mark.place), self.map.page(format::FIRST_SHARD_PAGE + mark.shard)?);
        let (shard, page) = (Shard { store: self, words, number: mark.shard as usize }, self.map.page(place.page())?);
        let record = Record::shaped(page, place, Shape::new(Kind::SiteHits, 8, 1, 0)).filter(|_| mark.place != 0)?;
        let mut step = Step::try_begin(shard)?;
        let is_there = page[format::page::STAMP].get() == mark.stamp
            && record.head[super::record::SHAPE].get() == mark.shape
            && record.has_key(&key)
            && record.fate() == Fate::Kept;
        let value = if is_there && !shard.needs_repair() { change(&mut step, record) } else { None };
        step.finish_quickly();
        value
    }

    /// `change` may set words and extend a fate. If it returns None, it must have changed nothing.
    #[inline(always)]
    pub fn quick<T>(
        &self,
        kind: Kind,
        key: Key,
        tag: u32,
        change: impl FnOnce(&mut Step, Record) -> Option<T>,
    ) -> Option<T> {
        let shard = Shard {
            store: self,
            words: self.map.page(format::FIRST_SHARD_PAGE + key.shard() as u32)?,
            number: key.shard(),
        };
        let mut step = Step::try_begin(shard)?;
        let record = if shard.needs_repair() {
            None
        } else {
            shard.find_quickly(Shape::new(kind, key.bytes.len(), 0, tag), key)
        };
        let value = match record {
            Some(record) => change(&mut step, record),
            None => None,
        };
        step.finish_quickly();
        value
    }
}

impl<'a> Shard<'a> {
    #[inline(always)]
    fn find_quickly(self, wanted: Shape, key: Key) -> Option<Record<'a>> {
        let (map, capacity) = (&self.store.map, self.words[shard::INDEX_PAGES].get() as usize);
        let mask = capacity.wrapping_mul(PAGE_WORDS).checked_sub(1)?;
        for position in (0..MOST_SLOTS).map(|distance| (key.hash as u32 as usize + distance) & mask) {
            let index_page = self.words[shard::DIRECTORY + position / PAGE_WORDS % shard::MOST_INDEX_PAGES].get();
            let (place, hash) = halves(map.page(index_page as u32)?[position % PAGE_WORDS].get());
            if hash == key.hash as u32 {
                let record = Record::at(map.page(Place(place).page())?, Place(place))?;
                if record.shape.without_value() == wanted
                    && record.has_key(key.bytes)
                    && !matches!(record.fate(), Fate::Sealed(_))
                {
                    return Some(record);
                }
            } else if place == 0 {
                break;
            }
        }
        None
    }
}
