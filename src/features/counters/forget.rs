//! Erasing counters, with no trace of them left in Tally's files.

use super::deltas::{HIT_DELTAS, SITE_HIT_DELTAS};
use super::key_range::KeyRange;
use super::tables::{DAYS_OF_SITE, HITS, MINUTES, TOTALS};
use super::totals_table::{self, if_usable};
use crate::db::{Db, Patience};
use crate::error::{Result, require};
use crate::flush::read::{erase_cached, others};
use crate::flush::{Deltas, Flusher, rejected};
use crate::settings::Database;
use crate::site::Site;
use crate::sys::progress::Progress;
use crate::{crash_point, values};

/// Few enough that one transaction holds its locks only briefly.
const ROWS_AT_A_TIME: usize = 5000;

/// Returns how many rows of hits it has deleted.
pub fn forget(site: &Site, key: &[u8]) -> Result<u64> {
    if key.is_empty() {
        return erasing(
            site,
            &SITE_HIT_DELTAS,
            || (),
            |db| db.transaction(delete_site_hits),
        );
    }
    erasing(
        site,
        &HIT_DELTAS,
        || site.forget_in_messages(key),
        |db| db.transaction(|db| delete_keys(db, &KeyRange::only(key))),
    )
}

/// Like `forget`, for every key that begins so. If it is killed, some are forgotten, and it can be run again.
pub fn forget_prefix(site: &Site, prefix: &[u8]) -> Result<u64> {
    require(
        !prefix.is_empty(),
        "--prefix is empty, which would erase every key",
    )?;
    erasing(
        site,
        &HIT_DELTAS,
        || site.forget_prefix_in_messages(prefix),
        |db| {
            let mut progress = Progress::of("rows erased");
            let mut rows = 0;
            loop {
                let all = KeyRange::beginning_with(prefix);
                let end = all.key_past(db, HITS, ROWS_AT_A_TIME)?;
                let piece = all.up_to(end.as_deref());
                rows += db.transaction(|db| delete_keys(db, &piece))?;
                progress.show(rows);
                if end.is_none() {
                    return Ok(rows);
                }
            }
        },
    )
}

fn erasing(
    site: &Site,
    deltas: &Deltas,
    cut_messages: impl FnOnce(),
    mut delete: impl FnMut(&mut Db) -> Result<u64>,
) -> Result<u64> {
    // It flushes first, and keeps other flushers out, so that no batch still under way can bring the counts back.
    let flusher = Flusher::new(site, Patience::Full)?;
    flusher.flush_only(deltas)?;

    // Should this process die once the rows are gone, no figure from before that counts.
    site.store.change_flush_mark(deltas.kind);
    let tables = || deltas.all_tables(&site.settings);
    let deleted = site.database(Patience::Full, |db| {
        let rows = db.with_tables(tables, &mut delete)?;
        crash_point!("forget-deleted");
        Ok(rows)
    });
    erase_cached(site, deltas)?;
    let rows = deleted?;

    cut_messages();
    site.store.erase_free_room()?;
    site.store.sync()?;
    // The log of an application's own SQLite is the application's to empty.
    if matches!(site.settings.database, Ok(Database::Embedded)) {
        site.database(Patience::Full, Db::empty_the_log)?;
    }
    Ok(rows)
}

fn delete_site_hits(db: &mut Db) -> Result<u64> {
    others::announce(db)?;
    let rows = db.execute(
        &format!("DELETE FROM `{}`", db.name(DAYS_OF_SITE)),
        Vec::new(),
    )?;
    db.execute(&format!("DELETE FROM `{}`", db.name(MINUTES)), Vec::new())?;
    let set_aside = format!(
        "DELETE FROM `{}` WHERE `feature` = ?",
        db.name(rejected::TABLE)
    );
    db.execute(&set_aside, values![SITE_HIT_DELTAS.name])?;
    Ok(rows)
}

/// Deletes every row of these keys, those that are set aside too.
fn delete_keys(db: &mut Db, keys: &KeyRange) -> Result<u64> {
    totals_table::interrupt(db, keys)?;
    others::announce(db)?;
    let delete = |db: &Db, table| {
        format!(
            "DELETE FROM `{}` WHERE `name` BETWEEN ? AND ?",
            db.name(table)
        )
    };
    let rows = db.execute(&delete(db, HITS), keys.parameters())?;
    if_usable(db.execute(&delete(db, TOTALS), keys.parameters()))?;
    let set_aside = format!("{} AND `feature` = ?", delete(db, rejected::TABLE));
    db.execute(
        &set_aside,
        [keys.parameters(), values![HIT_DELTAS.name]].concat(),
    )?;
    Ok(rows)
}
