//! Records that a power cut caught in the middle of a change.
//!
//! The undo list is on another page, which may be older or newer, so a record's check says what is under way:
//! - While one word changes, the check leaves that word out. The record is kept, with the old word or the new.
//! - While several change together, the check is `TORN`. The record is dropped, unless the undo list on disk is that of
//!   the same step.

use super::record::{CHECK, LIFETIME, Record};
use super::shard::Shard;
use super::words::Word;
use crate::sys::atomic::AtomicU64;

/// The check of a record in which several words are changing.
pub(super) const TORN: u64 = u64::from_le_bytes(*b"TORNTORN");
/// Stands in the check's sum for the word that is changing. With 0, damage to a word of 0 would pass for a change.
const PLACEHOLDER: u64 = 0x9e37_79b9_7f4a_7c15;

/// What `check` becomes while a word that holds `word` is changed.
#[inline(always)]
pub(super) fn leaving_out(check: u64, word: u64) -> u64 {
    check.wrapping_sub(word).wrapping_add(PLACEHOLDER)
}

/// The words that the check adds up.
fn summed_words(record: Record<'_>) -> impl Iterator<Item = &AtomicU64> {
    std::iter::once(&record.head[LIFETIME]).chain(record.value)
}

impl Shard<'_> {
    /// Like `check`, but first completes the check of a record that was left with one word changing.
    pub fn complete_check(self, record: Record, buffer: &mut Vec<u8>) -> Option<u64> {
        let key = self.key_of(record, buffer);
        let whole = self.whole_check(record, key);
        let check = record.head[CHECK].get();
        if check == whole {
            return Some(key.hash);
        }
        let was_changing = |word: &AtomicU64| check == leaving_out(whole, word.get());
        if !summed_words(record).any(was_changing) {
            return None;
        }
        record.head[CHECK].put(whole);
        Some(key.hash)
    }

    /// Takes the record that an undo list names last back to a sound state, if it is in none.
    ///
    /// The list may be that of another step, and name a place that is now inside some other record. So it is played
    /// on a copy, and nothing is written unless the copy passes the record's check.
    pub fn restore_torn_record(self) {
        let mut undos = self.leftover_undos().peekable();
        let Some(place) = undos.peek().map(|last| last.place) else {
            return;
        };
        let page = self.store.page(place.page()).ok();
        let Some(record) = page.and_then(|page| Record::at(page, place)) else {
            return;
        };
        let mut buffer = Vec::new();
        if self.complete_check(record, &mut buffer).is_some() {
            return;
        }
        let salt = self.salt(place, record.shape, self.key_of(record, &mut buffer));
        let mut copy: Vec<u64> = summed_words(record).map(Word::get).collect();
        for undo in undos.take_while(|undo| undo.place == place) {
            // The copy begins at the lifetime. An item for the shape is of an insert or a removal, and ends the search.
            let Some(word) = copy.get_mut(undo.word.wrapping_sub(LIFETIME)) else {
                return;
            };
            *word = undo.value;
            if copy.iter().copied().fold(salt, u64::wrapping_add) == undo.check {
                for (word, &value) in summed_words(record).zip(&copy) {
                    word.put(value);
                }
                record.head[CHECK].put(undo.check);
                return;
            }
        }
    }
}
