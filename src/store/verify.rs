//! Checks a store's structure, without repairing what it finds.

use super::chain::HIDDEN_RECORD;
use super::format::{MAGIC, SHARDS};
use super::granules::Granules;
use super::index::Listing;
use super::owner::{Owner, Use};
use super::record_page::RecordPage;
use super::shard::Shard;
use super::words::Word;
use super::{Kind, Store};
use crate::error::{Error, Result};

impl Store {
    /// The number of records, and one line for each piece of damage. The store may be in use meanwhile.
    pub fn verify(&self) -> Result<(u64, Vec<String>)> {
        let mut records = 0;
        let mut damage = Vec::new();
        for number in 0..SHARDS {
            // The step itself succeeds, or it would repair the shard.
            match self.step(number, |step| Ok(step.shard.verify()))? {
                Ok(count) => records += count,
                Err(Error::Damaged(what)) => damage.push(format!("shard {number}: {what}")),
                Err(error) => return Err(error),
            }
        }
        for number in self.ownable_pages()? {
            let word = self.owner_word(number)?.get();
            if word != 0 && Owner::from_word(word).is_none() {
                damage.push(format!("page {number}: its owner is unreadable"));
            }
        }
        for table in self.tables()? {
            if ![0, MAGIC].contains(&self.owner_word(table)?.get()) {
                damage.push(format!(
                    "page {table}: the owner table has lost its magic word"
                ));
            }
        }
        Ok((records, damage))
    }
}

fn ensure(holds: bool, damage: &'static str) -> Result<()> {
    if holds {
        Ok(())
    } else {
        Err(Error::Damaged(damage))
    }
}

impl<'a> Shard<'a> {
    /// Returns the number of records.
    fn verify(self) -> Result<u64> {
        let mut records = 0;
        let mut pages = self.index_pages();
        for kind in Kind::all() {
            let chain = self.chain_pages(kind)?;
            let current = self.chain(kind).current_page();
            let has_its_place = chain.is_empty() || chain.iter().any(|page| page.number == current);
            ensure(has_its_place, "a chain has lost its place")?;
            pages += chain.len();
            for page in chain {
                records += self.verify_page(kind, page)?;
            }
        }
        let listed = self.listings()?.len() as u64;
        ensure(
            listed == records && self.records() == records,
            "an index lists too much",
        )?;
        ensure(self.pages_in_owner_table()? == pages, "a page has leaked")?;
        ensure(
            self.pages() == Some(pages as u32),
            "a count of pages is wrong",
        )?;
        Ok(records)
    }

    /// Returns the number of records.
    fn verify_page(self, kind: Kind, page: RecordPage<'a>) -> Result<u64> {
        let is_in_the_table = self.owns(page.number, Use::Records(kind))?;
        ensure(is_in_the_table, "a page is missing from the owner table")?;
        let first_sweep = page.due().max(self.chain(kind).due());
        let mut covered = Granules::HEADER;
        let mut records = 0;
        self.visit(page, |record, hash| {
            covered = covered.with(record.granules());
            records += 1;
            ensure(record.is(kind), "a record is on a page of another kind")?;
            ensure(
                first_sweep <= record.lifetime().due(),
                "a record would expire unnoticed",
            )?;
            let is_listed = self.is_listed(Listing::new(hash, record.place));
            ensure(is_listed, "a record is missing from its index")
        })?;
        if covered != page.used() {
            return Err(HIDDEN_RECORD);
        }
        Ok(records)
    }

    fn pages_in_owner_table(self) -> Result<usize> {
        let mut count = 0;
        for number in self.store.ownable_pages()? {
            let owner = Owner::from_word(self.store.owner_word(number)?.get());
            if owner.is_some_and(|owner| owner.shard == self.number) {
                count += 1;
            }
        }
        Ok(count)
    }
}
