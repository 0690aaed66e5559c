//! One batch, one transaction: the batch's id, its deltas, and whatever the database rejects of them.

use super::{Deltas, Pruning, rejected};
use crate::day::DAY;
use crate::db::{Db, Table, Value, marks};
use crate::error::{Failure, Result};
use crate::site::Site;
use crate::store::Entry;
use crate::sys::clock::Clock;
use crate::time::UnixTime;
use crate::{crash_point, values};

const BATCHES: &str = "tally_batches";

pub fn batches_table() -> Table {
    Table::new(
        BATCHES,
        "`id` BIGINT NOT NULL PRIMARY KEY, `host` BIGINT NOT NULL, `at` BIGINT NOT NULL",
    )
    .indexed("at")
}

#[derive(Default)]
pub struct Landing {
    pub written: u64,
    pub dropped: u64,
    pub rejections: Vec<String>,
    pub warnings: Vec<String>,
}

/// Writes a batch, unless the database already has its id. The host decides how long that id is kept.
pub fn write_once(
    site: &Site,
    db: &mut Db,
    feature: &Deltas,
    (id, host): (u64, i64),
    entries: &[Entry],
) -> Result<Landing> {
    let mut warnings = Vec::new();
    for table in (feature.tables)(&site.settings) {
        warnings.extend(
            db.weak_engine(&table.name)?
                .map(|engine| weakness(&table.name, &engine)),
        );
    }
    let is_weak = !warnings.is_empty();
    let write = |db: &mut Db| {
        let mut landing = Landing {
            warnings: warnings.clone(),
            ..Landing::default()
        };
        if is_weak {
            // Nothing can be undone, so each statement holds one row, and the id goes last: a cut repeats rows
            // and loses none.
            if db.number(
                &format!("SELECT COUNT(*) FROM `{BATCHES}` WHERE `id` = ?"),
                values![id as i64],
            )? == 0
            {
                entries
                    .chunks(1)
                    .try_for_each(|entry| apply(site, db, feature, entry, false, &mut landing))?;
                insert_id(db, id, host)?;
            }
            return Ok(landing);
        }
        match insert_id(db, id, host) {
            Err(error) if error.failure() == Some(Failure::Duplicate) => return Ok(landing),
            outcome => outcome?,
        }
        crash_point!("flush-id-inserted");
        apply(site, db, feature, entries, true, &mut landing)?;
        crash_point!("flush-committing");
        Ok(landing)
    };
    if is_weak {
        feature
            .all_tables(&site.settings)
            .iter()
            .try_for_each(|table| db.create(table))?;
    }
    db.with_tables(
        || feature.all_tables(&site.settings),
        |db| db.exclusively(is_weak, write),
    )
}

/// The id is dated by the later clock. One that is behind would have other hosts delete it while it is needed.
fn insert_id(db: &mut Db, id: u64, host: i64) -> Result<()> {
    let at = db.pick("GREATEST(CAST(? AS SIGNED), UNIX_TIMESTAMP())", "?");
    let sql = format!("INSERT INTO `{BATCHES}` (`id`, `host`, `at`) VALUES (?, ?, {at})");
    db.execute(&sql, values![id as i64, host, Clock::REAL.now().0])
        .map(drop)
}

pub fn weakness(table: &str, engine: &str) -> String {
    format!(
        "the table {table} is {engine}, which has no transactions, so a flush that is cut off can count some rows \
         twice; run ALTER TABLE `{table}` ENGINE=InnoDB"
    )
}

/// Halves what the database rejects for its content, until the rows at fault stand alone.
fn apply(
    site: &Site,
    db: &mut Db,
    feature: &Deltas,
    entries: &[Entry],
    can_undo: bool,
    landing: &mut Landing,
) -> Result<()> {
    can_undo
        .then(|| db.execute("SAVEPOINT part", Vec::new()))
        .transpose()?;
    let error = match (feature.write)(site, db, entries) {
        Ok(dropped) => {
            landing.written += entries.len() as u64;
            landing.dropped += dropped;
            return Ok(());
        }
        Err(error) if matches!(error.failure(), Some(Failure::Content | Failure::Duplicate)) => {
            error
        }
        Err(error) => return Err(error),
    };
    can_undo
        .then(|| db.execute("ROLLBACK TO SAVEPOINT part", Vec::new()))
        .transpose()?;
    if let [entry] = entries {
        landing.rejections.push(error.to_string());
        return rejected::set_aside(site, db, feature, entry, &error.to_string());
    }
    entries
        .chunks(entries.len().div_ceil(2))
        .try_for_each(|half| apply(site, db, feature, half, can_undo, landing))
}

/// Those of the deltas' batches that the database has.
pub fn landed(db: &mut Db, entries: &[Entry]) -> Result<Vec<u64>> {
    let ids: std::collections::BTreeSet<_> = entries.iter().filter_map(Entry::batch).collect();
    if ids.is_empty() {
        return Ok(Vec::new());
    }
    let sql = format!(
        "SELECT `id` FROM `{BATCHES}` WHERE `id` IN ({})",
        marks(ids.len())
    );
    let rows = db.query(
        &sql,
        ids.into_iter().map(|id| Value::Int(id as i64)).collect(),
    )?;
    Ok(rows.iter().map(|row| row[0].int() as u64).collect())
}

/// When any host last wrote a batch before `time`.
pub fn last_batch_before(db: &mut Db, time: UnixTime) -> Result<Option<UnixTime>> {
    if !db.has_table(BATCHES)? {
        return Ok(None);
    }
    let sql = format!("SELECT MAX(`at`) FROM `{BATCHES}` WHERE `at` < ?");
    Ok(UnixTime(db.number(&sql, values![time.0])?.max(0)).if_set())
}

/// A host knows that its own old batches are acknowledged. Another host may have been off for months with
/// one still sealed, so its ids stay much longer.
pub fn prune_batches(site: &Site, db: &mut Db, pruning: Pruning) -> Result<()> {
    let (now, deadline) = (pruning.now.0, pruning.deadline);
    let parameters = values![now - DAY, site.host_id(), now - 400 * DAY];
    db.prune(
        BATCHES,
        "`at` < ? AND (`host` = ? OR `at` < ?)",
        parameters,
        deadline,
    )
}
