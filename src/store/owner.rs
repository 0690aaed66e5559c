//! Who holds a page, as the owner table and the page's own stamp say it.

use super::Kind;
use super::format::SHARDS;

/// Keeps an owner's word from being 0, which means free.
const IS_OWNED: u64 = 1 << 15;
const SHARD_SHIFT: u32 = 8;

/// What a shard uses a page for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Use {
    Index,
    Records(Kind),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Owner {
    pub shard: usize,
    pub used_for: Use,
}

impl Owner {
    /// The low bits that an owner's word can have set.
    pub const BITS: u32 = 16;

    pub fn word(self) -> u64 {
        let kind = match self.used_for {
            Use::Index => 0,
            Use::Records(kind) => kind.number(),
        };
        IS_OWNED | (self.shard as u64) << SHARD_SHIFT | u64::from(kind)
    }

    /// None for a free page, and for a word that no owner has.
    pub fn from_word(word: u64) -> Option<Self> {
        let owner = Self {
            shard: (word >> SHARD_SHIFT) as usize % SHARDS,
            used_for: Kind::from_number(word as u8).map_or(Use::Index, Use::Records),
        };
        (owner.word() == word).then_some(owner)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_owner_has_one_word_and_no_other_word_names_an_owner() {
        let named = (0..1 << 17).filter_map(Owner::from_word).count();
        assert_eq!(named, SHARDS * (Kind::all().count() + 1));
        let owner = Owner {
            shard: 63,
            used_for: Use::Records(Kind::numbered(2)),
        };
        assert_eq!(owner.word(), 0xbf02);
        assert_eq!(Owner::from_word(0xbf02), Some(owner));
    }
}
