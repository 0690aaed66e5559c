//! The changes that a step can make. Each notes in the undo list how to take it back, before it makes it.

use super::Step;
use crate::crash_point;
use crate::error::{Error, Result};
use crate::store::index::Listing;
use crate::store::record::{
    CHECK, Key, LIFETIME, Lifetime, MAX_WORDS, Record, SHAPE, Shape, VALUE,
};
use crate::store::room::Claim;
use crate::store::torn::{TORN, leaving_out};
use crate::store::undo::Undo;
use crate::store::words::{Word, words_of, write_all};
use crate::store::{Field, FitsWord, HasFields, Kind, slot};
use crate::sys::atomic::AtomicU64;
use crate::sys::written;
use crate::time::UnixTime;

/// A longer value is replaced by a new record, since each word that is overwritten takes an item of the undo list.
const MAX_WORDS_OVERWRITTEN: usize = 16;

/// What a check becomes when a word of its sum changes.
#[inline(always)]
fn adjusted(check: u64, earlier: u64, value: u64) -> u64 {
    check.wrapping_sub(earlier).wrapping_add(value)
}

impl<'a> Step<'a> {
    pub fn insert(
        &mut self,
        kind: Kind,
        key: Key,
        tag: u32,
        lifetime: Lifetime,
        value: &[u64],
    ) -> Result<Record<'a>> {
        if value.len() + key.bytes.len().div_ceil(8) > MAX_WORDS {
            return Err(Error::full("a record this large", "make it shorter"));
        }
        let shard = self.shard;
        let shape = Shape::new(kind, key.bytes.len(), value.len(), tag);
        let claim = Claim {
            kind,
            is_modest: self.is_modest,
        };
        shard.reserve_listing(claim)?;
        let room = shard.allocate(claim, shape.granules())?;
        self.must_tidy |= room.is_on_a_new_page;
        crash_point!("record-allocated");

        let record = shard.store.record_shaped(room.place, shape)?;
        write_all(record.value, value.iter().copied());
        write_all(record.key, words_of(key.bytes));
        record.head[LIFETIME].put(lifetime.word());
        record.head[CHECK].put(shard.whole_check(record, key));
        shard.note_due(kind, record.place, lifetime.due())?;
        if lifetime == Lifetime::Kept {
            self.note_backlog(kind);
            written::note(kind.number());
        }
        shard.list(Listing::new(key.hash, record.place))?;
        self.remember(record, SHAPE, 0);
        crash_point!("record-written"); // Killed here, the place still reads as free.
        record.head[SHAPE].put(shape.0);
        crash_point!("record-published");
        Ok(record)
    }

    fn note_backlog(&self, kind: Kind) {
        let store = self.shard.store;
        // A flush that ends just now may clear the slot and miss this record. The backlog's age then counts from that
        // flush.
        if store.get(slot::BACKLOG_SINCE).is_none() && store.info(kind).is_delta {
            store.set(slot::BACKLOG_SINCE, Some(store.clock.get().now()));
        }
    }

    /// Inserts a record in place of any that has the same kind, key and tag.
    pub fn replace(
        &mut self,
        kind: Kind,
        key: Key,
        tag: u32,
        lifetime: Lifetime,
        value: &[u64],
    ) -> Result<Record<'a>> {
        if let Some(record) = self.find(kind, key, tag)? {
            if record.length() == value.len() && value.len() <= MAX_WORDS_OVERWRITTEN {
                self.overwrite(record, value);
                self.set_lifetime(record, lifetime)?;
                return Ok(record);
            }
            self.remove(record);
        }
        self.insert(kind, key, tag, lifetime, value)
    }

    /// The room is freed when the step commits.
    pub fn remove(&mut self, record: Record) {
        self.remember(record, SHAPE, record.shape.0);
        record.head[SHAPE].put(0);
        crash_point!("record-removed");
        self.must_tidy = true;
    }

    /// Sets a field, if the record is long enough to have it. A power cut can come between two of these, so the record
    /// must make sense after each.
    #[inline(always)]
    pub fn set<T: FitsWord>(&mut self, record: Record, field: Field<T>, value: T) {
        written::note(record.shape.0 as u8);
        if let Some(word) = record.value.get(field.index) {
            self.write(record, VALUE + field.index, word, value.to_word());
        }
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
    fn set_words(&mut self, record: Record, first: usize, values: &[u64]) {
        written::note(record.shape.0 as u8);
        let words = record.value.iter().enumerate().skip(first);
        let changes = words
            .zip(values.iter().copied())
            .filter(|((_, word), value)| word.get() != *value);
        // One word alone can change without a moment at which a power cut would drop the record.
        if changes.clone().count() <= 1 {
            for ((index, word), value) in changes {
                self.write(record, VALUE + index, word, value);
            }
            return;
        }
        let mut check = record.head[CHECK].get();
        for ((index, word), value) in changes {
            let earlier = word.get();
            self.remember(record, VALUE + index, earlier);
            record.head[CHECK].put(TORN);
            word.put(value);
            crash_point!("word-written");
            check = adjusted(check, earlier, value);
        }
        record.head[CHECK].put(check);
    }

    #[inline(always)]
    pub fn set_lifetime(&mut self, record: Record, lifetime: Lifetime) -> Result<()> {
        let is_sooner = lifetime.word() < record.head[LIFETIME].get();
        self.write(record, LIFETIME, &record.head[LIFETIME], lifetime.word());
        if is_sooner && let Some(kind) = record.shape.kind() {
            self.shard.note_due(kind, record.place, lifetime.due())?;
        }
        Ok(())
    }

    /// Has a record expire at `time`, unless it expires later.
    #[inline(always)]
    pub fn extend(&mut self, record: Record, time: UnixTime) {
        let later = Lifetime::Expires(time)
            .word()
            .max(record.head[LIFETIME].get());
        self.write(record, LIFETIME, &record.head[LIFETIME], later);
    }

    /// Changes one word, which is at `position` in the record.
    #[inline(always)]
    fn write(&mut self, record: Record, position: usize, word: &AtomicU64, value: u64) {
        let earlier = word.get();
        if earlier != value {
            let check = self.remember(record, position, earlier);
            record.head[CHECK].put(leaving_out(check, earlier));
            word.put(value);
            crash_point!("word-written");
            record.head[CHECK].put(adjusted(check, earlier, value));
        }
    }

    /// Adds to the undo list that a word held `value`. Returns the record's check.
    #[inline(always)]
    fn remember(&mut self, record: Record, word: usize, value: u64) -> u64 {
        let check = record.head[CHECK].get();
        let undo = Undo {
            place: record.place,
            word,
            value,
            check,
        };
        self.shard.push_undo(self.undos, undo);
        self.undos += 1;
        crash_point!("undo-noted");
        check
    }
}
