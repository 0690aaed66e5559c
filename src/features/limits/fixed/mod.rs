//! Fixed windows, which Laravel's `RateLimiter` counts in: a key's first hit begins one, and its count ends with it.
//!
//! Laravel reads and clears a key without saying its limit or its period, so a window is found by its key alone. What
//! Tally cannot keep, for lack of room or of the back end, Laravel keeps in its cache.

mod in_cluster;
pub mod label;
mod operation;
pub mod record;
mod rule;
mod terms;
#[cfg(test)]
mod tests;

pub use label::Label;
pub use rule::{Answer, Doubt, Hit};
pub use terms::Terms;

use super::kind::FIXED;
use super::reset::remove_all;
use super::slot;
use crate::cluster::{self, BackEnd};
use crate::error::Result;
use crate::site::Site;
use crate::time::{Seconds, UnixMillis};
use rule::Window;
use sha2::{Digest, Sha256};

const DIGEST_BYTES: usize = 16;
type ShortDigest = [u8; DIGEST_BYTES];

/// One key of one application.
pub struct Counter<'a> {
    site: &'a Site,
    /// The digests of the application's name, and of the key.
    id: [ShortDigest; 2],
    /// A test's time, in place of the host's or the back end's.
    frozen_at: Option<UnixMillis>,
    /// None if this host keeps the window.
    back_end: Option<BackEnd>,
}

impl<'a> Counter<'a> {
    /// `cluster_choice` says whether all hosts share the window. None leaves that to `tally.cluster`.
    pub fn new(
        site: &'a Site,
        application: &[u8],
        key: &[u8],
        frozen_at: Option<UnixMillis>,
        cluster_choice: Option<bool>,
    ) -> Self {
        Self {
            site,
            id: [digest(application), digest(key)],
            frozen_at,
            back_end: back_end_of(site, cluster_choice),
        }
    }

    /// None if the caller has to count the key itself.
    pub fn hit(&self, mut hit: Hit, label: Label) -> Result<Option<Answer>> {
        // A stand-in for the store knows only one user's hits. That does not matter where they are shared.
        if self.site.stand_in.is_some() && self.back_end.is_none() {
            return Ok(None);
        }
        if hit.doubt != Doubt::None && self.has_failed_within(hit.period) {
            hit.doubt = Doubt::Always;
        }
        let answer = match self.back_end {
            Some(back_end) => {
                let answer = in_cluster::hit(self, back_end, hit, label);
                Ok(answer.inspect_err(|error| self.site.degrade(error)).ok())
            }
            None => self.hit_on_host(hit, label).map(Some),
        };
        if !matches!(answer, Ok(Some(_))) {
            self.site
                .store
                .set(slot::FIXED_FAILED_AT, Some(self.site.now()));
        }
        answer
    }

    pub fn clear(&self) -> Result<()> {
        if let Some(back_end) = self.back_end
            && let Err(error) = in_cluster::clear(self, back_end)
        {
            self.site.degrade(&error);
        }
        remove_all(self.site, self.record_key(), &[FIXED])
    }

    fn hit_on_host(&self, hit: Hit, label: Label) -> Result<Answer> {
        let key = self.site.store.key(self.record_key());
        self.site.store.step(key.shard(), |step| {
            let now = self.now();
            let existing = record::find(step, key)?;
            let window = existing.map_or(Window::NONE, |record| record::window_in(&record));
            let answer = window.hit(hit, now);
            record::keep(self, step, existing, (hit, answer), label)?;
            Ok(answer)
        })
    }

    /// Whether any hit was left to the caller within the period. A period of 0 is unknown, and a day stands for it.
    fn has_failed_within(&self, period: Seconds) -> bool {
        let period = if period == Seconds::ZERO {
            Seconds::DAY
        } else {
            period
        };
        let failed_at = self.site.store.get(slot::FIXED_FAILED_AT);
        failed_at.is_some_and(|time| self.site.now() <= time + period)
    }

    fn record_key(&self) -> &[u8] {
        self.id.as_flattened()
    }

    fn now(&self) -> UnixMillis {
        self.frozen_at
            .unwrap_or_else(|| self.site.clock().now_millis())
    }
}

#[inline]
fn back_end_of(site: &Site, cluster_choice: Option<bool>) -> Option<BackEnd> {
    cluster::back_end(site, cluster_choice, || Seconds::ZERO)
}

/// Adds a window that this host has counted alone to the shared one, as its next hit would.
pub(super) fn carry(site: &Site, back_end: BackEnd, record_key: &[u8], label: Label) -> Result<()> {
    let (&[application, key], []) = record_key.as_chunks() else {
        return Ok(());
    };
    let counter = Counter {
        site,
        id: [application, key],
        frozen_at: None,
        back_end: Some(back_end),
    };
    let read = Hit {
        by: 0,
        period: Seconds::ZERO,
        limit: None,
        doubt: Doubt::None,
    };
    in_cluster::hit(&counter, back_end, read, label).map(drop)
}

/// Ends all the windows of an application.
pub fn clear_application(
    site: &Site,
    application: Vec<u8>,
    cluster_choice: Option<bool>,
) -> Result<()> {
    let application = digest(&application);
    if let Some(back_end) = back_end_of(site, cluster_choice)
        && let Err(error) = Terms::of_application(application).erase(site, back_end)
    {
        site.degrade(&error);
    }
    for copy in site.store.copies(FIXED)? {
        if copy.key.starts_with(&application) {
            remove_all(site, &copy.key, &[FIXED])?;
        }
    }
    Ok(())
}

fn digest(text: &[u8]) -> ShortDigest {
    let whole = Sha256::digest(text);
    std::array::from_fn(|index| whole[index])
}
