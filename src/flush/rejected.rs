//! Deltas that the database would not take, kept there to be shown, tried again or dropped.

use super::Deltas;
use crate::db::{Db, Row, Table};
use crate::error::Result;
use crate::site::Site;
use crate::store::Entry;
use crate::values;

pub const TABLE: &str = "tally_rejected";
pub const COLUMNS: [&str; 7] = ["id", "at", "feature", "name", "tag", "value", "reason"];

pub fn table() -> Table {
    let columns = "`id` BIGINT NOT NULL PRIMARY KEY, `at` BIGINT NOT NULL, `feature` VARCHAR(32) NOT NULL, \
                   `name` {VARBINARY(3072)|BLOB} NOT NULL, `tag` BIGINT NOT NULL, `value` BLOB NOT NULL, `reason` TEXT NOT NULL";
    Table::new(TABLE, columns).indexed("name")
}

pub struct Rejected {
    pub id: i64,
    pub at: i64,
    pub feature: String,
    pub entry: Entry,
    pub reason: String,
}

pub(super) fn set_aside(
    site: &Site,
    db: &mut Db,
    feature: &Deltas,
    entry: &Entry,
    reason: &str,
) -> Result<()> {
    let value: Vec<u8> = entry
        .value
        .iter()
        .flat_map(|word| word.to_le_bytes())
        .collect();
    let id = (crate::sys::random() >> 12) as i64; // Small enough for JSON.
    let row = values![
        id,
        site.now().0,
        feature.name,
        &entry.key[..],
        i64::from(entry.tag),
        &value[..],
        reason
    ];
    db.insert(TABLE, &COLUMNS, [row].into_iter(), "")
}

fn read(row: &Row) -> Rejected {
    let value = row[5]
        .bytes()
        .as_chunks()
        .0
        .iter()
        .map(|word| u64::from_le_bytes(*word))
        .collect();
    let entry = Entry::new(row[3].bytes(), row[4].int() as u32, value);
    Rejected {
        id: row[0].int(),
        at: row[1].int(),
        feature: row[2].text(),
        entry,
        reason: row[6].text(),
    }
}

fn select(db: &mut Db, rest: &str, parameters: Row) -> Result<Vec<Rejected>> {
    Ok(db
        .query(
            &format!("SELECT `{}` FROM `{TABLE}` {rest}", COLUMNS.join("`, `")),
            parameters,
        )?
        .iter()
        .map(read)
        .collect())
}

/// Oldest first; only the one with this id, if one is given.
pub fn list(db: &mut Db, id: Option<i64>) -> Result<Vec<Rejected>> {
    if !db.has_table(TABLE)? {
        return Ok(Vec::new());
    }
    select(
        db,
        "WHERE ? IS NULL OR `id` = ? ORDER BY `at`, `id`",
        vec![id.map_or(crate::db::Value::Null, Into::into); 2],
    )
}

/// The latest deltas that were set aside for one key, oldest first.
pub fn of_key(db: &mut Db, feature: &Deltas, key: &[u8]) -> Result<Vec<Entry>> {
    let rows = select(
        db,
        "WHERE `name` = ? AND `feature` = ? ORDER BY `at` DESC LIMIT 20",
        values![key, feature.name],
    )?;
    Ok(rows
        .into_iter()
        .rev()
        .map(|rejected| rejected.entry)
        .collect())
}

/// False if it was gone already.
pub fn delete(db: &mut Db, id: i64) -> Result<bool> {
    Ok(db.execute(
        &format!("DELETE FROM `{TABLE}` WHERE `id` = ?"),
        values![id],
    )? == 1)
}

/// Writes a delta again. It is deleted in the same transaction, so it lands once.
pub fn replay(site: &Site, db: &mut Db, feature: &Deltas, rejected: &Rejected) -> Result<()> {
    db.transaction(|db| {
        if delete(db, rejected.id)? {
            (feature.write)(site, db, std::slice::from_ref(&rejected.entry))?;
        }
        Ok(())
    })?;
    site.store.change_flush_mark(feature.kind);
    Ok(())
}

pub fn count(db: &mut Db) -> Result<i64> {
    if db.has_table(TABLE)? {
        db.number(&format!("SELECT COUNT(*) FROM `{TABLE}`"), Vec::new())
    } else {
        Ok(0)
    }
}

/// The table's rows as they stand, in the order of `COLUMNS`.
pub fn rows(db: &mut Db) -> Result<Vec<Row>> {
    db.query(
        &format!("SELECT `{}` FROM `{TABLE}`", COLUMNS.join("`, `")),
        Vec::new(),
    )
}
