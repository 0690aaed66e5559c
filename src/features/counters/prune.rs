//! Deleting the minutes and the days that are too old to keep.

use super::days::UNDATED;
use super::minutes::RECENT;
use super::record::Minute;
use super::tables::{HITS, MINUTES};
use super::{kind, sums, totals_table};
use crate::db::{Db, TableName, Value, cells, placeholders};
use crate::error::Result;
use crate::flush::{Pruning, batch_ids, batches_table};
use crate::site::Site;
use crate::store::Kind;
use crate::time::{Day, Seconds};
use crate::{crash_point, values};
use std::collections::BTreeMap;

/// The rows of minutes are kept this much longer than they can be read.
const RECENT_MARGIN: Seconds = Seconds::HOUR;
/// Few enough that one transaction holds its locks only briefly.
const ROWS_AT_A_TIME: usize = 5000;

pub fn minutes(_: &Site, db: &mut Db, pruning: Pruning) -> Result<()> {
    let first_kept = Minute::containing(pruning.now - RECENT - RECENT_MARGIN);
    db.prune(
        &db.name(MINUTES),
        "`minute` < ?",
        values![first_kept.0],
        pruning.deadline,
    )
}

/// Is told what each key has lost, as a negative count, in the transaction that deletes its rows.
pub type OnLoss = fn(&mut Db, &[(Vec<u8>, i64)]) -> Result<()>;

pub fn hits(site: &Site, db: &mut Db, pruning: Pruning) -> Result<()> {
    old_days(site, db, pruning, (kind::HITS, HITS), totals_table::correct)
}

/// Applies `tally.keep_days` and `tally.keep_totals` to a table of `name`, `day` and `count`.
pub fn old_days(
    site: &Site,
    db: &mut Db,
    pruning: Pruning,
    (deltas, table): (Kind, TableName),
    on_loss: OnLoss,
) -> Result<()> {
    let table = &db.name(table);
    if site.settings.keep_days == 0 || !db.has_table(table)? {
        return Ok(());
    }
    let today = site.day_at(pruning.now)?;
    let Some(first_kept) = first_day_kept(today, site.settings.keep_days) else {
        return Ok(());
    };
    if site.settings.keep_totals {
        db.require_transactions(table, "tally.keep_totals")?;
    }
    let mut deleted_in_all = 0;
    let outcome = loop {
        let delete =
            |db: &mut Db| db.transaction(|db| delete_some(site, db, table, first_kept, on_loss));
        match db.with_tables(|| vec![batches_table()], delete) {
            Ok(deleted) => {
                deleted_in_all += deleted;
                if deleted < ROWS_AT_A_TIME || pruning.deadline.passed() {
                    break Ok(());
                }
            }
            Err(error) => break Err(error),
        }
    };
    if deleted_in_all > 0 {
        site.store.invalidate_cache(deltas);
    }
    outcome
}

/// Deletes some of the oldest rows, and tells of their counts or keeps those as undated. Returns how many.
fn delete_some(
    site: &Site,
    db: &mut Db,
    table: &str,
    first_kept: Day,
    on_loss: OnLoss,
) -> Result<usize> {
    let select = format!(
        "SELECT `name`, `day`, `count` FROM `{table}` WHERE `day` > ? AND `day` < ? ORDER BY `day` LIMIT {ROWS_AT_A_TIME}"
    );
    let range = values![UNDATED.to_string(), first_kept.to_string()];
    let rows = db.query(&db.dialect().locking(&select), range)?;
    let row_count = rows.len();
    if row_count > 0 {
        batch_ids::announce(db)?;
    }

    let mut keys_by_day = BTreeMap::<Value, Vec<Value>>::new();
    let mut hits_by_key = BTreeMap::new();
    for row in rows {
        let [key, day, count] = cells(row);
        sums::add(&mut hits_by_key, key.bytes(), count.int());
        keys_by_day
            .entry(day)
            .or_default()
            .push(db.dialect().as_stored_bytes(key));
    }
    for (day, mut keys) in keys_by_day {
        let names = placeholders(keys.len());
        keys.push(day);
        let delete = format!("DELETE FROM `{table}` WHERE `name` IN ({names}) AND `day` = ?");
        db.execute(&delete, keys)?;
    }
    crash_point!("prune-deleted");

    if site.settings.keep_totals {
        let undated = UNDATED.to_string();
        let rows = hits_by_key
            .iter()
            .map(|(key, &hits)| values![&key[..], &*undated, hits]);
        db.add_counts_up_to_the_most(table, &["name", "day", "count"], rows)?;
    } else {
        let losses = hits_by_key
            .into_iter()
            .map(|(key, hits)| (key, hits.saturating_neg()));
        on_loss(db, &Vec::from_iter(losses))?;
    }
    Ok(row_count)
}

/// Today counts as one of the days to keep. None if all are kept.
fn first_day_kept(today: Day, keep_days: i64) -> Option<Day> {
    let first = i64::from(today.0) - keep_days + 1;
    if keep_days == 0 || first < 0 {
        return None;
    }
    Some(Day(first as i32))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn today_is_one_of_the_days_that_are_kept() {
        assert_eq!(first_day_kept(Day(100), 1), Some(Day(100)));
        assert_eq!(first_day_kept(Day(100), 30), Some(Day(71)));
        assert_eq!(first_day_kept(Day(100), 0), None);
        assert_eq!(first_day_kept(Day(100), i64::MAX), None);
    }
}
