//! Gives room back: that of removed records at once, and that of expired records and empty pages in a sweep.
//!
//! Each page and each chain notes a time before which none of its records expires, so a sweep reads only what is due.

use super::Kind;
use super::owner::Use;
use super::record::{Lifetime, Place, Record, SHAPE};
use super::record_page::{NO_PAGE, RecordPage};
use super::shard::Shard;
use super::words::{Word, erase};
use crate::crash_point;
use crate::error::{Error, Result};
use crate::time::UnixTime;

#[derive(PartialEq, Eq)]
pub(super) enum Swept {
    NothingWasDue,
    /// There may be more room now.
    Something,
}

impl<'a> Shard<'a> {
    /// Notes that a record of this page may expire at `due`.
    pub fn note_due(self, kind: Kind, place: Place, due: UnixTime) -> Result<()> {
        let page = self.store.record_page(place.page())?;
        page.set_link(page.next(), page.due().min(due));
        let head = self.chain(kind);
        head.set_due(head.due().min(due));
        Ok(())
    }

    /// Takes a record out of the index, and zeroes and frees its room. Its shape word is 0 already.
    pub fn free(self, record: Record, hash: u64) -> Result<()> {
        let kind = record
            .shape
            .kind()
            .ok_or(Error::Damaged("a record has no kind"))?;
        let page = self.store.record_page(record.place.page())?;
        self.unlist(hash, record.place)?;
        crash_point!("record-unlisted");
        erase(record.head);
        erase(record.value);
        erase(record.key);
        page.set_used(page.used().without(record.granules()));
        self.chain(kind).forget_lack();
        if page.is_empty() {
            self.note_due(kind, record.place, UnixTime::EPOCH)?; // The next sweep gives the page back.
        }
        Ok(())
    }

    /// Whether a sweep has anything to do. It needs no lock.
    pub fn is_due(self, now: UnixTime) -> bool {
        self.needs_repair() || Kind::all().any(|kind| self.chain(kind).due() <= now)
    }

    /// Removes what has expired, and gives back empty pages.
    pub fn sweep(self, now: UnixTime) -> Result<Swept> {
        let mut swept = Swept::NothingWasDue;
        for kind in Kind::all() {
            if self.chain(kind).due() <= now {
                self.sweep_chain(kind, now)?;
                swept = Swept::Something;
            }
        }
        self.shrink_index()?;
        Ok(swept)
    }

    /// Goes from the last page to the first, so that each can be linked to the next one that stays.
    fn sweep_chain(self, kind: Kind, now: UnixTime) -> Result<()> {
        let mut next = NO_PAGE;
        let mut chain_due = Lifetime::NEVER;
        for page in self.chain_pages(kind)?.into_iter().rev() {
            let due = if page.due() <= now {
                self.sweep_page(page, now)?
            } else {
                page.due()
            };
            if page.is_empty() {
                self.release(page.number, Use::Records(kind))?;
                continue;
            }
            page.set_link(next, due);
            next = page.number;
            chain_due = chain_due.min(due);
        }

        let head = self.chain(kind);
        let first = next;
        match self.chain_page(kind, head.current_page()) {
            Ok(still_there) => head.set_ends(first, still_there.number),
            Err(_) => head.set_ends(first, first),
        }
        head.set_due(chain_due);
        Ok(())
    }

    /// Returns when the first of the remaining records expires.
    fn sweep_page(self, page: RecordPage<'a>, now: UnixTime) -> Result<UnixTime> {
        let mut due = Lifetime::NEVER;
        self.visit(page, |record, hash| match record.lifetime() {
            lifetime if lifetime.has_expired(now) => {
                record.head[SHAPE].put(0);
                crash_point!("record-expired");
                self.free(record, hash)
            }
            lifetime => {
                due = due.min(lifetime.due());
                Ok(())
            }
        })?;
        Ok(due)
    }
}
