//! The hot path: a step on one record that is there already, in a shard that is free and sound.
//!
//! It calls nothing and can fail only by giving up, so it all stays in registers. Whoever it gives up on makes
//! a full step instead.

use super::Kind;
use super::format::{GRANULE_WORDS, Word, halves, shard};
use super::record::{FATE, Fate, Key, Place, Record, SEALED, SHAPE, Shape};
use super::shard::Shard;
use super::step::Step;
use super::{Store, format};
use crate::sys::mapping::PAGE_WORDS;

/// Longer runs of slots are rare, and left to the full step.
const MOST_SLOTS: usize = 32;

/// Where a record was last found, for a kind that has one hot key and whose pages hold no bytes of users'.
#[derive(Clone, Copy, Default)]
pub(super) struct Bookmark {
    shard: u32,
    place: u32,
    /// The page's stamp and the record's shape, by which it is known to be there still.
    stamp: u64,
    shape: u64,
}

impl Step<'_> {
    pub fn bookmark(&self, kind: Kind, record: Record) {
        let stamp = self
            .shard
            .store
            .map
            .page(record.place.page())
            .map_or(0, |page| page[format::page::STAMP].get());
        self.shard.store.bookmarks[usize::from(kind.number())].set(Bookmark {
            shard: self.shard.number as u32,
            place: record.place.0,
            stamp,
            shape: record.shape.0,
        });
    }
}

impl Store {
    /// Like `quick`, with no hashing and no index, for a record with a key and a value of one word each.
    #[inline(always)]
    pub fn quick_at<T>(
        &self,
        kind: Kind,
        key: [u8; 8],
        change: impl FnOnce(&mut Step, Record) -> Option<T>,
    ) -> Option<T> {
        let mark = self.bookmarks[usize::from(kind.number())].get();
        let (place, words) = (
            Place(mark.place),
            self.map.page(format::FIRST_SHARD_PAGE + mark.shard)?,
        );
        let (shard, page) = (
            Shard {
                store: self,
                words,
                number: mark.shard as usize,
            },
            self.map.page(place.page())?,
        );
        let record =
            Record::shaped(page, place, Shape::new(kind, 8, 1, 0)).filter(|_| mark.place != 0)?;
        let mut step = Step::try_begin(shard)?;
        let is_there = page[format::page::STAMP].get() == mark.stamp
            && record.head[SHAPE].get() == mark.shape
            && record.has_key(&key)
            && record.fate() == Fate::Kept;
        let value = if is_there && !shard.needs_repair() {
            change(&mut step, record)
        } else {
            None
        };
        step.finish_quickly();
        value
    }

    /// `change` may set words and extend a fate. If it returns None, it must have changed nothing.
    /// With the number of the value's words known beforehand, no access to one needs a check.
    #[inline(always)]
    pub fn quick<T>(
        &self,
        (kind, tag, words): (Kind, u32, usize),
        key: Key,
        change: impl FnOnce(&mut Step, Record) -> Option<T>,
    ) -> Option<T> {
        let shard = Shard {
            store: self,
            words: self
                .map
                .page(format::FIRST_SHARD_PAGE + key.shard() as u32)?,
            number: key.shard(),
        };
        let mut step = Step::try_begin(shard)?;
        let record = if shard.needs_repair() {
            None
        } else {
            shard.find_quickly(Shape::new(kind, key.bytes.len(), words, tag), words, key)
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
    fn find_quickly(self, wanted: Shape, words: usize, key: Key) -> Option<Record<'a>> {
        let (map, capacity) = (
            &self.store.map,
            self.words[shard::INDEX_PAGES].get() as usize,
        );
        let mut position = key.hash as u32 as usize;
        // Another key with the same hash and shape is too rare to go on looking past.
        let (page, place) = loop {
            let directory = shard::DIRECTORY
                + ((position / PAGE_WORDS) & capacity.checked_sub(1)?) % shard::MOST_INDEX_PAGES;
            let (place, hash) =
                halves(map.page(self.words[directory].get() as u32)?[position % PAGE_WORDS].get());
            if hash == key.hash as u32 {
                let (page, start) = (
                    map.page(Place(place).page())?,
                    Place(place).granule() * GRANULE_WORDS,
                );
                if page[start + SHAPE].get() == wanted.0 && page[start + FATE].get() < SEALED {
                    break (page, Place(place));
                }
            }
            position += 1;
            if place == 0 || position == key.hash as u32 as usize + MOST_SLOTS {
                return None;
            }
        };
        let record = Record::sized(page, place, wanted, (words, key.bytes.len()))?;
        if record.has_key(key.bytes) {
            Some(record)
        } else {
            None
        }
    }
}
