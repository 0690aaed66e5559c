//! Rebuilds everything derived from the records. One routine serves a dead holder, a power cut and damage.
//!
//! A shard is marked as needing repair until the repair's last write, so it can be killed and run again.

use super::Kind;
use super::Store;
use super::chain::{EMPTY, span};
use super::format::{
    self, GRANULE_WORDS, GRANULES, MAGIC, Owner, SHARDS, Word, chain, header, pair, shard,
};
use super::record::{CHECK, Fate, Place, Record, SHAPE};
use super::shard::Shard;
use super::step::Undo;
use super::torn::{TORN, leaving_out};
use super::words::erase;
use crate::crash_point;
use crate::error::{Error, Result};
use crate::sys;
use std::sync::atomic::Ordering::SeqCst;

/// The sound records found in a shard, each with the hash of its key.
type Found<'a> = Vec<(u64, Record<'a>)>;

impl Store {
    /// After a power cut any page may be older than any other. Only what a page says of itself is believed,
    /// and each shard is then rebuilt by its next user.
    pub(super) fn recover(&self) -> Result<()> {
        self.mend_owner_table(None)?;
        let end = self.measure()?;
        for word in (end..end.next_multiple_of(format::GROUP_PAGES))
            .filter_map(|lost| self.owner_word(lost).ok())
        {
            word.put(0); // The table may be newer than the file's length.
        }
        crash_point!("recover-table-mended");
        for kind in Kind::all() {
            self.change_flush_mark(kind);
        }
        self.header()[header::EPOCH].put(sys::random() | 1);
        Ok(())
    }

    /// Rebuilds every shard now.
    pub fn repair(&self) -> Result<()> {
        (0..SHARDS).try_for_each(|number| self.step(number, |step| step.shard.mend()))
    }

    /// Corrects the table from the pages' own headers: for one locked shard, or for all of an idle store.
    fn mend_owner_table(&self, only_shard: Option<usize>) -> Result<()> {
        for number in self.ownable_pages()? {
            let word = self.owner_word(number)?;
            let listed = word.get();
            let right = match self.stamped_owner(number)? {
                Some(owner) if only_shard.is_none_or(|shard| shard == owner.shard) => owner.word(),
                None if Owner::from_word(listed).is_none() => 0,
                _ => listed,
            };
            if right != listed {
                let _ = word.compare_exchange(listed, right, SeqCst, SeqCst);
            }
        }
        Ok(())
    }

    fn has_sound_tables(&self) -> Result<bool> {
        Ok(self
            .tables()?
            .all(|table| self.owner_word(table).is_ok_and(|word| word.get() == MAGIC)))
    }
}

impl<'a> Shard<'a> {
    pub fn demand_repair(self) {
        self.words[shard::EPOCH].put(!self.store.header()[header::EPOCH].get());
    }

    /// Undoes a dead holder's step and rebuilds. An undo list from before a power cut is not to be trusted.
    #[cold]
    pub fn take_over(self) -> Result<()> {
        if self.needs_repair() {
            self.heal();
        } else {
            let undos = (self.words[shard::UNDO_COUNT].get() as usize).min(shard::MOST_UNDOS);
            self.store.add(super::slot::REPAIRS, 1);
            for position in (0..undos).rev() {
                let _ = self.restore(&self.undo(position)); // A damaged item leaves a record that fails its check.
                crash_point!("repair-word-restored");
            }
        }
        self.words[shard::UNDO_COUNT].put(0);
        self.rebuild()
    }

    /// Puts one word back, and returns what it held.
    pub fn restore(self, undo: &Undo) -> Result<u64> {
        let page = self.store.page(undo.place.page())?;
        let start = undo.place.granule() * GRANULE_WORDS;
        let is_ours = self
            .store
            .stamped_owner(undo.place.page())?
            .is_some_and(|owner| owner.shard == self.number);
        let word = page
            .get(start + undo.word)
            .filter(|_| is_ours)
            .ok_or(Error::Damaged("an undo list is wrong"))?;
        if undo.word != SHAPE {
            page[start + CHECK].put(leaving_out(undo.check, undo.value));
        }
        let held = word.swap(undo.value, SeqCst);
        crash_point!("word-restored");
        page[start + CHECK].put(undo.check);
        Ok(held)
    }

    pub fn salvage(self, what: &str) -> Result<()> {
        self.store
            .notice(&format!("is damaged ({what}); the sound records are kept"));
        self.store.add(super::slot::REPAIRS, 1);
        self.mend()
    }

    fn mend(self) -> Result<()> {
        self.demand_repair();
        self.store.mend_owner_table(Some(self.number))?;
        self.rebuild()
    }

