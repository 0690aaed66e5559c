//! The head of a chain, which is a shard's linked list of pages of one kind. It lies on the shard's own page. All of it
//! is derived, and a rebuild writes it afresh.
//!
//! Format 1 left room for the heads of its own kinds only. For the kinds that format 2 added, each word of a head is
//! split over the high halves of two words of the directory, whose page numbers need only the low halves. It is kept as
//! its difference from an empty chain's word, so that the zeroes of a format 1 file read as empty chains.

use super::Kind;
use super::format::{FORMAT_1_KINDS, chain, shard};
use super::record::Lifetime;
use super::record_page::NO_PAGE;
use super::words::{Word, guard, high_half, low_half, pair, put_high_half, unguard};
use crate::sys::atomic::AtomicU64;
use crate::sys::mapping::Page;
use crate::time::UnixTime;

#[derive(Clone, Copy)]
pub(super) struct ChainHead<'a> {
    pub shard_words: &'a Page,
    pub kind: Kind,
}

impl<'a> ChainHead<'a> {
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

    /// No record of the chain expires before this time.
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
        self.set_due(Lifetime::NEVER);
        self.forget_lack();
    }

    fn locate(self, word: usize) -> Location<'a> {
        let number = usize::from(self.kind.number());
        match number.checked_sub(usize::from(FORMAT_1_KINDS) + 1) {
            None => Location::Whole(
                &self.shard_words[shard::CHAINS + (number - 1) * chain::WORDS + word],
            ),
            Some(among_new_kinds) => {
                let start = shard::DIRECTORY + 2 * (among_new_kinds * chain::WORDS + word);
                Location::Split {
                    low: &self.shard_words[start],
                    high: &self.shard_words[start + 1],
                }
            }
        }
    }

    fn get(self, word: usize) -> u64 {
        match self.locate(word) {
            Location::Whole(whole) => whole.get(),
            Location::Split { low, high } => {
                pair(high_half(low.get()), high_half(high.get())) ^ when_empty(word)
            }
        }
    }

    fn put(self, word: usize, value: u64) {
        match self.locate(word) {
            Location::Whole(whole) => whole.put(value),
            Location::Split { low, high } => {
                let difference = value ^ when_empty(word);
                put_high_half(low, low_half(difference));
                put_high_half(high, high_half(difference));
            }
        }
    }
}

/// Where one word of a head lies.
enum Location<'a> {
    Whole(&'a AtomicU64),
    /// A reader without the lock may see one half new and the other old. To it, a count then looks damaged.
    Split {
        low: &'a AtomicU64,
        high: &'a AtomicU64,
    },
}

/// What [`ChainHead::clear`] leaves in a word, for a chain of no pages.
fn when_empty(word: usize) -> u64 {
    match word {
        chain::PAGES => guard(0),
        chain::DUE => Lifetime::NEVER.0 as u64,
        _ => 0,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn blank_page() -> Page {
        [const { AtomicU64::new(0) }; _]
    }

    #[test]
    fn an_empty_chain_of_a_new_kind_is_all_zeroes_as_in_format_1() {
        let shard_words = &blank_page();
        for kind in Kind::all().skip(FORMAT_1_KINDS.into()) {
            let head = ChainHead { shard_words, kind };
            assert_eq!((head.pages(), head.due()), (Some(0), Lifetime::NEVER));
            head.clear(0);
        }
        assert!(shard_words.iter().all(|word| word.get() == 0));
    }

    #[test]
    fn each_kind_has_a_head_of_its_own_that_spares_the_directory() {
        let shard_words = &blank_page();
        let directory = &shard_words[shard::DIRECTORY..shard::UNDO];
        for word in directory {
            word.put(u32::MAX.into());
        }
        for kind in Kind::all() {
            let head = ChainHead { shard_words, kind };
            let number = u32::from(kind.number());
            head.set_ends(number, !number);
            head.set_pages(number + 1);
            head.set_due(UnixTime(i64::from(number) + 2));
            head.note_lack(number as usize);
        }
        for kind in Kind::all() {
            let head = ChainHead { shard_words, kind };
            let number = u32::from(kind.number());
            assert_eq!((head.first_page(), head.current_page()), (number, !number));
            assert_eq!(
                (head.pages(), head.due().0),
                (Some(number + 1), i64::from(number) + 2)
            );
            assert!(
                head.is_known_to_lack(number as usize)
                    && !head.is_known_to_lack(number as usize - 1)
            );
        }
        assert!(
            directory
                .iter()
                .all(|word| low_half(word.get()) == u32::MAX)
        );
        assert!(
            shard_words[shard::OVERFLOW..shard::DIRECTORY]
                .iter()
                .all(|word| word.get() == 0)
        );
    }
}
