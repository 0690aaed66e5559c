//! A step: the changes made under one hold of a shard's lock.
//!
//! Before a word of a record changes, its old value goes into the shard's undo list. Emptying the list is the
//! commit. Whoever takes the lock from a dead holder plays the list backwards. A power cut may take the list with
//! it; `torn` says what is then left of a record.

use super::Kind;
use super::format::{Word, halves, pair, shard, words_of};
use super::record::{
    CHECK, Entry, FATE, Fate, Key, MOST_WORDS, Place, Record, SHAPE, Shape, VALUE,
};
use super::shard::Shard;
use super::torn::{TORN, leaving_out};
use super::{Field, FitsWord, slot};
use crate::crash_point;
use crate::error::{Error, Result};
use crate::time::UnixTime;
use std::sync::atomic::AtomicU64;

/// Holding one is holding the lock.
pub struct Step<'a> {
    pub(super) shard: Shard<'a>,
    undos: usize,
    /// There are removed records to free, or a new page to pay for with a sweep.
    has_chores: bool,
}

/// One item of the undo list.
pub(super) struct Undo {
    pub place: Place,
    /// Counted from the start of the record.
    pub word: usize,
    pub value: u64,
    pub check: u64,
}

impl Shard<'_> {
    pub(super) fn undo(self, position: usize) -> Undo {
        let item = &self.words[shard::UNDO + position * shard::UNDO_WORDS..];
        let (place, word) = halves(item[0].get());
        Undo {
            place: Place(place),
            word: word as usize,
            value: item[1].get(),
            check: item[2].get(),
        }
    }
}

impl<'a> Step<'a> {
    #[inline(always)]
    pub(super) fn holding(shard: Shard<'a>) -> Self {
        Self {
            shard,
            undos: 0,
            has_chores: false,
        }
    }

    #[inline(always)]
    pub(super) fn try_begin(shard: Shard<'a>) -> Option<Self> {
        shard
            .store
            .token
            .try_lock(&shard.words[shard::LOCK])
            .then(|| Self::holding(shard))
    }

    #[inline(always)]
    pub(super) fn finish_quickly(mut self) {
        self.empty_undo_list();
        self.shard.words[shard::LOCK].put(0);
        std::mem::forget(self);
    }

