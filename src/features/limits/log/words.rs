//! The words of a log's own record.

use crate::features::limits::verdict::MOST_LIMIT;
use crate::store::HasFields;
use crate::store::{Entry, Record, halves};

/// The running total (16 bits), the number of inline items (3), the last limit (14) and the skew in seconds (31).
pub const STATE: usize = 0;
/// The numbers of the first live item in the segments, and of the next to be written.
pub const SPAN: usize = 1;
/// A copy of that first item, or 0 if the segments have none.
pub const OLDEST: usize = 2;
pub const ITEMS: usize = 3;
pub const INLINE: usize = 4;
pub const WORDS: usize = ITEMS + INLINE;

#[derive(Clone, Copy)]
pub struct Item(pub u64);

impl Item {
    /// The top bit keeps an item from being 0.
    #[inline(always)]
    pub fn new(time: i64, before: u16) -> Self {
        Self(1 << 63 | (time as u64) << 16 | u64::from(before))
    }

    #[inline(always)]
    pub fn time(self) -> i64 {
        (self.0 << 1 >> 17) as i64
    }

    #[inline(always)]
    pub fn before(self) -> u16 {
        self.0 as u16
    }
}

#[derive(Clone, Copy)]
pub struct State {
    pub total: u16,
    pub inline: usize,
    /// Kept only to be shown.
    pub limit: u32,
    /// How far the clock has stepped back. The log's own time adds it, and so never runs backwards.
    pub skew: i64,
}

impl State {
    #[inline(always)]
    pub fn of(word: u64) -> Self {
        let (inline, limit) = (
            ((word >> 16) as usize & 7).min(INLINE),
            (word >> 19) as u32 & 0x3fff,
        );
        Self {
            total: word as u16,
            inline,
            limit,
            skew: (word >> 33) as i64 * 1000,
        }
    }

    #[inline(always)]
    pub fn word(self) -> u64 {
        let skew = (self.skew as u64 / 1000).min(i32::MAX as u64);
        u64::from(self.total)
            | (self.inline as u64) << 16
            | u64::from(self.limit) << 19
            | skew << 33
    }

    #[inline(always)]
    pub fn used_from(self, item: Item) -> u32 {
        self.total.wrapping_sub(item.before()).into()
    }
}

#[inline(always)]
pub fn inline_items(record: Record, state: State) -> impl Iterator<Item = Item> {
    (0..state.inline).map(move |position| Item(record.word(ITEMS + position)))
}

/// A span that no log could have is read as empty.
pub fn span(record: Record) -> (u32, u32) {
    let (first, next) = halves(record.word(SPAN));
    if next.wrapping_sub(first) <= 5 * MOST_LIMIT as u32 && next % INLINE as u32 == 0 {
        (first, next)
    } else {
        (0, 0)
    }
}

pub fn last_limit(log: &Entry) -> u32 {
    State::of(log.word(STATE)).limit
}
