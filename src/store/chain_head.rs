//! The head of a chain: what a shard's own page says of its pages of one kind. All of it is derived, and a rebuild
//! writes it afresh.

use super::Kind;
use super::format::{chain, shard};
use super::record::Fate;
use super::record_page::NO_PAGE;
use super::words::{Word, guard, high_half, low_half, pair, unguard};
use crate::sys::mapping::Page;
use crate::time::UnixTime;

#[derive(Clone, Copy)]
pub(super) struct ChainHead<'a> {
    pub shard_words: &'a Page,
    pub kind: Kind,
}

impl ChainHead<'_> {
    pub fn first_page(self) -> u32 {
        low_half(self.get(chain::ENDS))
    }

    /// The page that was last allocated from, where the next search for room begins.
    pub fn current_page(self) -> u32 {
        high_half(self.get(chain::ENDS))
    }

    pub fn set_ends(self, first_page: u32, current_page: u32) {
        self.put(chain::ENDS, pair(first_page, current_page));
    }

    /// None if the count is damaged.
    pub fn pages(self) -> Option<u32> {
        unguard(self.get(chain::PAGES))
    }

    pub fn set_pages(self, count: u32) {
        self.put(chain::PAGES, guard(count));
    }

    /// No record of the chain lapses before this time.
    pub fn due(self) -> UnixTime {
        UnixTime(self.get(chain::DUE).min(i64::MAX as u64) as i64)
    }

    pub fn set_due(self, due: UnixTime) {
        self.put(chain::DUE, due.0 as u64);
    }

    /// Whether a search of every page has already failed to find this many free granules in a row.
    pub fn is_known_to_lack(self, granules: usize) -> bool {
        (1..=granules as u64).contains(&self.get(chain::NO_ROOM_FOR))
    }

    pub fn note_lack(self, granules: usize) {
        self.put(chain::NO_ROOM_FOR, granules as u64);
    }

    pub fn forget_lack(self) {
        self.put(chain::NO_ROOM_FOR, 0);
    }

    /// Unlinks every page. `pages` is how many the shard owns, and will link again.
    pub fn clear(self, pages: u32) {
        self.set_ends(NO_PAGE, NO_PAGE);
        self.set_pages(pages);
        self.set_due(Fate::NEVER);
        self.forget_lack();
    }

    fn position(self, word: usize) -> usize {
        shard::CHAINS + (usize::from(self.kind.number()) - 1) * chain::WORDS + word
    }

    fn get(self, word: usize) -> u64 {
        self.shard_words[self.position(word)].get()
    }

    fn put(self, word: usize, value: u64) {
        self.shard_words[self.position(word)].put(value);
    }
}
