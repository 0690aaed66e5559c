//! A record: three words of header, a value, and a key. It never moves and never crosses a page.
//!
//! A record describes and checks itself, so everything else in the store can be rebuilt from the records.

use super::HasFields;
use super::Kind;
use super::format::{GRANULE_WORDS, GRANULES, SHARDS};
use super::granules::Granules;
use super::words::{Word, last_word_of, read_bytes};
use crate::sys::atomic::AtomicU64;
use crate::sys::mapping::{PAGE_WORDS, Page};
use crate::time::UnixTime;

/// Kind (8 bits), key bytes (12), value words (12) and tag (32). Zero means that no record is here.
pub(super) const SHAPE: usize = 0;
/// A keyed hash of place, shape and key, plus the lifetime and every word of the value.
pub(super) const CHECK: usize = 1;
pub(super) const LIFETIME: usize = 2;
pub(super) const VALUE: usize = 3;

/// The most that key and value may take together.
pub const MAX_WORDS: usize = PAGE_WORDS - GRANULE_WORDS - VALUE;

/// A key and its hash. Records with equal keys share a shard, whatever their kind and tag.
#[derive(Clone, Copy)]
pub struct Key<'a> {
    pub bytes: &'a [u8],
    pub(super) hash: u64,
}

impl Key<'_> {
    /// From the top bits of the hash, since the index uses the low ones.
    #[inline(always)]
    pub fn shard(self) -> usize {
        (self.hash >> (u64::BITS - SHARDS.ilog2())) as usize
    }
}

/// What ends a record.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Lifetime {
    /// Its room may be reclaimed from this Unix time on.
    Expires(UnixTime),
    /// It stays until it is removed.
    Kept,
    /// A delta that belongs to this batch and no longer changes. Batch ids are below 2^63.
    Sealed(u64),
}

// A lifetime's word is a time below `KEPT`, or `KEPT`, or `SEALED` plus a batch id. So a later lifetime has a larger
// word.
const KEPT: u64 = u32::MAX as u64;
pub(super) const SEALED: u64 = 1 << 63;

impl Lifetime {
    /// The time of expiry that pages and chains note for a record that does not expire.
    pub(super) const NEVER: UnixTime = UnixTime(KEPT as i64);

    #[inline(always)]
    fn from_word(word: u64) -> Self {
        match word {
            SEALED.. => Self::Sealed(word - SEALED),
            KEPT.. => Self::Kept,
            time => Self::Expires(UnixTime(time as i64)),
        }
    }

    #[inline(always)]
    pub(super) fn word(self) -> u64 {
        match self {
            Self::Expires(time) => time.0.clamp(0, KEPT as i64 - 1) as u64,
            Self::Kept => KEPT,
            Self::Sealed(batch) => batch | SEALED,
        }
    }

    /// Whether a sweep at `now` would remove the record.
    #[inline(always)]
    pub fn has_expired(self, now: UnixTime) -> bool {
        matches!(self, Self::Expires(time) if time <= now)
    }

    /// The batch that it is sealed in.
    #[inline(always)]
    pub fn batch(self) -> Option<u64> {
        match self {
            Self::Sealed(batch) => Some(batch),
            Self::Expires(_) | Self::Kept => None,
        }
    }

    /// When the record expires, as the page and chain headers note it.
    #[inline(always)]
    pub(super) fn due(self) -> UnixTime {
        UnixTime(self.word().min(KEPT) as i64)
    }
}

/// A record's first word.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Shape(pub u64);

impl Shape {
    const KEY_BYTES_SHIFT: u32 = 8;
    const VALUE_WORDS_SHIFT: u32 = 20;
    const TAG_SHIFT: u32 = 32;
    /// Each of the two lengths has 12 bits.
    const LENGTH_MASK: u64 = 0xfff;

    #[inline(always)]
    pub fn new(kind: Kind, key_bytes: usize, value_words: usize, tag: u32) -> Self {
        Self(
            u64::from(kind.number())
                | (key_bytes as u64 & Self::LENGTH_MASK) << Self::KEY_BYTES_SHIFT
                | (value_words as u64) << Self::VALUE_WORDS_SHIFT
                | u64::from(tag) << Self::TAG_SHIFT,
        )
    }

    pub fn tag(self) -> u32 {
        (self.0 >> Self::TAG_SHIFT) as u32
    }

    pub fn kind(self) -> Option<Kind> {
        Kind::from_number(self.0 as u8)
    }

    #[inline(always)]
    pub fn key_bytes(self) -> usize {
        (self.0 >> Self::KEY_BYTES_SHIFT & Self::LENGTH_MASK) as usize
    }

    #[inline(always)]
    pub fn value_words(self) -> usize {
        (self.0 >> Self::VALUE_WORDS_SHIFT & Self::LENGTH_MASK) as usize
    }

    /// Of the whole record.
    #[inline(always)]
    pub fn words(self) -> usize {
        VALUE + self.value_words() + self.key_bytes().div_ceil(8)
    }

    pub fn granules(self) -> usize {
        self.words().div_ceil(GRANULE_WORDS)
    }

