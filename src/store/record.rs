//! A record: three words of header, a value, and a key. It never moves and never crosses a page.
//!
//! A record describes and checks itself, so everything else in the store can be rebuilt from the records.

use super::HasFields;
use super::Kind;
use super::format::{GRANULE_WORDS, GRANULES, Word, read_bytes};
use crate::sys::mapping::{PAGE_WORDS, Page};
use crate::time::UnixTime;
use std::sync::atomic::AtomicU64;

/// Kind (8 bits), key bytes (12), value words (12) and tag (32). Zero means that no record is here.
pub(super) const SHAPE: usize = 0;
/// A keyed hash of place, shape and key, plus the fate and every word of the value.
pub(super) const CHECK: usize = 1;
pub(super) const FATE: usize = 2;
pub(super) const VALUE: usize = 3;

/// The most that key and value may take together.
pub const MOST_WORDS: usize = PAGE_WORDS - GRANULE_WORDS - VALUE;

/// A key and its hash. Records with equal keys share a shard, whatever their kind and tag.
#[derive(Clone, Copy)]
pub struct Key<'a> {
    pub bytes: &'a [u8],
    pub(super) hash: u64,
}

impl Key<'_> {
    #[inline(always)]
    pub fn shard(self) -> usize {
        (self.hash >> 58) as usize
    }
}

/// What will become of a record.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fate {
    /// Its room may be reclaimed from this Unix time on.
    Lapses(UnixTime),
    /// It stays until it is removed.
    Kept,
    /// A delta that belongs to this batch and no longer changes. Batch ids are below 2^63.
    Sealed(u64),
}

const KEPT: u64 = u32::MAX as u64;
pub(super) const SEALED: u64 = 1 << 63;

impl Fate {
    #[inline(always)]
    pub(super) fn word(self) -> u64 {
        match self {
            Self::Lapses(time) => time.0.clamp(0, KEPT as i64 - 1) as u64,
            Self::Kept => KEPT,
            Self::Sealed(batch) => batch | SEALED,
        }
    }

    /// When the record lapses, as the page and chain headers note it.
    #[inline(always)]
    pub(super) fn due(self) -> u32 {
        self.word().min(KEPT) as u32
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Shape(pub u64);

impl Shape {
    #[inline(always)]
    pub fn new(kind: Kind, key_bytes: usize, value_words: usize, tag: u32) -> Self {
        Self(
            kind.number() as u64
                | (key_bytes as u64 & 0xfff) << 8
                | (value_words as u64) << 20
                | u64::from(tag) << 32,
        )
    }

    pub fn kind(self) -> Option<Kind> {
        Kind::from_number(self.0 as u8)
    }

    #[inline(always)]
    pub fn key_bytes(self) -> usize {
        (self.0 >> 8) as usize & 0xfff
    }

    #[inline(always)]
    pub fn value_words(self) -> usize {
        (self.0 >> 20) as usize & 0xfff
    }

    #[inline(always)]
    pub fn words(self) -> usize {
        VALUE + self.value_words() + self.key_bytes().div_ceil(8)
    }

    pub fn granules(self) -> usize {
        self.words().div_ceil(GRANULE_WORDS)
    }

    #[inline(always)]
    pub fn without_value(self) -> Self {
        Self(self.0 & !(0xfff << 20))
    }
}

/// A place in the file, counted in granules.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Place(pub u32);

impl Place {
    pub fn new(page: u32, granule: usize) -> Self {
        Self(page * GRANULES as u32 + granule as u32)
    }

    #[inline(always)]
    pub fn page(self) -> u32 {
        self.0 / GRANULES as u32
    }

    #[inline(always)]
    pub fn granule(self) -> usize {
        self.0 as usize % GRANULES
    }
}

/// A record in the store, to be used only while its shard is locked.
#[derive(Clone, Copy)]
pub struct Record<'a> {
    pub(super) place: Place,
    pub(super) shape: Shape,
    pub(super) head: &'a [AtomicU64; VALUE],
    pub(super) value: &'a [AtomicU64],
    pub(super) key: &'a [AtomicU64],
}

impl<'a> Record<'a> {
    /// What `place` holds. None if it is free or would not fit its page.
    #[inline(always)]
    pub(super) fn at(page: &'a Page, place: Place) -> Option<Self> {
        let shape = Shape(page[place.granule() * GRANULE_WORDS].get());
        if shape.0 == 0 {
            None
        } else {
            Self::shaped(page, place, shape)
        }
    }

