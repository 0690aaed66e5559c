//! The keys that the last review put on a list, which serve all workers for a second.

use super::leader::{Leader, sort_and_cut};
use super::review::review;
use super::survey::Survey;
use crate::db::WaitBudget;
use crate::error::Result;
use crate::features::counters::deltas::HIT_DELTAS;
use crate::features::counters::kind::HITS;
use crate::features::counters::slot;
use crate::features::counters::total::hits_of_many;
use crate::flush;
use crate::flush::read::{Cache, KEPT_FOR};
use crate::site::Site;
use crate::sys::clock::Clock;
use crate::time::{Millis, UnixMillis};
use serde::{Deserialize, Serialize};

const REVIEW_EVERY: Millis = Millis(1000);
/// While another worker reviews the list, the last one is shown if it is no older than this.
const MAX_SHOWN: Millis = Millis(2000);

/// It is cached with postcard.
#[derive(Serialize, Deserialize)]
struct Shown<'a> {
    /// Counts the reviews of all lists, in the order in which they began.
    review: u64,
    /// When it ended, so that a slow one is not followed by another at once.
    reviewed_at: UnixMillis,
    mark: u64,
    revision: u64,
    is_degraded: bool,
    /// A worker has begun the next review.
    is_undertaken: bool,
    #[serde(borrow)]
    keys: Vec<&'a [u8]>,
    ceiling: i64,
}

pub struct List {
    pub leaders: Vec<Leader>,
    /// The most that any other key can have in the database, while the flush's mark is `mark`. None if that is not known.
    pub ceiling: Option<i64>,
    pub mark: u64,
}

/// The list by the last review, with the totals of this moment, or else by a new one.
///
/// Only a review that was counted after `later_than` will do.
pub fn list(site: &Site, survey: &Survey, later_than: u64) -> Result<List> {
    let name = postcard::to_stdvec(&("shown", survey)).unwrap_or_default();
    let cache = Cache::of(site, &HIT_DELTAS, &name);
    let bytes = cache.bytes()?;
    if let Some(bytes) = &bytes
        && let Ok(mut shown) = postcard::from_bytes::<Shown>(bytes)
        && shown.review > later_than
        && (shown.is_current(site) || shown.serves_while_another_reviews(site, &cache, bytes)?)
    {
        return shown.with_totals(site, survey);
    }

    let number = site.store.draw(slot::REVIEWS);
    let revision = site.store.get(flush::slot::REVISION);
    let review = review(site, WaitBudget::Page, survey)?;
    cache.save(&Shown {
        review: number,
        reviewed_at: site.clock().now_millis(),
        mark: review.mark,
        revision,
        is_degraded: review.is_degraded,
        is_undertaken: false,
        keys: review
            .leaders
            .iter()
            .map(|leader| &leader.key[..])
            .collect(),
        ceiling: review.ceiling,
    });
    Ok(List {
        leaders: review.leaders,
        ceiling: None,
        mark: review.mark,
    })
}

impl Shown<'_> {
    fn is_younger_than(&self, site: &Site, period: Millis) -> bool {
        // Under a frozen clock it would never grow old.
        let age = site.clock().now_millis().since(self.reviewed_at);
        site.clock() == Clock::REAL && (Millis::ZERO..period).contains(&age)
    }

    fn is_current(&self, site: &Site) -> bool {
        self.is_younger_than(site, REVIEW_EVERY)
            && self.mark == site.store.flush_sequence(HITS)
            && self.revision == site.store.get(flush::slot::REVISION)
    }

    /// False for the one worker that is to review the list now, and for all if it is too old to show.
    fn serves_while_another_reviews(
        &mut self,
        site: &Site,
        cache: &Cache,
        as_cached: &[u8],
    ) -> Result<bool> {
        if !site.runtime.is_web || !self.is_younger_than(site, MAX_SHOWN) {
            return Ok(false);
        }
        if std::mem::replace(&mut self.is_undertaken, true) {
            return Ok(true);
        }
        let is_ours = cache.save_if(self, site.now() + KEPT_FOR, |now| now == Some(as_cached))?;
        Ok(!is_ours)
    }

    fn with_totals(&self, site: &Site, survey: &Survey) -> Result<List> {
        if self.is_degraded {
            site.is_degraded.set(true);
        }
        let totals = hits_of_many(site, WaitBudget::Page, &self.keys, survey.days)?;
        let leader = |(&key, hits): (&&[u8], i64)| Leader {
            key: key.into(),
            hits,
        };
        let mut leaders = self.keys.iter().zip(totals).map(leader).collect();
        sort_and_cut(&mut leaders, survey.length);
        let is_sure = !self.is_degraded && self.revision == site.store.get(flush::slot::REVISION);
        Ok(List {
            leaders,
            ceiling: is_sure.then_some(self.ceiling),
            mark: self.mark,
        })
    }
}
