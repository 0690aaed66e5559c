//! This host's count of the messages that a notification has suppressed, apart from those in its digest.

use crate::cluster::shared_log::SUPPRESSED_KEPT;
use crate::error::Result;
use crate::features::limits::suppressed;
use crate::outbox::digest::{self, Digest};
use crate::site::Site;
use crate::store::{Key, Step};
use crate::time::Seconds;

pub struct Count<'a> {
    pub site: &'a Site,
    pub key: Key<'a>,
    /// The count is kept this much longer than usual, since no message may go before then.
    pub period: Seconds,
}

impl Count<'_> {
    /// In a step of its own.
    pub fn add(&self, count: u64) -> Result<()> {
        self.site
            .store
            .step(self.key.shard(), |step| self.add_in(step, count))
    }

    pub fn add_in(&self, step: &mut Step, count: u64) -> Result<()> {
        let expires_at = self.site.now() + self.period + SUPPRESSED_KEPT;
        suppressed::add(step, self.key, count, expires_at)
    }

    /// For a message that is queued in this step. It tells of all that was held back, and so ends any digest
    /// but one whose calls the cluster may have counted already.
    pub fn take_with_digest(&self, step: &mut Step) -> Result<u64> {
        let count = suppressed::take(step, self.key)?;
        if Digest::find(step, self.key)?.is_some_and(Digest::is_in_doubt) {
            return Ok(count);
        }
        Ok(count.saturating_add(digest::take(step, self.key)?))
    }

    /// Hands the count to `decide`, which asks the database.
    /// If that returns None, the database could not decide, and the count is put back.
    pub fn handing_over<T>(&self, decide: impl FnOnce(u64) -> Option<T>) -> Result<Option<T>> {
        let store = &self.site.store;
        let count = store.step(self.key.shard(), |step| suppressed::take(step, self.key))?;
        let decision = decide(count);
        if decision.is_none() && count != 0 {
            self.add(count)?;
        }
        Ok(decision)
    }
}