    fn rebuild(self) -> Result<()> {
        let (epoch, was_blank) = (
            self.store.header()[header::EPOCH].get(),
            self.words[shard::EPOCH].get() == 0,
        );
        // A holder that dies can leave a page that it had only just claimed. Otherwise none is blank.
        let follows_a_kill = !self.needs_repair();
        self.demand_repair();
        if !self.store.has_sound_tables()? {
            self.store.mend_owner_table(None)?;
            self.store
                .tables()?
                .try_for_each(|table| self.store.owner_word(table).map(|word| word.put(MAGIC)))?;
        }
        let (index_pages, record_pages) = self.owned_pages()?;
        let is_lost =
            |page: &(u32, Kind)| was_blank || matches!(self.store.stamped_owner(page.0), Ok(None));
        if !follows_a_kill && record_pages.iter().any(is_lost) {
            self.store
                .notice("has lost some pages; the sound records are kept");
        }
        self.words[shard::PAGES].put(format::guard(
            (index_pages.len() + record_pages.len()) as u32,
        ));
        for kind in Kind::all() {
            let pages = record_pages.iter().filter(|page| page.1 == kind).count() as u32;
            for (word, value) in
                self.chain(kind)
                    .iter()
                    .zip([0, format::guard(pages), u32::MAX.into(), 0])
            {
                word.put(value);
            }
        }
        const _: () = assert!(chain::PAGES == 1 && chain::DUE == 2);
        crash_point!("repair-chains-cleared");

        let mut found = Found::new();
        for (number, kind) in record_pages {
            self.adopt(number, kind, &mut found)?;
        }
        crash_point!("repair-pages-adopted");
        // The old index pages are used again, so that a full store can be repaired too.
        let kept = index_pages.len().min(shard::MOST_INDEX_PAGES);
        let kept = if kept == 0 { 0 } else { 1 << kept.ilog2() };
        index_pages[kept..]
            .iter()
            .try_for_each(|&number| self.release(number, None))?;
        self.words[shard::DIRECTORY..]
            .iter()
            .zip(&index_pages[..kept])
            .for_each(|(word, &page)| word.put(page.into()));
        self.words[shard::INDEX_PAGES].put(kept as u64);
        let slots: Vec<_> = found
            .iter()
            .map(|(hash, record)| pair(record.place.0, *hash as u32))
            .collect();
        let wanted = if slots.is_empty() {
            0
        } else {
            Self::index_pages_for(slots.len())
        };
        if !self.resize_index(wanted, slots.clone())?
            && (slots.len() >= self.capacity() || !self.resize_index(kept, slots)?)
        {
            return Err(Error::full("an index", "raise tally.max_size"));
        }
        self.drop_duplicates(found)?;
        crash_point!("repair-finished");
        self.words[shard::EPOCH].put(epoch);
        Ok(())
    }

    #[expect(clippy::type_complexity)]
    fn owned_pages(self) -> Result<(Vec<u32>, Vec<(u32, Kind)>)> {
        let (mut index_pages, mut record_pages) = (Vec::new(), Vec::new());
        for number in self.store.ownable_pages()? {
            let word = self.store.owner_word(number)?;
            if Owner::from_word(word.get()).is_none_or(|owner| owner.shard != self.number) {
                continue;
            }
            if let Some(stamped) = self.store.stamped_owner(number)? {
                word.put(stamped.word());
            }
            match Owner::from_word(word.get())
                .filter(|owner| owner.shard == self.number)
                .map(|owner| owner.kind)
            {
                Some(Some(kind)) => record_pages.push((number, kind)),
                Some(None) => index_pages.push(number),
                None => {}
            }
        }
        Ok((index_pages, record_pages))
    }

    /// Tries every granule as the start of a record, so that damage costs only the records that it touched.
    fn adopt(self, number: u32, kind: Kind, found: &mut Found<'a>) -> Result<()> {
        let page = self.store.page(number)?;
        let (mut used, mut due, mut granule, mut buffer) = (EMPTY, u32::MAX, 1, Vec::new());
        let listed = super::chain::used(page);
        while granule < GRANULES {
            let record =
                Record::at(page, Place::new(number, granule)).filter(|record| record.is(kind));
            let Some((record, hash)) =
                record.and_then(|record| Some((record, self.settle(record, &mut buffer)?)))
            else {
                let starts_record = (listed & (used | !listed) << 1) >> granule & 1 == 1;
                let head = &page[granule * GRANULE_WORDS..];
                if starts_record && head[SHAPE].get() != 0 && head[CHECK].get() != TORN {
                    self.store.notice("held a damaged record, which is dropped");
                }
                granule += 1;
                continue;
            };
            used |= span(granule, record.shape.granules());
            due = due.min(record.fate().due());
            granule += record.shape.granules();
            found.push((hash, record));
        }
        if used == EMPTY {
            erase(&page[GRANULE_WORDS..]);
            return self.release(number, Some(kind));
        }
        self.link(kind, number, used, due)?;
        self.erase_between_records(kind, number, page)
    }

    /// A power cut can bring back a record beside its successor. The one that lapses later stays.
    /// Deltas are left alone: each holds hits that no other does.
    fn drop_duplicates(self, mut found: Found<'a>) -> Result<()> {
        found.retain(|(_, record)| matches!(record.fate(), Fate::Lapses(_)));
        let name = |(hash, record): &(u64, Record)| (*hash, record.shape.without_value().0);
        found.sort_unstable_by_key(|item| (name(item), item.1.fate().due()));
        for pair in found
            .windows(2)
            .filter(|pair| name(&pair[0]) == name(&pair[1]))
        {
            let (hash, older) = pair[0];
            if older.key() == pair[1].1.key() {
                older.head[SHAPE].put(0);
                self.free(older, hash)?;
            }
        }
        Ok(())
    }
}
