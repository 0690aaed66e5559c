//! A bookmark: where this process last found a record, so that it needs no hash and no index to find it again.
//!
//! The store has one for a kind that has a single hot key, and whose pages hold no bytes of users'.

use super::format::{FIRST_SHARD_PAGE, page};
use super::owner::Use;
use super::record::{LIFETIME, Lengths, Place, Record, SEALED, SHAPE, Shape};
use super::shard::Shard;
use super::step::Step;
use super::words::Word;
use super::{Kind, Store};
use crate::sys::mapping::{KeptPage, Mapping};
use std::cell::Cell;

/// No record is here, since the file begins with its header.
const NOWHERE: Place = Place(0);

pub(super) struct Bookmark {
    shard: Cell<u32>,
    page_of_shard: KeptPage,
    place: Cell<Place>,
    page_of_record: KeptPage,
    /// The stamp of the record's page. It changes when the page is freed, which may leave the record's bytes in it.
    stamp: Cell<u64>,
}

impl Bookmark {
    pub fn new(map: &Mapping) -> Self {
        Self {
            shard: Cell::new(0),
            page_of_shard: KeptPage::new(map),
            place: Cell::new(NOWHERE),
            page_of_record: KeptPage::new(map),
            stamp: Cell::new(0),
        }
    }

    /// After None, the bookmark leads nowhere.
    fn set(&self, step: &Step, record: Record) -> Option<()> {
        let Shard { store, number, .. } = step.shard;
        let page = record.place.page();
        self.place.set(NOWHERE);
        self.shard.set(number as u32);
        self.page_of_shard
            .turn_to(&store.map, FIRST_SHARD_PAGE + number as u32)?;
        self.page_of_record.turn_to(&store.map, page)?;
        let owner = step.shard.owner(Use::Records(record.shape.kind()?));
        self.stamp.set(store.stamp(page, owner));
        self.place.set(record.place);
        Some(())
    }

    /// Like [`Store::fast_step`], for a bookmark that has been set.
    #[inline(always)]
    fn follow<T>(
        &self,
        store: &Store,
        (kind, tag, value_words): (Kind, u32, usize),
        key: &[u8],
        change: impl FnOnce(&mut Step, Record) -> Option<T>,
    ) -> Option<T> {
        let shard = Shard {
            store,
            words: self.page_of_shard.get(),
            number: self.shard.get() as usize,
        };
        let page = self.page_of_record.get();
        let shape = Shape::new(kind, key.len(), value_words, tag);
        let lengths = Lengths {
            value_words,
            key_bytes: key.len(),
        };
        let record = Record::sized(page, self.place.get(), shape, lengths)?;

        let mut step = Step::try_begin(shard)?;
        let is_there = page[page::STAMP].get() == self.stamp.get()
            && record.head[SHAPE].get() == shape.0
            && record.head[LIFETIME].get() < SEALED
            && record.has_key(key);
        let answer = if is_there && !shard.needs_repair() {
            change(&mut step, record)
        } else {
            None
        };
        step.finish_fast();
        answer
    }
}

impl Step<'_> {
    /// Has [`Store::fast_step_at_bookmark`] go to this record from now on, in this process.
    pub fn bookmark(&self, record: Record) {
        self.shard.store.bookmark.set(self, record);
    }
}

impl Store {
    /// Like [`Self::fast_step`], if that is the bookmarked record.
    #[inline(always)]
    pub fn fast_step_at_bookmark<T>(
        &self,
        form: (Kind, u32, usize),
        key: &[u8],
        change: impl FnOnce(&mut Step, Record) -> Option<T>,
    ) -> Option<T> {
        if self.bookmark.place.get() == NOWHERE {
            return None;
        }
        self.bookmark.follow(self, form, key, change)
    }
}