    #[inline(always)]
    pub(super) fn shaped(page: &'a Page, place: Place, shape: Shape) -> Option<Self> {
        Self::sized(page, place, shape, (shape.value_words(), shape.key_bytes()))
    }

    /// For a caller that has the shape's lengths at hand.
    #[inline(always)]
    pub(super) fn sized(
        page: &'a Page,
        place: Place,
        shape: Shape,
        (words, key_bytes): (usize, usize),
    ) -> Option<Self> {
        let (head, rest) = page[place.granule() * GRANULE_WORDS..].split_first_chunk()?;
        let (value, rest) = rest.split_at_checked(words)?;
        Some(Self {
            place,
            shape,
            head,
            value,
            key: rest.get(..key_bytes.div_ceil(8))?,
        })
    }

    pub fn is(self, kind: Kind) -> bool {
        self.shape.0 as u8 == kind.number()
    }

    /// Tells apart the records of one kind and key: a day, a period, a part number.
    pub fn tag(self) -> u32 {
        (self.shape.0 >> 32) as u32
    }

    #[inline(always)]
    pub fn fate(self) -> Fate {
        match self.head[FATE].get() {
            word if word >= SEALED => Fate::Sealed(word - SEALED),
            word if word >= KEPT => Fate::Kept,
            time => Fate::Lapses(UnixTime(time as i64)),
        }
    }

    pub fn words(self) -> usize {
        self.value.len()
    }

    pub fn key(self) -> Vec<u8> {
        let mut key = Vec::new();
        read_bytes(self.key, self.shape.key_bytes(), &mut key);
        key
    }

    /// Appends the bytes that `with_bytes` put after `index` words.
    pub fn append_bytes(self, index: usize, into: &mut Vec<u8>) {
        read_bytes(
            self.value.get(index + 1..).unwrap_or_default(),
            self.word(index) as usize,
            into,
        );
    }

    /// Compares contents only: the caller has compared the lengths.
    #[inline(always)]
    pub(super) fn has_key(self, key: &[u8]) -> bool {
        let Some((last, earlier)) = self.key.split_last() else {
            return key.is_empty();
        };
        last.get() == super::words::last_word_of(key)
            && earlier
                .iter()
                .zip(key.as_chunks().0)
                .all(|(word, chunk)| word.get() == u64::from_le_bytes(*chunk))
    }

    pub(super) fn sum(self) -> u64 {
        self.value.iter().fold(self.head[FATE].get(), |sum, word| {
            sum.wrapping_add(word.get())
        })
    }

    pub fn copy(self) -> Entry {
        let value = self.value.iter().map(Word::get).collect();
        Entry {
            key: self.key(),
            tag: self.tag(),
            fate: self.fate(),
            value,
            place: self.place,
        }
    }
}

/// A copy of a record, which outlives the lock.
#[derive(Debug, Clone)]
pub struct Entry {
    pub key: Vec<u8>,
    pub tag: u32,
    pub fate: Fate,
    pub value: Vec<u64>,
    pub(super) place: Place,
}

impl Entry {
    pub fn new(key: Vec<u8>, tag: u32, value: Vec<u64>) -> Self {
        Self {
            key,
            tag,
            fate: Fate::Kept,
            value,
            place: Place(0),
        }
    }

    /// The bytes that `with_bytes` put after `index` words.
    pub fn bytes(&self, index: usize) -> Vec<u8> {
        let words = self.value.iter().skip(index + 1);
        words
            .flat_map(|word| word.to_le_bytes())
            .take(self.word(index) as usize)
            .collect()
    }

    pub fn batch(&self) -> Option<u64> {
        match self.fate {
            Fate::Sealed(batch) => Some(batch),
            _ => None,
        }
    }
}

impl HasFields for Record<'_> {
    #[inline(always)]
    fn length(&self) -> usize {
        self.value.len()
    }

    #[inline(always)]
    fn word(&self, index: usize) -> u64 {
        self.value.get(index).map_or(0, Word::get)
    }
}

impl HasFields for Entry {
    fn length(&self) -> usize {
        self.value.len()
    }

    fn word(&self, index: usize) -> u64 {
        self.value.get(index).copied().unwrap_or(0)
    }
}

/// A value made of `words`, then the length of `bytes`, then `bytes`.
pub fn with_bytes(words: &[u64], bytes: &[u8]) -> Vec<u64> {
    words
        .iter()
        .copied()
        .chain([bytes.len() as u64])
        .chain(super::format::words_of(bytes))
        .collect()
}
