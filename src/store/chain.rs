//! A chain: the pages in which one shard keeps records of one kind. This goes through them, and finds room in them.

use super::Kind;
use super::format::{GRANULE_WORDS, page};
use super::granules::Granules;
use super::owner::Use;
use super::record::{Lifetime, Place, Record, SHAPE};
use super::record_page::{NO_PAGE, RecordPage};
use super::room::{Bound, Claim};
use super::shard::Shard;
use super::words::Word;
use crate::crash_point;
use crate::error::{Error, Result};
use crate::time::UnixTime;
use std::ops::Range;

/// Pages tried before a new one is claimed. Each search goes on where the last one ended.
const NEARBY_PAGES: u32 = 4;
const ALL_PAGES: u32 = u32::MAX;
const BROKEN: Error = Error::Damaged("a chain of pages is broken");
pub(super) const HIDDEN_RECORD: Error = Error::Damaged("a record's room is marked free");

/// Room for one record.
pub(super) struct Allocation {
    pub place: Place,
    pub is_on_a_new_page: bool,
}

impl<'a> Shard<'a> {
    /// A page that the chain leads to, if its stamp agrees.
    pub fn chain_page(self, kind: Kind, number: u32) -> Result<RecordPage<'a>> {
        let page = self.store.record_page(number)?;
        let stamp = self.store.stamp(number, self.owner(Use::Records(kind)));
        if page.words[page::STAMP].get() == stamp {
            Ok(page)
        } else {
            Err(BROKEN)
        }
    }

    /// Bounded by the file's length too, so that a wrong count cannot make a walk round a loop a long one.
    fn chain_length(self, kind: Kind) -> Result<u32> {
        let counted = self.chain(kind).pages().ok_or(BROKEN)?;
        Ok(counted.min(self.store.measure_if_behind()?))
    }

    pub fn chain_pages(self, kind: Kind) -> Result<Vec<RecordPage<'a>>> {
        let mut pages = Vec::new();
        let mut number = self.chain(kind).first_page();
        for _ in 0..self.chain_length(kind)? {
            let page = self.chain_page(kind, number)?;
            pages.push(page);
            number = page.next();
        }
        if number == NO_PAGE {
            Ok(pages)
        } else {
            Err(BROKEN)
        }
    }

    /// Checks each record of a page, and visits it with the hash of its key.
    pub fn visit(
        self,
        page: RecordPage<'a>,
        mut each: impl FnMut(Record<'a>, u64) -> Result<()>,
    ) -> Result<()> {
        const UNSOUND: Error = Error::Damaged("a record fails its check");
        let mut left = page.used().without(Granules::HEADER);
        let mut key_buffer = Vec::new();
        while let Some(granule) = left.first() {
            let record = page.record_at(granule).ok_or(UNSOUND)?;
            let hash = self.check(record, &mut key_buffer).ok_or(UNSOUND)?;
            left = left.without(record.granules());
            each(record, hash)?;
        }
        Ok(())
    }

    /// Finds room for a record: nearby, or else on a new page, or failing that anywhere in the chain.
    pub fn allocate(self, claim: Claim, granules: usize) -> Result<Allocation> {
        let kind = claim.kind;
        let head = self.chain(kind);
        let may_have_room = !head.is_known_to_lack(granules);
        if may_have_room && let Some(found) = self.search(kind, granules, NEARBY_PAGES)? {
            return Ok(found);
        }
        let claimed = self
            .store
            .require_room(claim, 1)
            .and_then(|()| self.claim(Use::Records(kind)));
        let refusal = match claimed {
            Ok(Some(number)) => return self.begin_page(kind, number, granules),
            Ok(None) => self.store.full(kind, Bound::MaxSize),
            Err(error) => error,
        };
        if may_have_room {
            if let Some(found) = self.search(kind, granules, ALL_PAGES)? {
                return Ok(found);
            }
            head.note_lack(granules);
        }
        Err(refusal)
    }

    fn begin_page(self, kind: Kind, number: u32, granules: usize) -> Result<Allocation> {
        let page = self.store.record_page(number)?;
        for word in page.words {
            word.put(0);
        }
        let used = Granules::HEADER.with(Granules::run(1, granules));
        self.link(kind, page, used, Lifetime::NEVER)?;
        Ok(Allocation {
            place: page.place(1),
            is_on_a_new_page: true,
        })
    }

    /// Puts a page into the chain after its current one, and makes it current.
    pub fn link(self, kind: Kind, page: RecordPage, used: Granules, due: UnixTime) -> Result<()> {
        page.set_used(used);
        let stamp = self
            .store
            .stamp(page.number, self.owner(Use::Records(kind)));
        page.words[page::STAMP].put(stamp);
        crash_point!("page-stamped");

        let head = self.chain(kind);
        if head.first_page() == NO_PAGE {
            page.set_link(NO_PAGE, due);
            head.set_ends(page.number, page.number);
        } else {
            let current = self.chain_page(kind, head.current_page())?;
            let next = current.next();
            current.set_link(page.number, current.due());
            page.set_link(next, due);
            head.set_ends(head.first_page(), page.number);
        }
        head.set_due(head.due().min(due));
        head.forget_lack();
        Ok(())
    }

    /// Whether any part of a sound record lies in what the page's map calls a gap. Freed room is zeroed, so mostly it
    /// is enough to see that.
    fn hides_a_record(self, page: RecordPage<'a>, gap: Range<usize>) -> bool {
        let words = &page.words_from(gap.start)[..gap.len() * GRANULE_WORDS];
        if words.iter().all(|word| word.get() == 0) {
            return false;
        }
        (1..gap.end).any(|granule| {
            page.record_at(granule).is_some_and(|record| {
                granule + record.shape.granules() > gap.start && self.is_sound(record)
            })
        })
    }

    /// Goes round the chain from its current page, and takes the first gap that is large enough.
    fn search(self, kind: Kind, granules: usize, max_pages: u32) -> Result<Option<Allocation>> {
        let head = self.chain(kind);
        let first = head.first_page();
        let mut number = head.current_page();
        for _ in 0..self.chain_length(kind)?.min(max_pages) {
            let page = self.chain_page(kind, number)?;
            head.set_ends(first, number);
            if let Some(granule) = page.used().first_gap(granules) {
                if self.hides_a_record(page, granule..granule + granules) {
                    return Err(HIDDEN_RECORD);
                }
                page.words_from(granule)[SHAPE].put(0);
                page.set_used(page.used().with(Granules::run(granule, granules)));
                return Ok(Some(Allocation {
                    place: page.place(granule),
                    is_on_a_new_page: false,
                }));
            }
            number = match page.next() {
                NO_PAGE => first,
                next => next,
            };
        }
        Ok(None)
    }
}
