//! Works out a shard's chains, index and counts afresh from its records, of every kind, known to this release or not.
//!
//! The shard is left in need of repair until the rebuild's last write, so it can be killed and run again.

use super::Kind;
use super::format::{GRANULES, header, shard};
use super::granules::Granules;
use super::index::{self, Listing, Resized};
use super::owner::{Owner, Use};
use super::record::{CHECK, Lifetime, Record, SHAPE};
use super::record_page::RecordPage;
use super::shard::Shard;
use super::torn::TORN;
use super::words::{Word, erase};
use crate::crash_point;
use crate::error::{Error, Result};

/// The numbers of the pages that a shard owns.
#[derive(Default)]
struct Owned {
    index_pages: Vec<u32>,
    record_pages: Vec<(u32, Kind)>,
}

impl Owned {
    fn count_of(&self, kind: Kind) -> u32 {
        let pages = self.record_pages.iter();
        pages.filter(|(_, its_kind)| *its_kind == kind).count() as u32
    }
}

/// A sound record.
#[derive(Clone, Copy)]
struct Found<'a> {
    record: Record<'a>,
    /// Of its key.
    hash: u64,
}

impl Found<'_> {
    /// Equal for records of one kind, key and tag.
    fn name(self) -> (u64, u64) {
        (self.hash, self.record.shape.without_value().0)
    }
}

impl<'a> Shard<'a> {
    pub fn rebuild(self) -> Result<()> {
        let epoch = self.store.header()[header::EPOCH].get();
        let was_blank = self.words[shard::EPOCH].get() == 0;
        let follows_a_kill = !self.needs_repair();
        self.demand_repair();
        self.store.restore_lost_tables()?;

        let owned = self.owned_pages()?;
        // A holder that dies can leave a page that it had only just claimed or released.
        if !follows_a_kill && self.has_lost_pages(&owned, was_blank) {
            self.store
                .notice("has lost some pages; the sound records are kept");
        }
        self.clear_chains(&owned);
        crash_point!("repair-chains-cleared");

        let mut found = Vec::new();
        for &(number, kind) in &owned.record_pages {
            self.adopt(self.store.record_page(number)?, kind, &mut found)?;
        }
        crash_point!("repair-pages-adopted");
        self.rebuild_index(&owned.index_pages, &found)?;
        self.drop_duplicates(found)?;
        crash_point!("repair-finished");
        self.words[shard::EPOCH].put(epoch);
        Ok(())
    }

    /// Where the owner table and a page's stamp disagree, the stamp is believed.
    fn owned_pages(self) -> Result<Owned> {
        let our_use = |word: u64| {
            let owner = Owner::from_word(word)?;
            (owner.shard == self.number).then_some(owner.used_for)
        };
        let mut owned = Owned::default();
        for number in self.store.ownable_pages()? {
            let word = self.store.owner_word(number)?;
            if our_use(word.get()).is_none() {
                continue;
            }
            if let Some(stamped) = self.store.stamped_owner(number)? {
                word.put(stamped.word());
            }
            match our_use(word.get()) {
                Some(Use::Index) => owned.index_pages.push(number),
                Some(Use::Records(kind)) => owned.record_pages.push((number, kind)),
                None => {}
            }
        }
        Ok(owned)
    }

    /// A page that has lost both its stamp and its word in the owner table is missed only by its chain's count.
    fn has_lost_pages(self, owned: &Owned, was_blank: bool) -> bool {
        let is_lost = |&(number, _): &(u32, Kind)| {
            was_blank || matches!(self.store.stamped_owner(number), Ok(None))
        };
        let is_short = |kind| self.chain(kind).pages() > Some(owned.count_of(kind));
        owned.record_pages.iter().any(is_lost) || Kind::all().any(is_short)
    }

    fn clear_chains(self, owned: &Owned) {
        self.set_pages((owned.index_pages.len() + owned.record_pages.len()) as u32);
        for kind in Kind::all() {
            self.chain(kind).clear(owned.count_of(kind));
        }
    }

    /// Links a page into its chain, or frees it if it has no sound record.
    ///
    /// It tries every granule as the start of a record, so that damage costs only the records that it touched.
    fn adopt(self, page: RecordPage<'a>, kind: Kind, found: &mut Vec<Found<'a>>) -> Result<()> {
        let listed = page.used();
        let mut used = Granules::HEADER;
        let mut due = Lifetime::NEVER;
        let mut key_buffer = Vec::new();
        let mut granule = 1;
        while granule < GRANULES {
            if let Some(record) = page.record_at(granule)
                && record.is(kind)
                && let Some(hash) = self.complete_check(record, &mut key_buffer)
            {
                found.push(Found { record, hash });
                used = used.with(record.granules());
                due = due.min(record.lifetime().due());
                granule += record.shape.granules();
                continue;
            }
            // A granule that follows one of a dropped record may only be the middle of that record.
            let starts_record =
                listed.contains(granule) && !listed.without(used).contains(granule - 1);
            let head = page.words_from(granule);
            if starts_record && head[SHAPE].get() != 0 && head[CHECK].get() != TORN {
                self.store.notice("held a damaged record, which is dropped");
            }
            granule += 1;
        }
        if used == Granules::HEADER {
            erase(page.words_from(1));
            return self.release(page.number, Use::Records(kind));
        }
        self.link(kind, page, used, due)?;
        self.erase_between_records(kind, page)
    }

    /// The old index pages are used again, so that a full store can be repaired too.
    fn rebuild_index(self, old_pages: &[u32], found: &[Found]) -> Result<()> {
        let reusable = match old_pages.len().min(shard::MAX_INDEX_PAGES) {
            0 => 0,
            count => 1 << count.ilog2(),
        };
        let (reused, surplus) = old_pages.split_at(reusable);
        for &number in surplus {
            self.release(number, Use::Index)?;
        }
        self.reuse_index_pages(reused);

        let listings: Vec<_> = found
            .iter()
            .map(|found| Listing::new(found.hash, found.record.place))
            .collect();
        let wanted = match listings.len() {
            0 => 0,
            count => index::pages_for(count),
        };
        if self.resize_index(wanted, &listings)? == Resized::Yes {
            return Ok(());
        }
        // A crowded index is better than none.
        let fits_as_it_is = listings.len() < self.capacity();
        if fits_as_it_is && self.resize_index(reusable, &listings)? == Resized::Yes {
            return Ok(());
        }
        Err(Error::full("an index", "raise tally.max_size"))
    }

    /// A power cut can bring back a record beside its successor. The one that expires later stays.
    /// Deltas are left alone: each holds hits that no other does.
    fn drop_duplicates(self, mut found: Vec<Found<'a>>) -> Result<()> {
        found.retain(|found| matches!(found.record.lifetime(), Lifetime::Expires(_)));
        found.sort_unstable_by_key(|found| (found.name(), found.record.lifetime().due()));
        for (older, newer) in found.iter().zip(found.iter().skip(1)) {
            if older.name() == newer.name() && older.record.key() == newer.record.key() {
                older.record.head[SHAPE].put(0);
                self.free(older.record, older.hash)?;
            }
        }
        Ok(())
    }
}
