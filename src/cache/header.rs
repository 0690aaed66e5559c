//! The header of a cached entry, which says how fresh it is.

use crate::site::Site;
use crate::store::{Field, Fields, HasFields};
use crate::time::{Seconds, UnixTime};
use std::time::Duration;

/// An entry is kept for this long, so that it can stand in for a database that is away.
pub const KEPT_FOR: Seconds = Seconds::HOUR;
/// No poll finds a person's own SQL, so an entry is loaded again at this age whatever the polls say.
const RELOAD_AFTER: Seconds = Seconds::minutes(10);
/// The TTL of a slow query is this many times its duration, so that repeating it takes 2% of a core at most.
const TTL_TO_COST: i64 = 50;
/// Under half of `KEPT_FOR`, so that an entry is refreshed before it is dropped.
const MAX_TTL: Seconds = Seconds::minutes(25);
/// An entry may seem to be this far in the future, since a process reads the clock once, at the start of a call.
pub const CLOCK_SLACK: Seconds = Seconds(1);

const GENERATION: Field<u64> = Field::at(0);
const LOADED_AT: Field<UnixTime> = Field::at(1);
const CONFIRMED_AT: Field<UnixTime> = Field::at(2);
const COST_MICROS: Field<i64> = Field::at(3);
const LANDED: Field<u64> = Field::at(4);
const RETRY_AT: Field<UnixTime> = Field::at(5);
const HAS_FAILED: Field<bool> = Field::at(6);

/// The default is that of an entry that was never loaded.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Header {
    /// The cache generation in which it was loaded.
    pub generation: u64,
    /// When its query began.
    pub loaded_at: UnixTime,
    /// When it was last known to be right, by its query or by a poll. The TTL runs from here.
    pub confirmed_at: UnixTime,
    /// How long its query took.
    pub cost_micros: i64,
    /// The id of the last batch that it includes, whose deltas may still be in the store. 0 for none.
    pub landed: u64,
    /// Nobody refreshes it before this time, since a request has claimed the refresh, or the query has just been run.
    pub retry_at: UnixTime,
    /// The last attempt to load it failed.
    pub has_failed: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Freshness {
    Fresh,
    /// It is shown, and refreshed after the response.
    Stale,
    /// It is loaded now, or else shown as degraded.
    Missing,
}

impl Header {
    pub const WORDS: usize = 7;

    /// For the answer of a query that began in the current call.
    pub fn loaded(site: &Site, generation: u64, cost: Duration) -> Self {
        Self {
            generation,
            loaded_at: site.now(),
            confirmed_at: site.now(),
            cost_micros: cost.as_micros() as i64,
            ..Self::default()
        }
    }

    #[inline(always)]
    pub fn of(record: &impl HasFields) -> Self {
        Self {
            generation: record.get(GENERATION),
            loaded_at: record.get(LOADED_AT),
            confirmed_at: record.get(CONFIRMED_AT),
            cost_micros: record.get(COST_MICROS),
            landed: record.get(LANDED),
            retry_at: record.get(RETRY_AT),
            has_failed: record.get(HAS_FAILED),
        }
    }

    pub fn to_fields(self) -> Fields<{ Self::WORDS }> {
        Fields::ZEROES
            .with(GENERATION, self.generation)
            .with(LOADED_AT, self.loaded_at)
            .with(CONFIRMED_AT, self.confirmed_at)
            .with(COST_MICROS, self.cost_micros)
            .with(LANDED, self.landed)
            .with(RETRY_AT, self.retry_at)
            .with(HAS_FAILED, self.has_failed)
    }

    /// `generation` is the current one.
    #[inline(always)]
    pub fn freshness(self, site: &Site, generation: u64) -> Freshness {
        let age = site.now().since(self.confirmed_at);
        // An entry from the future shows that the clock has stepped back.
        if self.generation != generation || age < -CLOCK_SLACK {
            return Freshness::Missing;
        }
        let since_loaded = site.now().since(self.loaded_at);
        let interval = site.settings.flush_interval();
        if since_loaded < interval {
            return Freshness::Fresh;
        }
        let ttl = interval.max(self.min_ttl());
        if since_loaded < ttl {
            Freshness::Fresh
        } else if !self.is_refreshed_in_the_background(site) {
            Freshness::Missing
        } else if age < ttl && since_loaded < RELOAD_AFTER {
            Freshness::Fresh
        } else if age < ttl * 2 {
            Freshness::Stale
        } else {
            Freshness::Missing
        }
    }

    /// A script has no response to refresh after, so it loads what is not fresh, unless it would wait in vain.
    #[inline(always)]
    pub fn is_refreshed_in_the_background(self, site: &Site) -> bool {
        site.runtime.is_web || self.is_too_slow_for_pages(site)
    }

    #[inline]
    pub fn is_too_slow_for_pages(self, site: &Site) -> bool {
        self.cost_micros as u128 >= site.timeout().as_micros()
    }

    /// The shortest time between two runs of its query.
    #[inline(always)]
    pub fn min_ttl(self) -> Seconds {
        Seconds(self.cost_micros / (1_000_000 / TTL_TO_COST)).clamp(Seconds::ZERO, MAX_TTL)
    }

    /// Whether `retry_at` is still to come. A time that is too far ahead shows that the clock has stepped back.
    pub fn is_waiting(self, site: &Site) -> bool {
        let wait = self.retry_at.since(site.now());
        Seconds::ZERO < wait && wait <= MAX_TTL + Seconds::MINUTE
    }

    /// Makes it stale at once. No poll can confirm it afterwards.
    pub fn make_stale(&mut self) {
        self.retry_at = self.retry_at.max(self.loaded_at + self.min_ttl());
        self.loaded_at = UnixTime::EPOCH;
    }

    /// Whether it includes a delta. `batch` is the one that the delta is sealed in, if any.
    #[inline(always)]
    pub fn includes(self, batch: Option<u64>) -> bool {
        batch == Some(self.landed)
    }
}
