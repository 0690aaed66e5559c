//! Leaves nothing in the file of what has been removed.
//!
//! A record's room is zeroed when it is freed, and a repair zeroes what a kill has left. A store that 0.1.0 has
//! written still has removed records in it, so `erase_free_room` goes through the whole file.

use super::chain::HIDDEN_RECORD;
use super::format::{GRANULE_WORDS, SHARDS, shard};
use super::owner::Use;
use super::record_page::RecordPage;
use super::shard::Shard;
use super::words::{Word, erase};
use super::{Kind, Store, Text};
use crate::crash_point;
use crate::error::Result;
use crate::sys::mapping::PAGE_WORDS;
use std::ops::Range;
use std::sync::atomic::Ordering::SeqCst;

impl Store {
    /// Zeroes all that is not in use: the room between records, free pages, and the ends of undo lists and texts.
    /// It reads the whole file, and holds one shard's lock at a time.
    pub fn erase_free_room(&self) -> Result<()> {
        for number in 0..SHARDS {
            self.step(number, |step| step.shard.erase_free_room())?;
        }
        for number in self.ownable_pages()? {
            let is_free = self.owner_word(number)?.get() == 0;
            if is_free && self.page(number)?.iter().any(|word| word.get() != 0) {
                // Any shard will do.
                self.step(number as usize, |step| step.shard.erase_free_page(number))?;
            }
        }
        for text in Text::messages() {
            self.erase_end_of(text);
        }
        Ok(())
    }
}

impl<'a> Shard<'a> {
    fn erase_free_room(self) -> Result<()> {
        for kind in Kind::all() {
            for page in self.chain_pages(kind)? {
                self.erase_between_records(kind, page)?;
            }
        }
        erase(&self.words[shard::UNDO..]);
        Ok(())
    }

    /// Includes the words that a record leaves over in its last granule.
    pub fn erase_between_records(self, kind: Kind, page: RecordPage<'a>) -> Result<()> {
        let mut gap_start = GRANULE_WORDS;
        self.visit(page, |record, _| {
            let start = record.place.granule() * GRANULE_WORDS;
            self.erase_gap(kind, page, gap_start..start)?;
            gap_start = start + record.shape.words();
            Ok(())
        })?;
        self.erase_gap(kind, page, gap_start..PAGE_WORDS)
    }

    /// Damage to a page's map must not cost a sound record.
    fn erase_gap(self, kind: Kind, page: RecordPage<'a>, words: Range<usize>) -> Result<()> {
        let granules = words.start.div_ceil(GRANULE_WORDS)..words.end / GRANULE_WORDS;
        let hides_a_record = granules
            .filter_map(|granule| page.record_at(granule))
            .any(|record| record.is(kind) && self.is_sound(record));
        if hides_a_record {
            return Err(HIDDEN_RECORD);
        }
        erase(&page.words[words]);
        Ok(())
    }

    /// The shard borrows the page meanwhile, as if for its index. After a kill, its repair gives the page back.
    fn erase_free_page(self, number: u32) -> Result<()> {
        let owner = self.store.owner_word(number)?;
        let borrower = self.owner(Use::Index).word();
        if owner.compare_exchange(0, borrower, SeqCst, SeqCst).is_err() {
            return Ok(()); // Whoever has claimed it clears it.
        }
        crash_point!("page-borrowed");
        match self.store.stamped_owner(number)? {
            Some(earlier) => owner.put(earlier.word()), // The table was damaged, and the page is in use.
            None => {
                erase(self.store.page(number)?);
                owner.put(0);
            }
        }
        Ok(())
    }
}
