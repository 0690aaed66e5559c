//! For a feature that caches a figure for each key: when that was read, and what a page is to do about it.

use super::others;
use super::standing::{Freshness, RETRY_AFTER, Standing, Trust};
use crate::db::WaitBudget;
use crate::site::Site;
use crate::store::{Field, Fields, HasFields, Kind};
use crate::time::{Seconds, UnixTime};

// The same words in the record of every such figure. Those before and after them are the feature's own.
const STAMP: Field<u64> = Field::at(2);
const REVISION: Field<u64> = Field::at(3);
const READ_AT: Field<UnixTime> = Field::at(4);
const UNDERTAKEN_AT: Field<UnixTime> = Field::at(5);
const FAILED_AT: Field<UnixTime> = Field::at(6);

/// The default is that of a figure that was never read.
#[derive(Clone, Copy, Default)]
pub struct Provenance {
    pub standing: Standing,
    /// When a request last undertook to read it again.
    pub undertaken_at: UnixTime,
    /// When that last failed.
    pub failed_at: UnixTime,
}

/// What a page does with a cached figure.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Advice {
    /// The site has been marked as degraded, if the figure calls for that.
    Show,
    ShowAndReadAfterTheResponse,
    ReadNow,
}

impl Provenance {
    /// A record needs at least this many.
    pub const WORDS: usize = 7;

    pub fn read_just_now(standing: Standing) -> Self {
        Self {
            standing,
            ..Self::default()
        }
    }

    #[inline(always)]
    pub fn of(record: &impl HasFields) -> Self {
        Self {
            standing: Standing {
                stamp: record.get(STAMP),
                revision: record.get(REVISION),
                read_at: record.get(READ_AT),
            },
            undertaken_at: record.get(UNDERTAKEN_AT),
            failed_at: record.get(FAILED_AT),
        }
    }

    pub fn to_fields<const WORDS: usize>(self) -> Fields<WORDS> {
        Fields::ZEROES
            .with(STAMP, self.standing.stamp)
            .with(REVISION, self.standing.revision)
            .with(READ_AT, self.standing.read_at)
            .with(UNDERTAKEN_AT, self.undertaken_at)
            .with(FAILED_AT, self.failed_at)
    }

    /// `kind` is that of the deltas that the figure follows.
    #[inline(always)]
    pub fn freshness(self, site: &Site, kind: Kind) -> Freshness {
        self.standing.freshness(site, kind, Trust::usual(site))
    }

    pub fn is_undertaken(self, site: &Site) -> bool {
        is_recent(site, self.undertaken_at)
    }

    /// It may take a look at the database, to learn whether another host has flushed.
    pub fn advice(self, site: &Site, kind: Kind) -> Advice {
        let has_just_failed = is_recent(site, self.failed_at);
        if self.freshness(site, kind) == Freshness::Unvouched
            && !has_just_failed
            && let Err(error) = others::look_if_due(site, WaitBudget::Page, kind)
        {
            site.degrade(&error);
            return Advice::Show;
        }
        match self.freshness(site, kind) {
            Freshness::Fresh => Advice::Show,
            Freshness::Due if self.is_undertaken(site) => Advice::Show,
            Freshness::Due => Advice::ShowAndReadAfterTheResponse,
            Freshness::Unvouched | Freshness::Unknown if has_just_failed => {
                site.is_degraded.set(true);
                Advice::Show
            }
            Freshness::Unvouched | Freshness::Unknown => Advice::ReadNow,
        }
    }
}

fn is_recent(site: &Site, time: UnixTime) -> bool {
    (Seconds(-1)..RETRY_AFTER).contains(&site.now().since(time))
}
