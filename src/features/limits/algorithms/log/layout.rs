//! The fields of a log's own record, and how each is packed into its word.

use crate::features::limits::rule::MAX_EXACT_LIMIT;
use crate::store::{Field, FitsWord, HasFields, Record, halves, pair};
use crate::time::{Millis, UnixMillis};

pub const STATE: Field<State> = Field::at(0);
pub const SPAN: Field<Span> = Field::at(1);
/// A copy of the first item of the span, or [`Item::NONE`] if the span is empty.
pub const OLDEST: Field<Item> = Field::at(2);
/// The newest items, oldest first. The state says how many of the places are in use.
pub const INLINE_ITEMS: Field<Item> = Field::at(3);
pub const INLINE_PLACES: usize = 4;
pub const WORDS: usize = 3 + INLINE_PLACES;

/// What a log admitted in one millisecond. From the top: a set bit, the time (47 bits) and the total before it (16).
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Item(u64);

impl Item {
    pub const NONE: Self = Self(0);
    /// Keeps any item from being `NONE`.
    const TOP_BIT: u64 = 1 << 63;
    const TIME_SHIFT: u32 = u16::BITS;

    #[inline(always)]
    pub fn new(time: UnixMillis, total_before: u16) -> Self {
        Self(Self::TOP_BIT | time.to_word() << Self::TIME_SHIFT | u64::from(total_before))
    }

    /// On the log's own clock, which is the wall clock plus the skew.
    #[inline(always)]
    pub fn time(self) -> UnixMillis {
        UnixMillis::from_word((self.0 & !Self::TOP_BIT) >> Self::TIME_SHIFT)
    }

    /// The log's running total before this item's cost was added.
    #[inline(always)]
    pub fn total_before(self) -> u16 {
        self.0 as u16
    }
}

impl FitsWord for Item {
    #[inline(always)]
    fn from_word(word: u64) -> Self {
        Self(word)
    }

    #[inline(always)]
    fn to_word(self) -> u64 {
        self.0
    }
}

/// From the bottom: the total (16 bits), the inline count (3), the last limit (14) and the skew in seconds (31).
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct State {
    /// The running total of all cost that was ever admitted. It wraps round.
    pub total: u16,
    /// How many of the inline places are in use.
    pub inline_count: usize,
    /// Kept only to be shown.
    pub last_limit: u32,
    /// How far the wall clock has stepped back in all. It is stored in whole seconds, rounded down.
    pub skew: Millis,
}

impl State {
    const COUNT_SHIFT: u32 = 16;
    const COUNT_MASK: usize = 0b111;
    const LIMIT_SHIFT: u32 = 19;
    const LIMIT_MASK: u32 = 0x3fff;
    const SKEW_SHIFT: u32 = 33;
    const MAX_SKEW_SECONDS: u64 = i32::MAX as u64;

    /// The cost of `item` and of all that came after it.
    #[inline(always)]
    pub fn used_from(self, item: Item) -> i64 {
        self.total.wrapping_sub(item.total_before()).into()
    }
}

impl FitsWord for State {
    #[inline(always)]
    fn from_word(word: u64) -> Self {
        let inline_count = (word >> Self::COUNT_SHIFT) as usize & Self::COUNT_MASK;
        let skew_seconds = (word >> Self::SKEW_SHIFT) as i64;
        Self {
            total: word as u16,
            inline_count: inline_count.min(INLINE_PLACES),
            last_limit: (word >> Self::LIMIT_SHIFT) as u32 & Self::LIMIT_MASK,
            skew: Millis(skew_seconds * 1000),
        }
    }

    #[inline(always)]
    fn to_word(self) -> u64 {
        let skew_seconds = (self.skew.to_word() / 1000).min(Self::MAX_SKEW_SECONDS);
        u64::from(self.total)
            | (self.inline_count as u64) << Self::COUNT_SHIFT
            | u64::from(self.last_limit) << Self::LIMIT_SHIFT
            | skew_seconds << Self::SKEW_SHIFT
    }
}

/// Which of the items in the segments are in use. Items are numbered as they move there, and the numbers wrap round.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Span {
    pub first: u32,
    /// The number that the next item will get.
    pub next: u32,
}

impl Span {
    /// Well over what any log holds, even one that the cluster has forced past its limit.
    const MAX_ITEMS: u32 = 5 * MAX_EXACT_LIMIT;

    pub fn empty_at(next: u32) -> Self {
        Self { first: next, next }
    }

    pub fn item_count(self) -> u32 {
        self.next.wrapping_sub(self.first)
    }
}

impl FitsWord for Span {
    /// A span that no log could have is read as empty.
    fn from_word(word: u64) -> Self {
        let (first, next) = halves(word);
        let span = Self { first, next };
        // The inline items always move together.
        let is_aligned = next.is_multiple_of(INLINE_PLACES as u32);
        if is_aligned && span.item_count() <= Self::MAX_ITEMS {
            span
        } else {
            Self::empty_at(0)
        }
    }

    fn to_word(self) -> u64 {
        pair(self.first, self.next)
    }
}

/// The inline items that are in use, oldest first.
#[inline(always)]
pub fn inline_items(record: Record, state: State) -> impl Iterator<Item = Item> {
    (0..state.inline_count).map(move |place| record.get(INLINE_ITEMS.nth(place)))
}

/// What every inline place holds, whether or not it is in use.
pub fn inline_places(record: Record) -> [Item; INLINE_PLACES] {
    std::array::from_fn(|place| record.get(INLINE_ITEMS.nth(place)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_item_has_the_bits_that_it_was_released_with() {
        let item = Item::new(UnixMillis(0x7123_4567_89ab), 0xcdef);
        assert_eq!(item.to_word(), 0xf123_4567_89ab_cdef);
        assert_eq!(item.time(), UnixMillis(0x7123_4567_89ab));
        assert_eq!(item.total_before(), 0xcdef);
        assert_ne!(Item::new(UnixMillis(0), 0), Item::NONE);
    }

    #[test]
    fn a_state_has_the_bits_that_it_was_released_with() {
        let state = State {
            total: 0xffff,
            inline_count: 4,
            last_limit: 10_000,
            skew: Millis(7000),
        };
        assert_eq!(state.to_word(), 0xffff | 4 << 16 | 10_000 << 19 | 7 << 33);
        assert_eq!(State::from_word(state.to_word()), state);
    }

    #[test]
    fn damaged_words_point_nowhere_outside_the_log() {
        assert_eq!(State::from_word(u64::MAX).inline_count, INLINE_PLACES);
        assert_eq!(Span::from_word(pair(0, 7)).item_count(), 0);
        assert_eq!(Span::from_word(pair(12, 8)).item_count(), 0);
        assert_eq!(Span::from_word(pair(u32::MAX, 8)).item_count(), 9);
    }
}