    #[inline(always)]
    pub fn without_tag(self) -> Self {
        Self(self.0 & ((1 << Self::TAG_SHIFT) - 1))
    }

    #[inline(always)]
    pub fn without_value(self) -> Self {
        Self(self.0 & !(Self::LENGTH_MASK << Self::VALUE_WORDS_SHIFT))
    }
}

pub(super) struct Lengths {
    pub value_words: usize,
    pub key_bytes: usize,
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
        let lengths = Lengths {
            value_words: shape.value_words(),
            key_bytes: shape.key_bytes(),
        };
        Self::sized(page, place, shape, lengths)
    }

    /// For a caller that has the shape's lengths at hand.
    #[inline(always)]
    pub(super) fn sized(
        page: &'a Page,
        place: Place,
        shape: Shape,
        lengths: Lengths,
    ) -> Option<Self> {
        let (head, rest) = page[place.granule() * GRANULE_WORDS..].split_first_chunk()?;
        let (value, rest) = rest.split_at_checked(lengths.value_words)?;
        Some(Self {
            place,
            shape,
            head,
            value,
            key: rest.get(..lengths.key_bytes.div_ceil(8))?,
        })
    }

    pub fn is(self, kind: Kind) -> bool {
        self.shape.0 as u8 == kind.number()
    }

    /// Tells apart the records of one kind and key: a day, a period, a part number.
    pub fn tag(self) -> u32 {
        self.shape.tag()
    }

    #[inline(always)]
    pub fn lifetime(self) -> Lifetime {
        Lifetime::from_word(self.head[LIFETIME].get())
    }

    /// The key's first eight bytes, with no copy of the rest. It is for keys that have so many.
    #[inline(always)]
    pub fn start_of_key(self) -> [u8; 8] {
        self.key.first().map_or(0, Word::get).to_le_bytes()
    }

    pub fn key(self) -> Vec<u8> {
        let mut key = Vec::new();
        self.read_key(&mut key);
        key
    }

    /// Puts the key in place of what `buffer` holds, which saves an allocation for each of many records.
    pub fn read_key(self, buffer: &mut Vec<u8>) {
        buffer.clear();
        read_bytes(self.key, self.shape.key_bytes(), buffer);
    }

    /// The number of the page that it is on.
    pub fn page(self) -> u32 {
        self.place.page()
    }

    /// The room that it takes.
    pub fn bytes(self) -> usize {
        self.shape.granules() * GRANULE_WORDS * size_of::<u64>()
    }

    /// Compares contents only: the caller has compared the lengths.
    #[inline(always)]
    pub(super) fn has_key(self, key: &[u8]) -> bool {
        let (whole_words, _) = key.as_chunks();
        let is_equal =
            |(word, bytes): (&AtomicU64, &[u8; 8])| word.get() == u64::from_le_bytes(*bytes);
        // Most keys have one word or two, and setting up a loop takes longer than comparing those.
        match (self.key, whole_words) {
            ([only], _) => only.get() == last_word_of(key),
            ([first, last], [start, ..]) => {
                is_equal((first, start)) && last.get() == last_word_of(key)
            }
            ([earlier @ .., last], _) => {
                last.get() == last_word_of(key) && earlier.iter().zip(whole_words).all(is_equal)
            }
            ([], _) => key.is_empty(),
        }
    }

    /// Of the lifetime and the value, for the check.
    #[inline(always)]
    pub(super) fn sum(self) -> u64 {
        self.value
            .iter()
            .fold(self.head[LIFETIME].get(), |sum, word| {
                sum.wrapping_add(word.get())
            })
    }

    pub(super) fn granules(self) -> Granules {
        Granules::run(self.place.granule(), self.shape.granules())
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shape_gives_back_what_it_was_made_of() {
        let kind = Kind::numbered(7);
        let shape = Shape::new(kind, 4000, 5, u32::MAX);
        assert_eq!(shape.0, 0xffff_ffff_005f_a007);
        assert_eq!(
            (
                shape.kind(),
                shape.key_bytes(),
                shape.value_words(),
                shape.tag()
            ),
            (Some(kind), 4000, 5, u32::MAX)
        );
        assert_eq!(shape.granules(), GRANULES - 1);
        assert!(shape.without_value() == Shape::new(kind, 4000, 0, u32::MAX));
    }

    #[test]
    fn lifetimes_read_back_and_a_time_out_of_range_still_expires() {
        for lifetime in [
            Lifetime::Expires(UnixTime(1)),
            Lifetime::Kept,
            Lifetime::Sealed(0),
            Lifetime::Sealed(u64::MAX >> 1),
        ] {
            assert_eq!(Lifetime::from_word(lifetime.word()), lifetime);
        }
        let stored = |time| Lifetime::from_word(Lifetime::Expires(UnixTime(time)).word());
        assert_eq!(stored(-5), Lifetime::Expires(UnixTime::EPOCH));
        assert_eq!(
            stored(i64::MAX),
            Lifetime::Expires(UnixTime(u32::MAX as i64 - 1))
        );
    }
}
