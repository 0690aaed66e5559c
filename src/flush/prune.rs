//! The deleting of old rows, which follows a flush once an hour, and then every flush until it has caught up.

use super::deltas::{Deltas, Pruning};
use super::{batch_ids, slot};
use crate::db::{Db, WaitBudget};
use crate::error::{Failure, Result};
use crate::site::Site;
use crate::sys::clock::Deadline;
use crate::time::Seconds;
use crate::trusted_time;
use std::time::Duration;

const INTERVAL: Seconds = Seconds::HOUR;
/// For a failure that may pass by itself, such as a lock.
const AFTER_A_FAILURE: Seconds = Seconds::minutes(5);
/// Stands in for the database's timeout, which a caller's wait budget stretches. Pruning takes half of the result.
const BASE_TIMEOUT: Duration = Duration::from_millis(200);

/// What becomes of the old ids in `tally_batches`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum BatchIds {
    /// The store may still hold a sealed batch, which would land twice without its id.
    Keep,
    Prune,
}

pub fn if_due(
    site: &Site,
    budget: WaitBudget,
    kinds: &[&Deltas],
    ids: BatchIds,
    more: impl Fn(&mut Db, Pruning) -> Result<()>,
) -> Result<()> {
    // The caller is the one flusher. The timer is set only once all is done, so what is cut short goes on.
    if !site.store.is_due(slot::PRUNE_AT, site.now(), INTERVAL) {
        return Ok(());
    }
    let deadline = Deadline::after(budget.timeout(BASE_TIMEOUT) / 2);
    let outcome = site.database(budget, |db| {
        trusted_time::check_creation(site, |time| batch_ids::last_before(db, time))?;
        let pruning = Pruning {
            now: trusted_time::for_pruning(site, db)?,
            deadline,
        };
        if ids == BatchIds::Prune {
            batch_ids::prune(db, site.host_id(), pruning)?;
        }
        for deltas in kinds {
            (deltas.prune)(site, db, pruning)?;
        }
        more(db, pruning)
    });
    let pause = match &outcome {
        Ok(()) if deadline.passed() => Seconds::ZERO,
        Err(error) if error.failure().is_some_and(Failure::passes) => AFTER_A_FAILURE,
        _ => INTERVAL,
    };
    site.store.set(slot::PRUNE_AT, site.now() + pause);
    outcome
}
