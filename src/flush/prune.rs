//! The hourly deleting of old rows, which follows a flush.

use super::deltas::{Deltas, Pruning};
use super::{batch_ids, slot};
use crate::db::{Db, Patience};
use crate::error::Result;
use crate::site::Site;
use crate::sys::clock::Deadline;
use crate::time::Seconds;
use crate::trusted_time;
use std::time::Duration;

const INTERVAL: Seconds = Seconds::HOUR;
/// Stands in for the database's timeout, which a caller's patience stretches. Pruning takes half of the result.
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
    patience: Patience,
    kinds: &[&Deltas],
    ids: BatchIds,
    more: impl Fn(&mut Db, Pruning) -> Result<()>,
) -> Result<()> {
    if !site.store.claim(slot::PRUNE_AT, site.now(), INTERVAL) {
        return Ok(());
    }
    let deadline = Deadline::after(patience.timeout(BASE_TIMEOUT) / 2);
    site.database(patience, |db| {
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
    })
}
