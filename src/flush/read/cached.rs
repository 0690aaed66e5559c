//! A page's read that is kept until the next flush. It outlives an outage.

use super::cache::Cache;
use super::fresh::Read;
use super::snapshot::{Snapshot, View};
use super::standing::RETRY_AFTER;
use crate::crash_point;
use crate::db::WaitBudget;
use crate::error::Result;
use crate::time::Seconds;
use serde::Serialize;
use serde::de::DeserializeOwned;

impl<S: Serialize + DeserializeOwned + Default> Read<'_, S> {
    /// Asks the database only if no snapshot cached as `name` is fresh. In an outage, returns what is known.
    /// A caller with more wait budget than a page gets fresh figures, or the error.
    pub fn cached(&self, budget: WaitBudget, name: &[u8]) -> Result<View<S>> {
        if budget != WaitBudget::Page {
            return self.fresh(budget);
        }
        let cache = Cache::of(self.site, self.about, name);
        let mark = self.mark();
        let deltas = (self.deltas)()?;
        let known: Snapshot<S> = cache.load()?.unwrap_or_default();
        let has_mark_stood = known.mark == mark && mark == self.mark();
        if !has_mark_stood || !self.is_within_its_time(&known) {
            return self.refresh(&cache, known);
        }
        if known.is_stale {
            self.site.is_degraded.set(true);
        }
        Ok(known.completed_by(deltas))
    }

    /// A snapshot with more time left than any is given shows that the clock has stepped back.
    fn is_within_its_time(&self, snapshot: &Snapshot<S>) -> bool {
        // For a process that read the clock just before another took the snapshot.
        const SLACK: Seconds = Seconds(1);
        let longest = self.fresh_for().max(RETRY_AFTER) + SLACK;
        let left = snapshot.fresh_until.since(self.site.now());
        Seconds::ZERO < left && left <= longest
    }

    /// Asks the database and caches its answer, or else goes on with what is `known`.
    fn refresh(&self, cache: &Cache, known: Snapshot<S>) -> Result<View<S>> {
        let site = self.site;
        let had_time = site.has_time_to_wait();
        let asked = self.accepted(WaitBudget::Page, |snapshot, deltas| {
            Ok(Some((snapshot, deltas)))
        });
        let (snapshot, deltas) = match asked {
            Ok(fresh) => fresh,
            Err(error) => {
                site.degrade(&error);
                let stale = Snapshot {
                    mark: self.mark(),
                    fresh_until: site.now() + RETRY_AFTER,
                    is_stale: true,
                    ..known
                };
                // The caller's copy of the deltas may be older than the cached snapshot.
                (stale, (self.deltas)()?)
            }
        };
        crash_point!("read-answered");
        // A failure for lack of time is not passed on: a request with all of its time may well get the answer.
        if !snapshot.is_stale || had_time {
            cache.save(&snapshot);
        }
        Ok(snapshot.completed_by(deltas))
    }
}
