//! A shard's undo list: for each word that the current step has changed, what it and its record's check held before.

use super::format::{GRANULE_WORDS, shard};
use super::record::{CHECK, Place, SHAPE};
use super::shard::Shard;
use super::torn::leaving_out;
use super::words::{Word, halves, pair};
use crate::crash_point;
use crate::error::{Error, Result};
use crate::sys::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;

// The words of an item. The first holds the place and the word.
const WHERE: usize = 0;
const EARLIER_VALUE: usize = 1;
const EARLIER_CHECK: usize = 2;

/// One item of the list.
#[derive(Clone, Copy)]
pub(super) struct Undo {
    /// Of the record.
    pub place: Place,
    /// Counted from the start of the record.
    pub word: usize,
    pub value: u64,
    pub check: u64,
}

impl Undo {
    pub fn is_of_an_insert(self) -> bool {
        self.word == SHAPE && self.value == 0
    }

    pub fn is_of_a_removal(self) -> bool {
        self.word == SHAPE && self.value != 0
    }
}

impl<'a> Shard<'a> {
    #[inline(always)]
    fn undo_words(self, position: usize) -> &'a [AtomicU64] {
        &self.words[shard::UNDO + position * shard::UNDO_WORDS..][..shard::UNDO_WORDS]
    }

    pub fn undo(self, position: usize) -> Undo {
        let item = self.undo_words(position);
        let (place, word) = halves(item[WHERE].get());
        Undo {
            place: Place(place),
            word: word as usize,
            value: item[EARLIER_VALUE].get(),
            check: item[EARLIER_CHECK].get(),
        }
    }

    /// Writes the item after `position` earlier ones, and only then counts it.
    #[inline(always)]
    pub fn push_undo(self, position: usize, undo: Undo) {
        assert!(position < shard::MAX_UNDOS, "a step made too many changes");
        let item = self.undo_words(position);
        item[WHERE].put(pair(undo.place.0, undo.word as u32));
        item[EARLIER_VALUE].put(undo.value);
        item[EARLIER_CHECK].put(undo.check);
        self.words[shard::UNDO_COUNT].put(position as u64 + 1);
    }

    #[inline(always)]
    pub fn clear_undos(self) {
        self.words[shard::UNDO_COUNT].put(0);
    }

    /// The list as an earlier holder of the lock left it, the last change first.
    pub fn leftover_undos(self) -> impl Iterator<Item = Undo> {
        let count = (self.words[shard::UNDO_COUNT].get() as usize).min(shard::MAX_UNDOS);
        (0..count).rev().map(move |position| self.undo(position))
    }

    /// Puts one word back, and returns what it held.
    pub fn restore(self, undo: Undo) -> Result<u64> {
        let page = self.store.page(undo.place.page())?;
        let owner = self.store.stamped_owner(undo.place.page())?;
        let is_ours = owner.is_some_and(|owner| owner.shard == self.number);
        let record = &page[undo.place.granule() * GRANULE_WORDS..];
        if !is_ours || undo.word >= record.len() {
            return Err(Error::Damaged("an undo list is wrong"));
        }
        if undo.word != SHAPE {
            record[CHECK].put(leaving_out(undo.check, undo.value));
        }
        let held = record[undo.word].swap(undo.value, SeqCst);
        crash_point!("word-restored");
        record[CHECK].put(undo.check);
        Ok(held)
    }
}
