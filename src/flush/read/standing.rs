//! How long a followed answer is believed.
//!
//! This host's flusher keeps such an answer right. So it can go wrong only by what others do to the tables:
//!
//! | Who | How that is found out |
//! | --- | --- |
//! | A flusher on this store that does not follow answers | It ends the mark's era, and the answer is unknown at once |
//! | Another host's flusher | A look at `tally_batches`, once an interval. One look vouches for every answer |
//! | A person | The answer is read again after [`MAX_VOUCHED`] |

use super::cache::KEPT_FOR;
use crate::flush::slot;
use crate::site::Site;
use crate::store::Kind;
use crate::time::{Seconds, UnixTime};
use serde::{Deserialize, Serialize};

/// How long pages leave a read alone that has failed, or that another has undertaken.
pub const RETRY_AFTER: Seconds = Seconds(5);
const MAX_VOUCHED: Seconds = Seconds::minutes(10);
/// For a process that read the clock just before another read the database.
const SLACK: Seconds = Seconds(1);

/// The state of things just before an answer was read.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Standing {
    /// The mark's era and the cache's generation, mixed.
    pub stamp: u64,
    pub revision: u64,
    pub read_at: UnixTime,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Freshness {
    Fresh,
    /// It may be shown, and is to be read again after the response.
    Due,
    /// Too old to be shown, unless a look finds that no other host has flushed.
    Unvouched,
    /// It may be shown only as degraded.
    Unknown,
}

/// What a reader goes by.
#[derive(Clone, Copy)]
pub struct Trust {
    /// How long an answer is fresh. It may be shown for twice as long.
    pub life: Seconds,
    /// A script has no response to read after, so it takes only an answer that is fresh by its own age.
    pub is_strict: bool,
    /// Only flushes change the table, so a look can vouch for the answer.
    pub takes_vouching: bool,
}

impl Trust {
    /// For a cheap read of one of Tally's own tables.
    #[inline(always)]
    pub fn usual(site: &Site) -> Self {
        Self {
            life: site.settings.flush_interval(),
            is_strict: !site.runtime.is_web,
            takes_vouching: true,
        }
    }
}

impl Standing {
    /// To be taken before the database is asked.
    pub fn before_a_read(site: &Site, kind: Kind) -> Self {
        if site.runtime.is_web {
            site.store.set(slot::PAGES_READ_AT, site.now());
        }
        Self {
            stamp: stamp(site, kind),
            revision: site.store.get(slot::REVISION),
            read_at: site.now(),
        }
    }

    /// Whether the flusher has followed all that this host has written since.
    #[inline(always)]
    pub fn is_of_this_era(self, site: &Site, kind: Kind) -> bool {
        self.stamp == stamp(site, kind)
    }

    #[inline(always)]
    pub fn freshness(self, site: &Site, kind: Kind, trust: Trust) -> Freshness {
        let age = site.now().since(self.read_at);
        // An answer from the future shows that the clock has stepped back.
        if !self.is_of_this_era(site, kind) || age < -SLACK || age >= KEPT_FOR {
            return Freshness::Unknown;
        }
        if trust.is_strict {
            let is_revised = self.revision != site.store.get(slot::REVISION);
            return if age < trust.life && !is_revised {
                Freshness::Fresh
            } else {
                Freshness::Unknown
            };
        }
        if age < trust.life {
            return Freshness::Fresh;
        }
        let since_vouched = self.since_vouched(site).filter(|_| trust.takes_vouching);
        let doubt = since_vouched.map_or(age, |since| since.min(age));
        if doubt < trust.life && age < MAX_VOUCHED {
            Freshness::Fresh
        } else if doubt < trust.life * 2 {
            Freshness::Due
        } else if trust.takes_vouching && self.revision == site.store.get(slot::REVISION) {
            Freshness::Unvouched
        } else {
            Freshness::Unknown
        }
    }

    /// How long ago the last look was that found nothing changed since the read. None if that is not known.
    #[inline(always)]
    fn since_vouched(self, site: &Site) -> Option<Seconds> {
        let store = &site.store;
        // A look raises the revision before it notes its time, so the time is read first.
        let last_look = store.get(slot::LOOKED_AT);
        let vouched_at = match store.get(slot::REVISION).wrapping_sub(self.revision) {
            0 => last_look,
            1 => store.get(slot::LOOKED_BEFORE_REVISION),
            _ => return None,
        };
        let since = site.now().since(vouched_at);
        (since >= -SLACK).then_some(since)
    }
}

#[inline(always)]
fn stamp(site: &Site, kind: Kind) -> u64 {
    const ABOVE_THE_ERA: u32 = 40;
    let generation = site.store.get(slot::CACHE_GENERATION);
    // Never 0, which is the stamp of an answer that was never read.
    (site.store.cache_generation(kind) ^ generation << ABOVE_THE_ERA) | 1 << 63
}
