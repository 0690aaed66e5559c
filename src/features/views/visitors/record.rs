//! A delta of visitors. Its key is the counter's, and its tag is the day.
//!
//! The value is [`CHANGES`], and then a sketch whose form shows in its length:
//!
//! | Words | Hold |
//! | --- | --- |
//! | One of [`TABLE_WORDS`] | A hash table with two hashes to a word. 0 is an empty place |
//! | As many as registers take | Those |
//! | None | Nothing: `CHANGES` is a count whose sketch is gone. Only `tally move` makes these, outside the store |

use super::registers::{self, Raise, Registers};
use super::sketch::{MAX_HASHES, Sketch};
use super::visitor::Visitor;
use crate::error::Result;
use crate::features::counters::tag_of;
use crate::features::views::kind::VISITORS;
use crate::features::views::quota::Asker;
use crate::features::views::recent_names::{self, Entrance};
use crate::features::views::slot;
use crate::site::Site;
use crate::store::{Field, HasFields, Key, Lifetime, Record, Step, halves, pair};

/// It rises with every change of the sketch. In a table, it is the number of hashes.
pub const CHANGES: Field<i64> = Field::at(0);
const SKETCH: Field<u64> = Field::at(1);
const WORDS_BEFORE_THE_SKETCH: usize = 1;

/// A table that is full moves to the next size. The largest has room for the most hashes that a sketch keeps.
const TABLE_WORDS: [usize; 5] = [2, 8, 32, 128, 336];

/// A quarter of a table's places stay empty, which keeps searches short.
fn capacity(table_words: usize) -> usize {
    (table_words * 3 / 2).min(MAX_HASHES)
}

fn sketch_words(delta: &impl HasFields) -> usize {
    delta.length().saturating_sub(WORDS_BEFORE_THE_SKETCH)
}

/// Counts a visitor of a key, unless the key is new and past the asker's quota.
#[inline]
pub fn add(site: &Site, key: &[u8], visitor: Visitor, asker: Asker) -> Result<Entrance> {
    let hash = visitor.hash_for(key);
    let key = site.store.key(key);
    let tag = tag_of(site.filed_today());
    let had_a_delta = site.store.step(
        key.shard(),
        #[inline(always)]
        |step| add_to_delta(step, key, tag, hash),
    )?;
    if had_a_delta {
        return Ok(Entrance::Counted);
    }
    begin(site, key, tag, hash, asker)
}

/// False if there is none.
#[inline(always)]
fn add_to_delta(step: &mut Step, key: Key, tag: u32, hash: u32) -> Result<bool> {
    let Some(record) = step.find(VISITORS, key, tag)? else {
        return Ok(false);
    };
    if add_in_place(step, record, hash) == Fit::TableIsFull {
        grow(step, key, record, hash)?;
    }
    Ok(true)
}

#[cold]
fn begin(site: &Site, key: Key, tag: u32, hash: u32, asker: Asker) -> Result<Entrance> {
    let count = |step: &mut Step| {
        // Another process may have begun it meanwhile.
        if !add_to_delta(step, key, tag, hash)? {
            let value = value_of(&Sketch::of(vec![hash]));
            step.insert(VISITORS, key, tag, Lifetime::Kept, &value)?;
            site.store.set(slot::USES_VIEWS, true);
        }
        Ok(())
    };
    if key.bytes.is_empty() {
        site.store.step(key.shard(), count)?;
        return Ok(Entrance::Counted);
    }
    recent_names::enter(site, VISITORS, key, asker, count)
}

#[derive(PartialEq, Eq)]
enum Fit {
    Added,
    TableIsFull,
}

#[inline(always)]
fn add_in_place(step: &mut Step, record: Record, hash: u32) -> Fit {
    let words = sketch_words(&record);
    let word_at = |position| record.get(SKETCH.nth(position));
    let (position, word) = if words == registers::WORDS {
        let raise = Raise::by(hash);
        (raise.word, raise.applied_to(word_at(raise.word)))
    } else {
        match place_in_table(words, word_at, hash) {
            Some(place) => place,
            None => return Fit::TableIsFull,
        }
    };
    if word == word_at(position) {
        return Fit::Added;
    }
    let changes = record.get(CHANGES);
    if words != registers::WORDS && changes >= capacity(words) as i64 {
        return Fit::TableIsFull;
    }
    // In this order, a power cut can only make a table grow early.
    step.set(record, CHANGES, changes.saturating_add(1));
    step.set(record, SKETCH.nth(position), word);
    Fit::Added
}

/// The position of the word that has the hash or room for it, and that word with the hash in it.
#[inline(always)]
fn place_in_table(words: usize, word_at: impl Fn(usize) -> u64, hash: u32) -> Option<(usize, u64)> {
    let home = (hash as usize * words) >> u32::BITS;
    (home..words).chain(0..home).find_map(|position| {
        let word = match halves(word_at(position)) {
            (first, second) if first == hash || second == hash => pair(first, second),
            (0, second) => pair(hash, second),
            (first, 0) => pair(first, hash),
            _ => return None,
        };
        Some((position, word))
    })
}

#[cold]
fn grow(step: &mut Step, key: Key, record: Record, hash: u32) -> Result<()> {
    let mut sketch = sketch_of(&record);
    sketch.merge(&Sketch::of(vec![hash]));
    step.insert(
        VISITORS,
        key,
        record.tag(),
        Lifetime::Kept,
        &value_of(&sketch),
    )?;
    step.remove(record);
    Ok(())
}

pub fn value_of(sketch: &Sketch) -> Vec<u64> {
    let words = match sketch {
        Sketch::Hashes(hashes) => table_of(hashes),
        Sketch::Registers(registers) => registers.0.to_vec(),
    };
    [vec![sketch.visitors() as u64], words].concat()
}

fn table_of(hashes: &[u32]) -> Vec<u64> {
    let [.., largest] = TABLE_WORDS;
    let fitting = TABLE_WORDS
        .into_iter()
        .find(|&words| capacity(words) >= hashes.len());
    let mut table = vec![0; fitting.unwrap_or(largest)];
    for &hash in hashes {
        if let Some((position, word)) =
            place_in_table(table.len(), |position| table[position], hash)
        {
            table[position] = word;
        }
    }
    table
}

pub fn sketch_of(delta: &impl HasFields) -> Sketch {
    let word_at = |position| delta.get(SKETCH.nth(position));
    if sketch_words(delta) == registers::WORDS {
        return Sketch::Registers(Registers(Box::new(std::array::from_fn(word_at))));
    }
    let places =
        (0..sketch_words(delta)).flat_map(|position| <[u32; 2]>::from(halves(word_at(position))));
    Sketch::of(places.filter(|&hash| hash != 0).collect())
}

/// The visitors of a delta that has no sketch. 0 for any other.
pub fn bare_count(delta: &impl HasFields) -> i64 {
    if sketch_words(delta) == 0 {
        delta.get(CHANGES)
    } else {
        0
    }
}
