//! Where everything lies in the store file. Only words that no release has used may be given a meaning without
//! a new format. `migration` says how a file gets from one format to the next.

use crate::sys::mapping::{PAGE_BYTES, PAGE_WORDS};

pub const MAGIC: u64 = u64::from_le_bytes(*b"TALLYSTO");
/// The latest format, which is also the number by which this release is known to later ones.
pub const FORMAT: u32 = 2;
/// A store of this format is migrated as it is opened.
pub const FIRST_FORMAT: u32 = 1;

/// Kinds are numbered from 1.
pub const FORMAT_1_KINDS: u8 = 12;
pub const KINDS: u8 = 44;
const NEW_KINDS: usize = (KINDS - FORMAT_1_KINDS) as usize;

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
    pub const FORMAT: usize = 1;
    pub const SEED: usize = 2;
    pub const SEED_INVERTED: usize = 3;
    /// A shard that does not hold the same value must be repaired before use.
    pub const EPOCH: usize = 4;
    /// A hash of the boot id and the file's inode.
    pub const BOOT: usize = 5;
    pub const PAGES: usize = 6;
    /// Guarded: no release of a lower format may write. 0 in format 1.
    pub const MIN_WRITER: usize = 7;
    /// Where the search for a free page starts.
    pub const FREE_HINT: usize = 8;
    /// One for the cluster's decisions, and then one for each kind of format 1.
    pub const BACK_OFF_SCOPES: usize = 16;
    pub const SLOTS: usize = 32;
    pub const SLOT_COUNT: u8 = 48;
    pub const LOG_TOPICS: usize = 80;
    /// One that is not used, and then one for each kind of format 1.
    pub const FLUSH_SEQUENCES: usize = 112;
    pub const TEXTS: usize = 128;
    pub const TEXT_COUNT: u8 = 5;
    pub const TEXT_WORDS: usize = 76;

    const KINDS: usize = super::FORMAT_1_KINDS as usize;
    const _: () = assert!(BACK_OFF_SCOPES + KINDS < SLOTS && FLUSH_SEQUENCES + KINDS < TEXTS);
    const _: () = assert!(SLOTS + SLOT_COUNT as usize == LOG_TOPICS);
    const _: () = assert!(TEXTS + TEXT_COUNT as usize * TEXT_WORDS <= super::PAGE_WORDS);
}

/// Words of the board that the header has no room for. They lie on the shards' pages, a few on each, and are numbered
/// straight through.
pub mod overflow {
    /// From slot number `header::SLOT_COUNT` to 255.
    pub const SLOTS: usize = 0;
    /// One of each for each new kind.
    pub const FLUSH_SEQUENCES: usize = 256;
    pub const BACK_OFF_SCOPES: usize = FLUSH_SEQUENCES + super::NEW_KINDS;
    const _: () =
        assert!(BACK_OFF_SCOPES + super::NEW_KINDS <= super::SHARDS * super::shard::OVERFLOW_WORDS);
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
    /// The heads of the chains of format 1's kinds.
    pub const CHAINS: usize = 8;
    /// This page's part of the board.
    pub const OVERFLOW: usize = 56;
    pub const OVERFLOW_WORDS: usize = 8;
    /// The low halves list the index's pages. The high halves hold the heads of the new kinds' chains.
    pub const DIRECTORY: usize = 64;
    pub const MAX_INDEX_PAGES: usize = 256;
    pub const UNDO: usize = 320;
    pub const UNDO_WORDS: usize = 3;
    pub const MAX_UNDOS: usize = 64;
    const _: () =
        assert!(CHAINS + super::chain::WORDS * super::FORMAT_1_KINDS as usize == OVERFLOW);
    const _: () = assert!(2 * super::chain::WORDS * super::NEW_KINDS <= MAX_INDEX_PAGES);
    const _: () = assert!(UNDO + UNDO_WORDS * MAX_UNDOS == super::PAGE_WORDS);
}

/// Words of a chain's head.
pub mod chain {
    /// The first page in the low half, and the page last allocated from in the high half.
    pub const ENDS: usize = 0;
    /// Guarded.
    pub const PAGES: usize = 1;
    /// No record of the chain expires before this time.
    pub const DUE: usize = 2;
    /// If not 0, no page of the chain has this many free granules in a row.
    pub const NO_ROOM_FOR: usize = 3;
    pub const WORDS: usize = 4;
}

/// Words of a record page's header.
pub mod page {
    /// The owner in the low 16 bits, and a keyed hash of page number and owner above them.
    pub const STAMP: usize = 0;
    pub const USED_LOW: usize = 1;
    pub const USED_HIGH: usize = 2;
    /// The next page of the chain in the low half; in the high half, no record expires before this time.
    pub const LINK: usize = 3;
}
