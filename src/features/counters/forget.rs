//! Erasing a counter.

use super::sql;
use crate::db::{Db, Patience};
use crate::error::Result;
use crate::flush::Flusher;
use crate::flush::read::erase_cached;
use crate::settings::Database;
use crate::site::Site;

/// Deletes a key's counts, and leaves no trace of them in Tally's files.
pub fn forget(site: &Site, key: &[u8]) -> Result<()> {
    let deltas = sql::deltas_of(key);
    // It flushes first, and keeps other flushers out, so that no batch still under way can bring the counts back.
    let flusher = Flusher::new(site, Patience::Full)?;
    flusher.flush_only(deltas)?;

    let tables = || deltas.all_tables(&site.settings);
    site.database(Patience::Full, |db| {
        db.with_tables(tables, |db| db.transaction(|db| sql::delete(db, key)))
    })?;

    erase_cached(site, deltas)?;
    site.forget_in_messages(key);
    site.store.erase_free_room()?;
    site.store.sync()?;
    // The log of an application's own SQLite is the application's to empty.
    if matches!(site.settings.database, Ok(Database::Embedded)) {
        site.database(Patience::Full, Db::empty_the_log)?;
    }
    Ok(())
}