    #[inline(always)]
    pub fn key<'k>(&self, bytes: &'k [u8]) -> Key<'k> {
        self.shard.store.key(bytes)
    }

    /// The record of this kind, key and tag that is not sealed. It may have lapsed.
    #[inline(always)]
    pub fn find(&self, kind: Kind, key: Key, tag: u32) -> Result<Option<Record<'a>>> {
        let wanted = Shape::new(kind, key.bytes.len(), 0, tag);
        self.shard.probe(
            key,
            |shape| shape.without_value() == wanted,
            |record| !matches!(record.fate(), Fate::Sealed(_)),
        )
    }

    /// Every record with this key, of any kind, tag and fate.
    pub fn with_key(&self, key: Key) -> Result<Vec<Record<'a>>> {
        let mut records = Vec::new();
        let collect = |record| {
            records.push(record);
            false
        };
        self.shard
            .probe(key, |shape| shape.key_bytes() == key.bytes.len(), collect)?;
        Ok(records)
    }

    /// Every record of a kind in this shard, each checked. Call it before changing anything.
    pub fn all(&self, kind: Kind) -> Result<Vec<Record<'a>>> {
        let mut records = Vec::new();
        for (number, page) in self.shard.chain_pages(kind)? {
            self.shard.visit(number, page, |record, _| {
                records.push(record);
                Ok(())
            })?;
        }
        Ok(records)
    }

    /// The record of which `entry` is a copy, if it is still there with the same fate.
    pub fn original(&self, entry: &Entry) -> Result<Option<Record<'a>>> {
        let record = Record::at(self.shard.store.page(entry.place.page())?, entry.place);
        Ok(record.filter(|record| record.fate() == entry.fate && record.has_key(&entry.key)))
    }

    pub fn insert(
        &mut self,
        kind: Kind,
        key: Key,
        tag: u32,
        fate: Fate,
        value: &[u64],
    ) -> Result<Record<'a>> {
        if value.len() + key.bytes.len().div_ceil(8) > MOST_WORDS {
            return Err(Error::full("a record this large", "make it shorter"));
        }
        let shape = Shape::new(kind, key.bytes.len(), value.len(), tag);
        self.shard.reserve_slot(kind)?;
        let (place, took_page) = self.shard.allocate(kind, shape.granules())?;
        self.has_chores |= took_page;
        crash_point!("record-allocated");
        let page = self.shard.store.page(place.page())?;
        let record = Record::shaped(page, place, shape)
            .ok_or(Error::Damaged("a record does not fit its page"))?;
        record
            .value
            .iter()
            .zip(value)
            .for_each(|(word, &value)| word.put(value));
        record
            .key
            .iter()
            .zip(words_of(key.bytes))
            .for_each(|(word, value)| word.put(value));
        record.head[FATE].put(fate.word());
        record.head[CHECK].put(
            self.shard
                .salt(place, shape, key)
                .wrapping_add(record.sum()),
        );
        self.shard.note_due(kind, place, fate.due())?;
        let store = self.shard.store;
        if fate == Fate::Kept
            && store.get(slot::BACKLOG_SINCE).is_none()
            && store.info(kind).is_delta
        {
            store.set(slot::BACKLOG_SINCE, Some(store.clock.get().now()));
        }
        self.shard.list(key.hash as u32, place)?;
        self.remember(record, SHAPE, 0);
        crash_point!("record-written"); // Killed here, the place still reads as free.
        record.head[SHAPE].put(shape.0);
        crash_point!("record-published");
        Ok(record)
    }

    /// Inserts a record in place of any that has the same kind, key and tag.
    pub fn replace(
        &mut self,
        kind: Kind,
        key: Key,
        tag: u32,
        fate: Fate,
        value: &[u64],
    ) -> Result<Record<'a>> {
        match self.find(kind, key, tag)? {
            Some(record) if record.words() == value.len() && value.len() <= 16 => {
                self.overwrite(record, value);
                return self.set_fate(record, fate).map(|()| record);
            }
            Some(record) => self.remove(record),
            None => {}
        }
        self.insert(kind, key, tag, fate, value)
    }

    /// Sets a word of the value. A power cut can come between two of these, so the record must make sense after each.
    #[inline(always)]
    pub fn set<T: FitsWord>(&mut self, record: Record, field: Field<T>, value: T) {
        self.set_word(record, field.index, value.to_word());
    }

    /// Sets fields in a row, from `first` on. A power cut in the middle drops the record, and never mixes them.
    #[inline(always)]
    pub fn set_together<T: FitsWord, const COUNT: usize>(
        &mut self,
        record: Record,
        first: Field<T>,
        values: [T; COUNT],
    ) {
        self.set_words(record, first.index, &values.map(T::to_word));
    }

    /// Like `set_together`, for the whole value or as much of it as fits.
    pub fn overwrite(&mut self, record: Record, value: &[u64]) {
        self.set_words(record, 0, value);
    }

    #[inline(always)]
    pub fn set_word(&mut self, record: Record, index: usize, value: u64) {
        if let Some(word) = record.value.get(index) {
            self.write(record, VALUE + index, word, value);
        }
    }

    /// Sets the value's words from `first` on. A power cut in the middle drops the record, and never mixes them.
    #[inline(always)]
    pub fn set_words(&mut self, record: Record, first: usize, values: &[u64]) {
        let words = record.value.iter().enumerate().skip(first);
        let changes = words
            .zip(values.iter().copied())
            .filter(|((_, word), value)| word.get() != *value);
        if changes.clone().count() <= 1 {
            return changes.for_each(|((index, _), value)| self.set_word(record, index, value));
        }
        let mut check = record.head[CHECK].get();
        for ((index, word), value) in changes {
            let earlier = word.get();
            self.remember(record, VALUE + index, earlier);
            record.head[CHECK].put(TORN);
            word.put(value);
            crash_point!("word-written");
            check = check.wrapping_add(value).wrapping_sub(earlier);
        }
        record.head[CHECK].put(check);
    }

    #[inline(always)]
    pub fn set_fate(&mut self, record: Record, fate: Fate) -> Result<()> {
        let earlier = record.head[FATE].get();
        self.write(record, FATE, &record.head[FATE], fate.word());
        match record.shape.kind() {
            Some(kind) if fate.word() < earlier => {
                self.shard.note_due(kind, record.place, fate.due())
            }
            _ => Ok(()),
        }
    }

    /// Has a record lapse at `time`, unless it lapses later.
    #[inline(always)]
    pub fn extend(&mut self, record: Record, time: UnixTime) {
        self.write(
            record,
            FATE,
            &record.head[FATE],
            Fate::Lapses(time).word().max(record.head[FATE].get()),
        );
    }

    /// The room is freed when the step commits.
    pub fn remove(&mut self, record: Record) {
        self.remember(record, SHAPE, record.shape.0);
        record.head[SHAPE].put(0);
        crash_point!("record-removed");
        self.has_chores = true;
    }

    /// Commits what has been done so far and keeps the lock. A step holds 64 changes at most between commits.
    pub fn commit(&mut self) -> Result<()> {
        let undos = self.empty_undo_list();
        let mut buffer = Vec::new();
        for undo in (0..undos).map(|position| self.shard.undo(position)) {
            if undo.word == SHAPE && undo.value != 0 {
                self.free(undo.place, Shape(undo.value), &mut buffer)?;
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn empty_undo_list(&mut self) -> usize {
        if self.undos != 0 {
            self.shard.words[shard::UNDO_COUNT].put(0);
            crash_point!("step-committed");
        }
        std::mem::take(&mut self.undos)
    }

    fn free(&self, place: Place, shape: Shape, buffer: &mut Vec<u8>) -> Result<()> {
        let record = Record::shaped(self.shard.store.page(place.page())?, place, shape);
        let record = record.ok_or(Error::Damaged("a record does not fit its page"))?;
        self.shard
            .free(record, self.shard.key_of(record, buffer).hash)
    }

    #[inline(always)]
    fn write(&mut self, record: Record, position: usize, word: &AtomicU64, value: u64) {
        let earlier = word.get();
        if earlier != value {
            let check = self.remember(record, position, earlier);
            record.head[CHECK].put(leaving_out(check, earlier));
            word.put(value);
            crash_point!("word-written");
            record.head[CHECK].put(check.wrapping_add(value).wrapping_sub(earlier));
        }
    }

    /// Returns the record's check.
    #[inline(always)]
    fn remember(&mut self, record: Record, word: usize, value: u64) -> u64 {
        assert!(
            self.undos < shard::MOST_UNDOS,
            "a step made too many changes"
        );
        let item =
            &self.shard.words[shard::UNDO + self.undos * shard::UNDO_WORDS..][..shard::UNDO_WORDS];
        let check = record.head[CHECK].get();
        item[0].put(pair(record.place.0, word as u32));
        item[1].put(value);
        item[2].put(check);
        self.undos += 1;
        self.shard.words[shard::UNDO_COUNT].put(self.undos as u64);
        crash_point!("undo-noted");
        check
    }

    #[inline(always)]
    pub(super) fn finish(&mut self) -> Result<()> {
        if self.shard.store.is_disturbed() {
            return Err(Error::Disturbed);
        }
        if self.has_chores {
            self.do_chores();
        }
        self.empty_undo_list();
        Ok(())
    }

    /// The step has succeeded, so damage met here is left to the shard's next user.
    #[cold]
    fn do_chores(&mut self) {
        let now = self.shard.store.clock.get().now().0;
        if let Err(error) = self.commit().and_then(|()| self.shard.sweep(now)) {
            self.shard.store.notice(&format!("needs repair: {error}"));
            self.shard.demand_repair();
        }
    }

    /// Undoes a failed change. Succeeds if something was mended that makes another try worthwhile.
    #[cold]
    pub(super) fn recover(&mut self, error: Error, may_retry: bool) -> Result<()> {
        let error = self.roll_back().err().unwrap_or(error);
        let (shard, store) = (self.shard, self.shard.store);
        let error = match error {
            _ if store.is_disturbed() => return Err(Error::Disturbed),
            Error::Full(_) | Error::File(_) if may_retry => {
                match shard.sweep(store.clock.get().now().0) {
                    Ok(true) => return Ok(()),
                    outcome => outcome.err().unwrap_or(error),
                }
            }
            error => error,
        };
        if let Error::Damaged(what) = error {
            shard.salvage(what)?;
            if may_retry {
                return Ok(());
            }
        }
        Err(error)
    }

    fn roll_back(&mut self) -> Result<()> {
        let undos: Vec<_> = (0..self.undos)
            .map(|position| self.shard.undo(position))
            .collect();
        let mut inserted = Vec::new();
        for undo in undos.iter().rev() {
            let replaced = self.shard.restore(undo)?;
            if undo.word == SHAPE && undo.value == 0 {
                inserted.push((undo.place, Shape(replaced)));
            }
        }
        self.empty_undo_list();
        inserted
            .into_iter()
            .try_for_each(|(place, shape)| self.free(place, shape, &mut Vec::new()))
    }
}

impl Drop for Step<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        // After a panic or a failing file, leave a token that nobody holds: the next user then undoes and repairs.
        let unfinished = self.undos != 0 || std::thread::panicking();
        self.shard.words[shard::LOCK].put(u64::from(unfinished));
    }
}
