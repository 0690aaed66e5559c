//! Who owns which page, and the growth of the file.
//!
//! A page is claimed by one swap in the owner table, so there is no allocator lock, and a page claimed by a
//! process that then died is found by the repair of its shard.

use super::Store;
use super::format::{FIRST_FREE_PAGE, GROUP_PAGES, MAGIC, Owner, Word, header, page};
use crate::crash_point;
use crate::error::{Error, Result};
use std::io::ErrorKind;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;

const MOST_GROWTH: u32 = 512;

fn is_table(number: u32) -> bool {
    number % GROUP_PAGES == 1
}

impl Store {
    /// A page's word in the owner table. A table's own word holds `MAGIC`, which shows that it is intact.
    pub(super) fn owner_word(&self, number: u32) -> Result<&AtomicU64> {
        Ok(&self.page(number - number % GROUP_PAGES + 1)?[(number % GROUP_PAGES) as usize])
    }

    /// The pages that can have an owner. A last group too short for its table has none.
    pub(super) fn ownable_pages(&self) -> Result<impl Iterator<Item = u32> + Clone + use<>> {
        let pages = self.measure()?;
        Ok((FIRST_FREE_PAGE..pages - u32::from(is_table(pages)))
            .filter(|&number| !is_table(number)))
    }

    pub(super) fn tables(&self) -> Result<impl Iterator<Item = u32> + use<>> {
        Ok((1..self.measure()?).step_by(GROUP_PAGES as usize))
    }

    pub(super) fn stamp(&self, number: u32, owner: Owner) -> u64 {
        self.mix(number.into(), owner.word()) << 16 | owner.word()
    }

    /// The owner that a record page names in its own header.
    pub(super) fn stamped_owner(&self, number: u32) -> Result<Option<Owner>> {
        let stamp = self.page(number)?[page::STAMP].get();
        Ok(Owner::from_word(stamp & 0xffff).filter(|&owner| self.stamp(number, owner) == stamp))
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
            let hint = &self.header()[header::FREE_HINT];
            let pages = self.measure_if_behind()?;
            let start = (hint.get().min(pages.into()) as u32).max(FIRST_FREE_PAGE);
            // The hint is only a hint: go back over the rest if the counts show a good deal of room there.
            let room_behind =
                pages.saturating_sub(self.pages_in_use()) > 16 || pages >= self.max_pages;
            let behind = FIRST_FREE_PAGE..if room_behind { start } else { 0 };
            for number in (start..pages)
                .chain(behind)
                .filter(|&number| !is_table(number))
            {
                let Ok(word) = self.owner_word(number) else {
                    continue;
                };
                if word.get() != 0
                    || word
                        .compare_exchange(0, owner.word(), SeqCst, SeqCst)
                        .is_err()
                {
                    continue;
                }
                crash_point!("page-claimed");
                match self.stamped_owner(number)? {
                    Some(earlier) => word.put(earlier.word()), // The table was damaged, and the page is in use.
                    None => {
                        hint.put(u64::from(number) + 1);
                        return Ok(Some(number));
                    }
                }
            }
            if pages >= self.max_pages {
                return Ok(None);
            }
            self.grow(pages)?;
        }
    }

    /// Any number of processes may do this at once, since reserving blocks twice changes nothing.
    pub(super) fn grow(&self, from: u32) -> Result<()> {
        if self.is_disturbed() {
            return Err(Error::Disturbed);
        }
        let to = (from + (from / 4).clamp(32, MOST_GROWTH)).min(self.max_pages);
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
            Error::File(format!(
                "{}{remedy}",
                Error::file(action, &self.path, cause)
            ))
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
