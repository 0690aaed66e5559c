//! A page of records. Its first granule says who owns it, which granules are in use, and which page comes next.

use super::format::{GRANULE_WORDS, page};
use super::granules::Granules;
use super::record::{Place, Record};
use super::words::{Word, high_half, low_half, pair};
use crate::sys::atomic::AtomicU64;
use crate::sys::mapping::Page;
use crate::time::UnixTime;

/// In place of a page's number, where there is none.
pub(super) const NO_PAGE: u32 = 0;

#[derive(Clone, Copy)]
pub(super) struct RecordPage<'a> {
    pub number: u32,
    pub words: &'a Page,
}

impl<'a> RecordPage<'a> {
    pub fn used(self) -> Granules {
        let low = self.words[page::USED_LOW].get();
        let high = self.words[page::USED_HIGH].get();
        Granules::from_words(low, high).with(Granules::HEADER)
    }

    pub fn set_used(self, used: Granules) {
        let (low, high) = used.words();
        self.words[page::USED_LOW].put(low);
        self.words[page::USED_HIGH].put(high);
    }

    pub fn is_empty(self) -> bool {
        self.used() == Granules::HEADER
    }

    /// The next page of its chain, or `NO_PAGE`.
    pub fn next(self) -> u32 {
        low_half(self.words[page::LINK].get())
    }

    /// None of its records expires before this time.
    pub fn due(self) -> UnixTime {
        UnixTime(high_half(self.words[page::LINK].get()).into())
    }

    /// Writes only if something differs, since a write makes the page dirty.
    pub fn set_link(self, next: u32, due: UnixTime) {
        let link = pair(next, due.0 as u32);
        if self.words[page::LINK].get() != link {
            self.words[page::LINK].put(link);
        }
    }

    pub fn place(self, granule: usize) -> Place {
        Place::new(self.number, granule)
    }

    /// What begins at this granule, unchecked.
    pub fn record_at(self, granule: usize) -> Option<Record<'a>> {
        Record::at(self.words, self.place(granule))
    }

    /// The words from this granule to the end of the page.
    pub fn words_from(self, granule: usize) -> &'a [AtomicU64] {
        &self.words[granule * GRANULE_WORDS..]
    }
}
