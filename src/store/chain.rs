//! A chain: the pages in which one shard keeps records of one kind. Finds room in them and reclaims it.

use super::Kind;
use super::format::{self, GRANULES, Word, chain, halves, page, pair};
use super::record::{Fate, Place, Record, SHAPE};
use super::room::Bound;
use super::shard::Shard;
use super::words::erase;
use crate::crash_point;
use crate::error::{Error, Result};
use crate::sys::mapping::Page;

/// Pages tried before a new one is claimed. Each search goes on where the last one ended.
const NEARBY: u32 = 4;
const NEVER: u32 = u32::MAX;
const BROKEN: Error = Error::Damaged("a chain of pages is broken");
/// The header's granule.
pub(super) const EMPTY: u128 = 1;

pub(super) fn used(page: &Page) -> u128 {
    u128::from(page[page::USED_LOW].get()) | u128::from(page[page::USED_HIGH].get()) << 64 | EMPTY
}

pub(super) fn set_used(page: &Page, used: u128) {
    page[page::USED_LOW].put(used as u64);
    page[page::USED_HIGH].put((used >> 64) as u64);
}

pub(super) fn span(granule: usize, granules: usize) -> u128 {
    ((1 << granules) - 1) << granule
}

/// The first of `granules` free granules in a row.
fn first_fit(used: u128, granules: usize) -> Option<usize> {
    let (mut starts, mut run) = (!used, 1);
    while run < granules {
        let stride = run.min(granules - run);
        starts &= starts >> stride;
        run += stride;
    }
    (starts != 0).then(|| starts.trailing_zeros() as usize)
}

