//! How much room each kind may have. Three things can run out: `tally.max_size`, the disk, and a shard's index.
//!
//! One rule serves them all: a kind may grow while it holds less than twice what is free. One flood so stops at
//! two thirds, a second at two thirds of the rest, and some is always left for the other kinds. Vital kinds also
//! have a reserve, which does not count as free for the others.
//!
//! A kind may share out its room further, as limits do among their names. A part that holds little makes *modest*
//! claims, which are not charged with what the rest of its kind holds.

use super::Kind;
use super::Priority;
use super::Store;
use super::format::{FIRST_FREE_PAGE, GROUP_PAGES, SHARDS, shard};
use super::shard::Shard;
use crate::error::{Error, Result};
use crate::sys::mapping::{PAGE_BYTES, PAGE_WORDS};

/// The pages that `tally.max_size` allows at its largest, 4G.
const MAX_PAGES: u32 = 1 << 20;
/// Half of this holds the largest mail, and the site totals of some twenty minutes.
const MIN_SPARE_PAGES: u32 = 192;
/// A kind may take this many from half of the reserve, since the indexes of floods can use up all the rest.
const FIRST_PAGES: u32 = 4;
/// A kind needs a page in each shard however little it holds. This gives three to vital kinds, and three to modest
/// claims.
const MIN_RESERVE_PAGES: u32 = 6 * SHARDS as u32;
/// Records are not counted by kind, so a kind's share of an index is reckoned from its pages. Few records are smaller.
const RECORDS_A_PAGE: u64 = 64;

/// A request for room.
#[derive(Clone, Copy)]
pub(super) struct Claim {
    pub kind: Kind,
    pub is_modest: bool,
}

impl Claim {
    pub fn of(kind: Kind) -> Self {
        Self {
            kind,
            is_modest: false,
        }
    }
}

/// What can run out.
#[derive(Clone, Copy)]
pub(super) enum Bound {
    MaxSize,
    Disk,
    Index,
}

/// The kind that is nearest to being refused.
#[derive(Debug)]
pub struct Fullest {
    pub kind: Kind,
    pub name: &'static str,
    /// From 0 to 1. At 1, its new keys are refused.
    pub fill: f64,
    /// What makes room for it. It follows a sentence that names the kind.
    pub remedy: String,
}

/// Reaches 1 when `held` is twice `free`.
fn share(held: u64, free: u64) -> f64 {
    if free == 0 {
        return 1.0;
    }
    (1.5 * held as f64 / (held + free) as f64).min(1.0)
}

/// The free pages that a file keeps ahead of need, with disk blocks behind them.
fn spare_pages(file_pages: u32) -> u32 {
    (file_pages / 16).max(MIN_SPARE_PAGES)
}

impl Store {
    /// How near a kind is to being refused, from 0 to 1.
    pub fn fill(&self, kind: Kind) -> f64 {
        let (_, fill) = self.nearest_bound(kind);
        fill
    }

    /// Of kinds that are equally full, the one that takes most room. Dispensable kinds are left out.
    pub fn fullest(&self) -> Fullest {
        let rank = |kind| (self.fill(kind), self.pages_of(kind));
        let mut kind = Kind::numbered(1);
        // A kind that this release does not know counts only once it has records.
        let is_in_use = |kind: &Kind| {
            self.kinds.iter().any(|info| info.kind == *kind) || self.pages_of(*kind) > 0
        };
        for other in Kind::all().filter(is_in_use) {
            if self.info(other).priority != Priority::Dispensable && rank(other) > rank(kind) {
                kind = other;
            }
        }
        let (bound, fill) = self.nearest_bound(kind);
        Fullest {
            kind,
            name: self.info(kind).name,
            fill,
            remedy: self.remedy_for(kind, bound),
        }
    }

    pub fn bytes_of(&self, kind: Kind) -> u64 {
        u64::from(self.pages_of(kind)) * PAGE_BYTES as u64
    }

    /// How much more a kind may take of `tally.max_size`, if no other grows.
    pub fn bytes_left_for(&self, kind: Kind) -> u64 {
        let taken = self.pages_in_use().saturating_add(self.reserve());
        let free = u64::from(self.max_pages.saturating_sub(taken));
        // Each page that it takes is also one fewer that is free.
        let pages = (2 * free).saturating_sub(self.pages_of(kind).into()) / 3;
        pages * PAGE_BYTES as u64
    }

    pub fn bytes_in_use(&self) -> u64 {
        u64::from(self.pages_in_use()) * PAGE_BYTES as u64
    }

    /// Fails unless a kind may take this many further pages.
    pub(super) fn require_room(&self, claim: Claim, pages: u32) -> Result<()> {
        let kind = claim.kind;
        if self.max_size_fill(kind) >= 1.0 && !self.may_exceed_its_share(claim) {
            return Err(self.full(kind, Bound::MaxSize));
        }
        match self.grow_ahead(pages) {
            Err(Error::File(_)) if self.disk_fill(kind, pages) < 1.0 => Ok(()),
            outcome => outcome,
        }
    }

    pub(super) fn full(&self, kind: Kind, bound: Bound) -> Error {
        Error::full(self.info(kind).name, &self.remedy_for(kind, bound))
    }

