//! Deleting rows for good, so that neither a batch nor the cache brings them back.

use super::read::erase_cached;
use super::{Deltas, Flusher};
use crate::crash_point;
use crate::db::{Db, WaitBudget};
use crate::error::Result;
use crate::site::Site;

/// Runs `delete`, which returns how many rows it has deleted from the tables of `deltas`.
pub fn erase_rows(
    site: &Site,
    deltas: &Deltas,
    mut delete: impl FnMut(&mut Db) -> Result<u64>,
) -> Result<u64> {
    // It flushes first, and keeps other flushers out, so that no batch still under way can bring the counts back.
    let flusher = Flusher::new(site, WaitBudget::Full)?;
    flusher.flush_only(deltas)?;

    // Should this process die once the rows are gone, no figure from before that counts.
    site.store.invalidate_cache(deltas.kind);
    let tables = || deltas.all_tables(&site.settings);
    let deleted = site.database(WaitBudget::Full, |db| {
        let rows = db.with_tables(tables, &mut delete)?;
        crash_point!("forget-deleted");
        Ok(rows)
    });
    erase_cached(site, deltas)?;
    deleted
}
