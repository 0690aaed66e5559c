//! A followed answer, as the cache keeps it.

use super::Question;
use crate::error::{Error, Result};
use crate::flush::read::cache::{Cache, KEPT_FOR};
use crate::flush::read::standing::{Freshness, Standing, Trust};
use crate::site::Site;
use crate::time::{Millis, Seconds, UnixTime};
use serde::{Deserialize, Serialize};

/// A query is not repeated until this many times its own length has passed, so it takes 2% of a core at most.
const REST_FOR_EACH_MOMENT: i64 = 50;
/// Twice this is less than an answer is kept for.
const MAX_REST: Seconds = Seconds::minutes(25);
const MAX_TRIES: u32 = 16;

#[derive(Serialize, Deserialize)]
#[serde(bound = "")]
pub struct Kept<Q: Question> {
    pub question: Q,
    pub stored: Q::Stored,
    /// The latest batches that are in `stored`. Their deltas may still be in the store.
    pub landed: Vec<u64>,
    pub standing: Standing,
    /// How long the query took.
    pub cost: Millis,
    /// When it was first known that the database may say something else.
    pub outdated_at: Option<UnixTime>,
    /// While a heavy query runs, what has landed since it began.
    pub meanwhile: Option<Q::Stored>,
    pub is_wanted: bool,
    /// The last read failed, and pages do not try again until this time.
    pub retry_at: Option<UnixTime>,
    pub expires_at: UnixTime,
}

impl<Q: Question> Kept<Q> {
    pub fn never_read(site: &Site, question: &Q) -> Self {
        Self {
            question: question.clone(),
            stored: Q::Stored::default(),
            landed: Vec::new(),
            standing: Standing::default(),
            cost: Millis::ZERO,
            outdated_at: None,
            meanwhile: None,
            is_wanted: false,
            retry_at: None,
            expires_at: site.now() + KEPT_FOR,
        }
    }

    /// How long the query is left alone, for what it costs.
    pub fn rest(&self) -> Seconds {
        let rest = Millis(self.cost.0.saturating_mul(REST_FOR_EACH_MOMENT));
        rest.seconds_rounded_up().clamp(Seconds(1), MAX_REST)
    }

    /// Whether a page would run out of time if it asked.
    pub fn is_too_slow_for_pages(&self, site: &Site) -> bool {
        self.cost.0 as u128 >= site.timeout().as_millis()
    }

    pub fn is_resting_after_a_failure(&self, site: &Site) -> bool {
        let ahead = site.now() + Seconds(1)..=site.now() + MAX_REST + Seconds::MINUTE;
        self.retry_at.is_some_and(|time| ahead.contains(&time))
    }

    pub fn freshness(&self, site: &Site) -> Freshness {
        let usual = Trust::usual(site);
        let trust = Trust {
            life: usual.life.max(self.rest()),
            is_strict: usual.is_strict && !self.is_too_slow_for_pages(site),
            takes_vouching: Q::IS_ONLY_FLUSHED_TO,
        };
        let freshness = self.standing.freshness(site, Q::about().kind, trust);
        let Some(outdated_at) = self.outdated_at else {
            return freshness;
        };
        if trust.is_strict || site.now().since(outdated_at) >= trust.life * 2 {
            return Freshness::Unknown;
        }
        let has_rested = site.now().since(self.standing.read_at) >= self.rest();
        match freshness {
            Freshness::Fresh if has_rested => Freshness::Due,
            other => other,
        }
    }
}

pub fn cache_of<'a, Q: Question>(site: &'a Site, question: &Q) -> Cache<'a> {
    let name = postcard::to_stdvec(question).unwrap_or_default();
    Cache::followed(site, Q::about(), Q::TOPIC, &name)
}

/// Caches what `change` makes of the cached answer, unless that is None.
///
/// `change` runs under no lock, and runs again if another process has changed the answer meanwhile.
pub fn update<Q: Question>(
    cache: &Cache,
    mut change: impl FnMut(Option<Kept<Q>>) -> Option<Kept<Q>>,
) -> Result<()> {
    for _ in 0..MAX_TRIES {
        let before = cache.bytes()?;
        let kept = before.as_deref().map(postcard::from_bytes);
        let Some(after) = change(kept.and_then(|kept| kept.ok())) else {
            return Ok(());
        };
        if cache.save_if(&after, after.expires_at, |now| now == before.as_deref())? {
            return Ok(());
        }
    }
    Err(Error::Busy("caching a read"))
}
