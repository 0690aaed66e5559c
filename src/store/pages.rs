//! Who owns which page, and the growth of the file.
//!
//! A page is claimed by one swap in the owner table, so there is no allocator lock, and a page claimed by a
//! process that then died is found by the repair of its shard.

use super::Store;
use super::format::{FIRST_FREE_PAGE, GROUP_PAGES, MAGIC, header, page};
use super::owner::Owner;
use super::words::Word;
use crate::crash_point;
use crate::error::{Error, Result};
use crate::sys::atomic::AtomicU64;
use std::io::ErrorKind;
use std::sync::atomic::Ordering::SeqCst;

/// The file grows by a quarter, within these numbers of pages.
const MIN_GROWTH: u32 = 32;
const MAX_GROWTH: u32 = 512;
/// With more free pages than this, some must lie before the place where the search for one starts.
const FEW_FREE_PAGES: u32 = 16;

fn is_table(number: u32) -> bool {
    number % GROUP_PAGES == 1
}

impl Store {
    /// A page's word in the owner table. A table's own word holds `MAGIC`, which shows that it is intact.
    pub(super) fn owner_word(&self, number: u32) -> Result<&AtomicU64> {
        let position = number % GROUP_PAGES;
        let table = self.page(number - position + 1)?;
        Ok(&table[position as usize])
    }

    /// The pages that can have an owner. A last group too short for its table has none.
    pub(super) fn ownable_pages(&self) -> Result<impl Iterator<Item = u32> + Clone + use<>> {
        let pages = self.measure()?;
        let lacks_last_table = is_table(pages);
        let end = if lacks_last_table { pages - 1 } else { pages };
        Ok((FIRST_FREE_PAGE..end).filter(|&number| !is_table(number)))
    }

    /// The numbers of the owner table's pages.
    pub(super) fn tables(&self) -> Result<impl Iterator<Item = u32> + use<>> {
        Ok((1..self.measure()?).step_by(GROUP_PAGES as usize))
    }

    /// The first word of a record page: its owner, under a keyed hash of that and its number.
    pub(super) fn stamp(&self, number: u32, owner: Owner) -> u64 {
        self.mix(number.into(), owner.word()) << Owner::BITS | owner.word()
    }

    /// The owner that a record page names in its own header.
    pub(super) fn stamped_owner(&self, number: u32) -> Result<Option<Owner>> {
        let stamp = self.page(number)?[page::STAMP].get();
        let owner = Owner::from_word(stamp % (1 << Owner::BITS));
        Ok(owner.filter(|&owner| self.stamp(number, owner) == stamp))
    }

    /// The file's length in pages. Asks the kernel only if another process has announced a change.
    pub(super) fn measure_if_behind(&self) -> Result<u32> {
        let pages = self.map.pages();
        if self.header()[header::PAGES].get() == u64::from(pages) {
            Ok(pages)
        } else {
            self.measure()
        }
    }

    /// Takes a free page, growing the file if need be. None if the store is at its largest.
    pub(super) fn claim_page(&self, owner: Owner) -> Result<Option<u32>> {
        loop {
            let pages = self.measure_if_behind()?;
            for number in self.search_order(pages) {
                if self.try_claim(number, owner)? {
                    self.header()[header::FREE_HINT].put(u64::from(number) + 1);
                    return Ok(Some(number));
                }
            }
            if pages >= self.max_pages {
                return Ok(None);
            }
            self.grow(pages)?;
        }
    }

    /// From the hint to the end. The hint is only a hint, so then the pages before it, if that is worth the time.
    fn search_order(&self, pages: u32) -> impl Iterator<Item = u32> {
        let hint = self.header()[header::FREE_HINT].get();
        let start = (hint.min(pages.into()) as u32).max(FIRST_FREE_PAGE);
        let free = pages.saturating_sub(self.pages_in_use());
        let goes_back = free > FEW_FREE_PAGES || pages >= self.max_pages;
        let before_hint = if goes_back {
            FIRST_FREE_PAGE..start
        } else {
            0..0
        };
        (start..pages)
            .chain(before_hint)
            .filter(|&number| !is_table(number))
    }

    /// Whether the page was free, and is now this owner's.
    fn try_claim(&self, number: u32, owner: Owner) -> Result<bool> {
        let Ok(word) = self.owner_word(number) else {
            return Ok(false);
        };
        if word.get() != 0
            || word
                .compare_exchange(0, owner.word(), SeqCst, SeqCst)
                .is_err()
        {
            return Ok(false);
        }
        crash_point!("page-claimed");
        if let Some(earlier) = self.stamped_owner(number)? {
            word.put(earlier.word()); // The table was damaged, and the page is in use.
            return Ok(false);
        }
        Ok(true)
    }

    /// Any number of processes may do this at once, since reserving blocks twice changes nothing.
    pub(super) fn grow(&self, from: u32) -> Result<()> {
        if self.is_disturbed() {
            return Err(Error::Disturbed);
        }
        let to = (from + (from / 4).clamp(MIN_GROWTH, MAX_GROWTH)).min(self.max_pages);
        let pages = self.extend("grow", from, to)?;
        crash_point!("file-extended");
        for table in (from..pages).filter(|&number| is_table(number)) {
            self.owner_word(table)?.put(MAGIC);
        }
        crash_point!("file-tables-marked");
        self.header()[header::PAGES].fetch_max(pages.into(), SeqCst);
        Ok(())
    }

    /// Puts disk blocks behind the pages `from..to`, and returns the file's length.
    pub(super) fn extend(&self, action: &str, from: u32, to: u32) -> Result<u32> {
        self.map.extend(from, to).map_err(|cause| {
            let remedy = match cause.kind() {
                ErrorKind::StorageFull => "; free some room on its disk",
                ErrorKind::QuotaExceeded => "; raise the disk quota of its owner",
                ErrorKind::FileTooLarge => "; raise this process's limit on the size of files",
                _ => "",
            };
            let error = Error::file(action, &self.path, cause);
            Error::File(format!("{error}{remedy}"))
        })
    }

    pub(super) fn release_page(&self, number: u32) -> Result<()> {
        self.page(number)?[page::STAMP].put(0);
        crash_point!("page-unstamped");
        self.owner_word(number)?.put(0);
        self.header()[header::FREE_HINT].fetch_min(number.into(), SeqCst);
        Ok(())
    }
}
