//! Where everything lies in the store file. Only words that no release has used may be given a meaning without
//! a new format version; see docs/design.md.

use crate::sys::mapping::{PAGE_BYTES, PAGE_WORDS};
use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Release};

pub const MAGIC: u64 = u64::from_le_bytes(*b"TALLYSTO");
pub const VERSION: u64 = 1;

pub const SHARDS: usize = 64;
pub const FIRST_SHARD_PAGE: u32 = 2;
pub const FIRST_FREE_PAGE: u32 = FIRST_SHARD_PAGE + SHARDS as u32;
pub const INITIAL_PAGES: u32 = 128;
/// The second page of each group lists the owners of the group's pages.
pub const GROUP_PAGES: u32 = PAGE_WORDS as u32;

/// Records take whole granules. The first granule of a page is its header.
pub const GRANULE_WORDS: usize = 4;
pub const GRANULES: usize = PAGE_WORDS / GRANULE_WORDS;
const _: () = assert!(PAGE_BYTES == 4096 && GRANULES == 128);

/// Words of page 0.
pub mod header {
    pub const MAGIC: usize = 0;
    /// Guarded, so that damage is not mistaken for a newer format.
    pub const VERSION: usize = 1;
    pub const SEED: usize = 2;
    pub const SEED_INVERTED: usize = 3;
    /// A shard that does not hold the same value must be repaired before use.
    pub const EPOCH: usize = 4;
    /// A hash of the boot id and the file's inode.
    pub const BOOT: usize = 5;
    pub const PAGES: usize = 6;
    /// Where the search for a free page starts.
    pub const FREE_HINT: usize = 8;
    /// Until when pages leave each lane of work on the database alone, or 0.
    pub const LANES: usize = 16;
    pub const SLOTS: usize = 32;
    pub const TEXTS: usize = 128;
    pub const TEXT_WORDS: usize = 76;
}

/// Words of a shard's page.
pub mod shard {
    pub const LOCK: usize = 0;
    pub const EPOCH: usize = 1;
    pub const UNDO_COUNT: usize = 2;
    pub const INDEX_PAGES: usize = 3;
    pub const RECORDS: usize = 4;
    /// Guarded: all the pages that the shard owns.
    pub const PAGES: usize = 5;
    pub const CHAINS: usize = 8;
    pub const CHAIN_WORDS: usize = 4;
    pub const DIRECTORY: usize = 64;
    pub const MOST_INDEX_PAGES: usize = 256;
    pub const UNDO: usize = 320;
    pub const UNDO_WORDS: usize = 3;
    pub const MOST_UNDOS: usize = 64;
    const _: () = assert!(CHAINS + CHAIN_WORDS * super::Kind::ALL.len() <= DIRECTORY);
    const _: () = assert!(UNDO + UNDO_WORDS * MOST_UNDOS == super::PAGE_WORDS);
}

/// Words of a chain: one shard's pages of one kind.
pub mod chain {
    /// The first page in the low half, and the page last allocated from in the high half.
    pub const ENDS: usize = 0;
    /// Guarded.
    pub const PAGES: usize = 1;
    /// No record of the chain lapses before this time.
    pub const DUE: usize = 2;
    /// If not 0, no page of the chain has this many free granules in a row.
    pub const NO_ROOM_FOR: usize = 3;
}

/// Words of a record page's header.
pub mod page {
    /// The owner in the low 16 bits, and a keyed hash of page number and owner above them.
    pub const STAMP: usize = 0;
    pub const USED_LOW: usize = 1;
    pub const USED_HIGH: usize = 2;
    /// The next page of the chain in the low half; in the high half, no record lapses before this time.
    pub const LINK: usize = 3;
}

/// What a record is for. Each kind has its own pages and its own share of the room.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    SiteHits = 1,
    Hits,
    Limit,
    Notification,
    Event,
    EventDelta,
    Member,
    SessionMark,
    ExpiredPage,
    Mail,
    Cache,
    ExpiryMark,
}

impl Kind {
    pub const ALL: [Self; 12] = {
        use Kind::*;
        [
            SiteHits,
            Hits,
            Limit,
            Notification,
            Event,
            EventDelta,
            Member,
            SessionMark,
            ExpiredPage,
            Mail,
            Cache,
            ExpiryMark,
        ]
    };

    pub fn from_byte(byte: u8) -> Option<Self> {
        Self::ALL.get(usize::from(byte).wrapping_sub(1)).copied()
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::SiteHits => "site hits",
            Self::Hits => "hits",
            Self::Limit => "limits",
            Self::Notification => "notifications",
            Self::Event => "counted events",
            Self::EventDelta => "event changes",
            Self::Member => "members",
            Self::SessionMark => "session marks",
            Self::ExpiredPage => "expired pages",
            Self::ExpiryMark => "pages seen",
            Self::Mail => "mail",
            Self::Cache => "cached reads",
        }
    }

    /// Vital kinds may use a reserve that no flood of keys can reach.
    pub(super) fn is_vital(self) -> bool {
        matches!(self, Self::SiteHits | Self::Mail)
    }

    pub(super) fn chain_words(self) -> Range<usize> {
        let start = shard::CHAINS + (self as usize - 1) * shard::CHAIN_WORDS;
        start..start + shard::CHAIN_WORDS
    }
}

/// Who holds a page: a shard, for records of one kind or, with no kind, for its index.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Owner {
    pub shard: usize,
    pub kind: Option<Kind>,
}

impl Owner {
    pub fn word(self) -> u64 {
        0x8000 | (self.shard as u64) << 8 | self.kind.map_or(0, |kind| kind as u64)
    }

    pub fn from_word(word: u64) -> Option<Self> {
        let owner = Self {
            shard: (word >> 8) as usize % SHARDS,
            kind: Kind::from_byte(word as u8),
        };
        (owner.word() == word).then_some(owner)
    }
}

/// A count beside its inverse, for the few whose damage nothing else would reveal.
pub fn guard(count: u32) -> u64 {
    pair(count, !count)
}

pub fn unguard(word: u64) -> Option<u32> {
    let (count, inverse) = halves(word);
    (count == !inverse).then_some(count)
}

#[inline(always)]
pub fn pair(low: u32, high: u32) -> u64 {
    u64::from(low) | u64::from(high) << 32
}

#[inline(always)]
pub fn halves(word: u64) -> (u32, u32) {
    (word as u32, (word >> 32) as u32)
}

/// Every store is a release, so writes reach memory in program order and a kill leaves a prefix of them.
pub trait Word {
    fn get(&self) -> u64;
    fn put(&self, value: u64);
}

impl Word for AtomicU64 {
    #[inline(always)]
    fn get(&self) -> u64 {
        self.load(Acquire)
    }

    #[inline(always)]
    fn put(&self, value: u64) {
        self.store(value, Release);
    }
}

/// Bytes as little-endian words, the last one padded with zeroes.
pub fn words_of(bytes: &[u8]) -> impl Iterator<Item = u64> {
    bytes.chunks(8).map(|chunk| {
        let mut word = [0; 8];
        word[..chunk.len()].copy_from_slice(chunk);
        u64::from_le_bytes(word)
    })
}

/// Appends the first `len` bytes that `words` hold.
pub fn read_bytes(words: &[AtomicU64], len: usize, into: &mut Vec<u8>) {
    let end = into.len().saturating_add(len);
    into.reserve(words.len() * 8);
    words
        .iter()
        .for_each(|word| into.extend_from_slice(&word.get().to_le_bytes()));
    into.truncate(end);
}
