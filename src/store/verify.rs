//! Checks a store's structure, without mending what it finds.

use super::Kind;
use super::Store;
use super::chain::{EMPTY, span, used};
use super::format::{self, MAGIC, Owner, SHARDS, Word, chain, halves, page, shard};
use super::shard::Shard;
use crate::error::{Error, Result};
use crate::sys::mapping::PAGE_WORDS;

impl Store {
    /// The number of records, and one line for each fault. The store may be in use meanwhile.
    pub fn verify(&self) -> Result<(u64, Vec<String>)> {
        let (mut records, mut faults) = (0, Vec::new());
        for number in 0..SHARDS {
            match self.step(number, |step| Ok(step.shard.verify()))? {
                Ok(count) => records += count,
                Err(Error::Damaged(what)) => faults.push(format!("shard {number}: {what}")),
                Err(error) => return Err(error),
            }
        }
        for number in self.ownable_pages()? {
            let word = self.owner_word(number)?.get();
            if word != 0 && Owner::from_word(word).is_none() {
                faults.push(format!("page {number}: its owner is unreadable"));
            }
        }
        for table in self.tables()? {
            if ![0, MAGIC].contains(&self.owner_word(table)?.get()) {
                faults.push(format!("page {table}: the owner table has lost its mark"));
            }
        }
        Ok((records, faults))
    }
}

fn ensure(holds: bool, fault: &'static str) -> Result<()> {
    if holds {
        Ok(())
    } else {
        Err(Error::Damaged(fault))
    }
}

impl Shard<'_> {
    fn verify(self) -> Result<u64> {
        let (mut records, mut pages) = (0, self.capacity() / PAGE_WORDS);
        for kind in Kind::all() {
            let chain = self.chain_pages(kind)?;
            let rover = halves(self.chain(kind)[chain::ENDS].get()).1;
            ensure(
                chain.is_empty() || chain.iter().any(|page| page.0 == rover),
                "a chain has lost its place",
            )?;
            for (number, page) in chain {
                let is_listed =
                    self.store.owner_word(number)?.get() == self.owner(Some(kind)).word();
                ensure(is_listed, "a page is missing from the owner table")?;
                let due = u64::from(halves(page[page::LINK].get()).1)
                    .max(self.chain(kind)[chain::DUE].get());
                let mut covered = EMPTY;
                self.visit(number, page, |record, hash| {
                    covered |= span(record.place.granule(), record.shape.granules());
                    records += 1;
                    ensure(record.is(kind), "a record is on a page of another kind")?;
                    ensure(
                        due <= record.fate().due().into(),
                        "a record would lapse unnoticed",
                    )?;
                    ensure(
                        self.is_listed(hash as u32, record.place),
                        "a record is missing from its index",
                    )
                })?;
                ensure(covered == used(page), "a record's room is marked free")?;
                pages += 1;
            }
        }
        let listed = self.slots()?.len() as u64;
        ensure(
            listed == records && self.words[shard::RECORDS].get() == records,
            "an index lists too much",
        )?;
        let is_ours = |&number: &u32| {
            let owner = self
                .store
                .owner_word(number)
                .ok()
                .and_then(|word| Owner::from_word(word.get()));
            owner.is_some_and(|owner| owner.shard == self.number)
        };
        ensure(
            self.store.ownable_pages()?.filter(is_ours).count() == pages,
            "a page has leaked",
        )?;
        ensure(
            self.words[shard::PAGES].get() == format::guard(pages as u32),
            "a count of pages is wrong",
        )?;
        Ok(records)
    }
}