    fn remedy_for(&self, kind: Kind, bound: Bound) -> String {
        let more_room = match bound {
            Bound::MaxSize if self.max_pages < MAX_PAGES => ", or raise tally.max_size",
            Bound::MaxSize => "",
            Bound::Disk => ", or free some room on the store's disk",
            Bound::Index => ", since a store of any size holds about 6 million records",
        };
        format!("{}{more_room}", self.info(kind).remedy)
    }

    /// What would run out first for a kind, and how much of it the kind has used.
    fn nearest_bound(&self, kind: Kind) -> (Bound, f64) {
        let largest_index = shard::MAX_INDEX_PAGES * PAGE_WORDS;
        let index_fill = self
            .shards()
            .filter(|shard| !shard.needs_repair())
            .map(|shard| shard.index_fill(Claim::of(kind), largest_index))
            .fold(0.0, f64::max);
        // Only trying tells whether the file can grow. With its spare pages in place, this tries nothing.
        let disk_fill = match self.grow_ahead(1) {
            Err(Error::File(_)) => self.disk_fill(kind, 1),
            _ => 0.0,
        };
        let mut bound = Bound::MaxSize;
        let mut fill = self.max_size_fill(kind);
        for (other_bound, other_fill) in [(Bound::Index, index_fill), (Bound::Disk, disk_fill)] {
            if other_fill > fill {
                bound = other_bound;
                fill = other_fill;
            }
        }
        (bound, fill)
    }

    fn max_size_fill(&self, kind: Kind) -> f64 {
        self.fill_within(kind, self.max_pages, self.reserve())
    }

    /// Of `tally.max_size`, in pages.
    fn reserve(&self) -> u32 {
        (self.max_pages / 16).max(MIN_RESERVE_PAGES)
    }

    /// Of `tally.max_size`. A vital kind may have its first page in each shard. Modest claims may take half of the
    /// reserve, and even a flood of them leaves a third of the store to other kinds.
    fn may_exceed_its_share(&self, claim: Claim) -> bool {
        let held = self.pages_of(claim.kind);
        if self.is_vital(claim.kind) {
            return held < SHARDS as u32;
        }
        let free = self.max_pages.saturating_sub(self.pages_in_use());
        claim.is_modest && free > self.reserve() / 2 && held < self.max_pages / 3 * 2
    }

    /// For a file that cannot grow. It may never have got its spare pages, and the reserve is then smaller.
    fn disk_fill(&self, kind: Kind, wanted: u32) -> f64 {
        let pages = self.map.pages();
        let reserve = spare_pages(pages).min(pages.saturating_sub(FIRST_FREE_PAGE)) / 2;
        self.fill_within(kind, pages.saturating_sub(wanted - 1), reserve)
    }

    /// In a file of at most `pages`, of which `reserve` are for vital kinds.
    fn fill_within(&self, kind: Kind, pages: u32, reserve: u32) -> f64 {
        let held = self.pages_of(kind);
        let closed = match held {
            _ if self.is_vital(kind) => 0,
            ..FIRST_PAGES => reserve / 2,
            _ => reserve,
        };
        let taken = self.pages_in_use().saturating_add(closed);
        share(held.into(), pages.saturating_sub(taken).into())
    }

    /// Grows the file until it would still have its spare pages after `wanted` were taken.
    fn grow_ahead(&self, wanted: u32) -> Result<()> {
        let needed = self.pages_in_use().saturating_add(wanted);
        loop {
            let pages = self.measure_if_behind()?;
            if pages >= self.max_pages || pages.saturating_sub(needed) >= spare_pages(pages) {
                return Ok(());
            }
            self.grow(pages)?;
        }
    }

    fn is_vital(&self, kind: Kind) -> bool {
        self.info(kind).priority == Priority::Vital
    }

    /// The counts are read without locks, and one that is damaged counts as 0.
    fn pages_of(&self, kind: Kind) -> u32 {
        let counts = self.shards().filter_map(|shard| shard.chain(kind).pages());
        counts.fold(0, u32::saturating_add)
    }

    pub(super) fn pages_in_use(&self) -> u32 {
        let fixed_and_tables = FIRST_FREE_PAGE + self.map.pages() / GROUP_PAGES;
        self.shards()
            .filter_map(Shard::pages)
            .fold(fixed_and_tables, u32::saturating_add)
    }
}

impl Shard<'_> {
    /// For an index of this capacity that cannot grow. Any kind may fill it to 3/4. Past that the usual rule holds, up
    /// to 7/8, and for vital kinds up to 15/16.
    pub fn index_fill(self, claim: Claim, capacity: usize) -> f64 {
        if capacity == 0 {
            return 1.0;
        }
        let capacity = capacity as u64;
        let records = self.records().min(capacity);
        let open = if self.store.is_vital(claim.kind) {
            capacity / 16 * 15
        } else {
            capacity / 8 * 7
        };
        let pages = if claim.is_modest {
            0
        } else {
            self.chain(claim.kind).pages().unwrap_or(0)
        };
        let held = records.min(u64::from(pages) * RECORDS_A_PAGE);
        let of_common_part = records as f64 / (capacity / 4 * 3) as f64;
        share(held, open.saturating_sub(records)).min(of_common_part)
    }
}
