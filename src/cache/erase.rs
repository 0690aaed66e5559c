//! Deleting rows for good, so that neither a batch nor the cache brings them back.

use super::kind::LISTS;
use crate::crash_point;
use crate::db::{Db, WaitBudget};
use crate::error::Result;
use crate::flush::{Deltas, Flusher};
use crate::site::Site;
use crate::site::kind::CACHE;
use crate::store::{Kind, SHARDS, Step};

/// Runs `delete`, which returns how many rows it has deleted from the tables of `deltas`.
pub fn erase_rows(
    site: &Site,
    deltas: &Deltas,
    mut delete: impl FnMut(&mut Db) -> Result<u64>,
) -> Result<u64> {
    // It flushes first, and keeps other flushers out, so that no batch still under way can bring the counts back.
    let flusher = Flusher::new(site, WaitBudget::Full)?;
    flusher.flush_only(deltas)?;

    // Should this process die once the rows are gone, no entry from before that counts.
    site.store.invalidate_cache(deltas.kind);
    let tables = || deltas.all_tables(&site.settings);
    let deleted = site.database(WaitBudget::Full, |db| {
        let rows = db.with_tables(tables, &mut delete)?;
        crash_point!("forget-deleted");
        Ok(rows)
    });
    erase_cached(site, deltas.kind)?;
    deleted
}

/// Starts a new cache generation for one kind of delta, and removes the entries about it.
pub fn erase_cached(site: &Site, deltas: Kind) -> Result<()> {
    site.store.invalidate_cache(deltas);
    // Even shards that seem to have none, since a reader may be putting the first one there.
    for shard in 0..SHARDS {
        site.store
            .step(shard, |step| erase_in_shard(step, deltas))?;
    }
    Ok(())
}

fn erase_in_shard(step: &mut Step, deltas: Kind) -> Result<()> {
    for record in [step.all(CACHE)?, step.all(LISTS)?].concat() {
        if record.key().starts_with(&[deltas.number()]) {
            step.remove(record);
            step.commit()?;
        }
    }
    Ok(())
}