impl<'a> Shard<'a> {
    fn chain_page(self, kind: Kind, number: u32) -> Result<&'a Page> {
        let page = self.store.page(number)?;
        if page[page::STAMP].get() == self.store.stamp(number, self.owner(Some(kind))) {
            Ok(page)
        } else {
            Err(BROKEN)
        }
    }

    fn chain_length(self, kind: Kind) -> Result<u32> {
        format::unguard(self.chain(kind)[chain::PAGES].get()).ok_or(BROKEN)
    }

    pub fn chain_pages(self, kind: Kind) -> Result<Vec<(u32, &'a Page)>> {
        let mut pages = Vec::new();
        let mut number = halves(self.chain(kind)[chain::ENDS].get()).0;
        for _ in 0..self
            .chain_length(kind)?
            .min(self.store.measure_if_behind()?)
        {
            let page = self.chain_page(kind, number)?;
            pages.push((number, page));
            number = halves(page[page::LINK].get()).0;
        }
        if number == 0 { Ok(pages) } else { Err(BROKEN) }
    }

    /// Visits the records of a page, with the hash of each one's key.
    pub fn visit(
        self,
        number: u32,
        page: &'a Page,
        mut each: impl FnMut(Record<'a>, u64) -> Result<()>,
    ) -> Result<()> {
        let (mut left, mut buffer) = (used(page) & !EMPTY, Vec::new());
        while left != 0 {
            let granule = left.trailing_zeros() as usize;
            let record = Record::at(page, Place::new(number, granule));
            let sound = record.and_then(|record| Some((record, self.check(record, &mut buffer)?)));
            let (record, hash) = sound.ok_or(Error::Damaged("a record fails its check"))?;
            left &= !span(granule, record.shape.granules());
            each(record, hash)?;
        }
        Ok(())
    }

    /// Finds room for a record. Also says whether that took a new page.
    pub fn allocate(self, kind: Kind, granules: usize) -> Result<(Place, bool)> {
        let words = self.chain(kind);
        let hopeless = (1..=granules as u64).contains(&words[chain::NO_ROOM_FOR].get());
        if !hopeless && let Some(place) = self.search(kind, granules, NEARBY)? {
            return Ok((place, false));
        }
        let claimed = self
            .store
            .require_room(kind, 1)
            .and_then(|()| self.claim(Some(kind)));
        if let Ok(Some(number)) = claimed {
            let page = self.store.page(number)?;
            page.iter().for_each(|word| word.put(0));
            self.link(kind, number, EMPTY | span(1, granules), NEVER)?;
            return Ok((Place::new(number, 1), true));
        }
        if !hopeless && let Some(place) = self.search(kind, granules, u32::MAX)? {
            return Ok((place, false));
        }
        if !hopeless {
            words[chain::NO_ROOM_FOR].put(granules as u64);
        }
        Err(claimed
            .err()
            .unwrap_or_else(|| self.store.full(kind, Bound::MaxSize)))
    }

    /// Puts a page into the chain, after the one last allocated from.
    pub fn link(self, kind: Kind, number: u32, used: u128, due: u32) -> Result<()> {
        let (words, page) = (self.chain(kind), self.store.page(number)?);
        let (first, rover) = halves(words[chain::ENDS].get());
        set_used(page, used);
        page[page::STAMP].put(self.store.stamp(number, self.owner(Some(kind))));
        crash_point!("page-stamped");
        let mut next = 0;
        if first != 0 {
            let link = &self.chain_page(kind, rover)?[page::LINK];
            next = halves(link.get()).0;
            link.put(pair(number, halves(link.get()).1));
        }
        page[page::LINK].put(pair(next, due));
        words[chain::ENDS].put(pair(if first == 0 { number } else { first }, number));
        words[chain::DUE].put(words[chain::DUE].get().min(due.into()));
        words[chain::NO_ROOM_FOR].put(0);
        Ok(())
    }

    fn search(self, kind: Kind, granules: usize, most_pages: u32) -> Result<Option<Place>> {
        let ends = &self.chain(kind)[chain::ENDS];
        let (first, mut number) = halves(ends.get());
        for _ in 0..self
            .chain_length(kind)?
            .min(most_pages)
            .min(self.store.measure_if_behind()?)
        {
            let page = self.chain_page(kind, number)?;
            ends.put(pair(first, number));
            if let Some(granule) = first_fit(used(page), granules) {
                let start = &page[granule * format::GRANULE_WORDS + SHAPE];
                if Record::at(page, Place::new(number, granule))
                    .is_some_and(|r| self.check(r, &mut Vec::new()).is_some())
                {
                    return Err(Error::Damaged("a record's room is marked free"));
                }
                start.put(0);
                set_used(page, used(page) | span(granule, granules));
                return Ok(Some(Place::new(number, granule)));
            }
            number = Some(halves(page[page::LINK].get()).0)
                .filter(|&next| next != 0)
                .unwrap_or(first);
        }
        Ok(None)
    }

    /// Notes that a record of this page may lapse at `due`.
    pub fn note_due(self, kind: Kind, place: Place, due: u32) -> Result<()> {
        let link = &self.store.page(place.page())?[page::LINK];
        let (next, earlier) = halves(link.get());
        if due < earlier {
            link.put(pair(next, due));
        }
        let chain_due = &self.chain(kind)[chain::DUE];
        chain_due.put(chain_due.get().min(due.into()));
        Ok(())
    }

    /// Frees and zeroes the room, and frees the index slot, of a record whose shape word is already 0.
    pub fn free(self, record: Record, hash: u64) -> Result<()> {
        let kind = record
            .shape
            .kind()
            .ok_or(Error::Damaged("a record has no kind"))?;
        let page = self.store.page(record.place.page())?;
        self.unlist(hash as u32, record.place)?;
        crash_point!("record-unlisted");
        erase(record.head);
        erase(record.value);
        erase(record.key);
        set_used(
            page,
            used(page)
                & !span(
                    record.place.granule(),
                    record.shape.granules().min(GRANULES - 1),
                ),
        );
        self.chain(kind)[chain::NO_ROOM_FOR].put(0);
        if used(page) == EMPTY {
            self.note_due(kind, record.place, 0)
        } else {
            Ok(())
        }
    }

    /// Removes what has lapsed and gives back empty pages. True if anything was due.
    pub fn sweep(self, now: i64) -> Result<bool> {
        let due: Vec<_> = Kind::all()
            .filter(|&kind| self.chain(kind)[chain::DUE].get() <= now as u64)
            .collect();
        due.iter()
            .try_for_each(|&kind| self.sweep_chain(kind, now))?;
        self.shrink_index()?;
        Ok(!due.is_empty())
    }

    fn sweep_chain(self, kind: Kind, now: i64) -> Result<()> {
        let (mut next, mut chain_due) = (0, NEVER);
        for (number, page) in self.chain_pages(kind)?.into_iter().rev() {
            let mut due = halves(page[page::LINK].get()).1;
            if i64::from(due) <= now {
                due = NEVER;
                self.visit(number, page, |record, hash| {
                    if !matches!(record.fate(), Fate::Lapses(time) if time.0 <= now) {
                        due = due.min(record.fate().due());
                        return Ok(());
                    }
                    record.head[SHAPE].put(0);
                    crash_point!("record-lapsed");
                    self.free(record, hash)
                })?;
            }
            if used(page) == EMPTY {
                self.release(number, Some(kind))?;
                continue;
            }
            if page[page::LINK].get() != pair(next, due) {
                page[page::LINK].put(pair(next, due)); // Only if it differs: a write makes the page dirty.
            }
            (next, chain_due) = (number, chain_due.min(due));
        }
        let words = self.chain(kind);
        let rover = halves(words[chain::ENDS].get()).1;
        words[chain::ENDS].put(pair(
            next,
            if self.chain_page(kind, rover).is_ok() {
                rover
            } else {
                next
            },
        ));
        words[chain::DUE].put(chain_due.into());
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn first_fit_agrees_with_a_plain_search() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let used =
                (0..random.usize(..8)).fold(u128::MAX, |used, _| used & random.u128(..)) | EMPTY;
            let granules = random.usize(1..GRANULES);
            let plain = (0..=GRANULES - granules).find(|&start| used & span(start, granules) == 0);
            assert_eq!(first_fit(used, granules), plain, "{used:b} {granules}");
        }
    }
}
