//! Finds and locks the row of each member who has a change.

use super::change::Change;
use super::table::MembersTable;
use crate::db::{Db, Value};
use crate::error::{Error, Failure, Result};
use std::collections::BTreeMap;

const IDS_A_STATEMENT: usize = 500;
/// Each is a `SELECT` of a `UNION`.
const SPELLINGS_A_STATEMENT: usize = 100;

pub struct MemberRow {
    /// What its last-seen cell says, or 0.
    pub seen: i64,
    pub change: Change,
}

#[derive(Default)]
pub struct Found {
    /// By id, spelled as in the table.
    pub rows: BTreeMap<Value, MemberRow>,
    /// How many members have no row.
    pub missing: u64,
}

/// `changes` are by bound id. Rows are locked in that order, which keeps two hosts from deadlocking.
pub fn find(
    db: &mut Db,
    table: &MembersTable,
    mut changes: BTreeMap<Value, Change>,
    now: i64,
) -> Result<Found> {
    let mut found = Found::default();
    let mut seen_cells = Vec::new();
    let ids: Vec<_> = changes.keys().cloned().collect();
    for ids in ids.chunks(IDS_A_STATEMENT) {
        for (id, cell) in lock(db, table, ids)? {
            found.rows.entry(id).or_insert_with_key(|id| MemberRow {
                seen: table.seen.time_of(&cell),
                change: changes.remove(id).unwrap_or_default(),
            });
            seen_cells.push(cell);
        }
    }
    table.seen.require_its_format(&seen_cells)?;
    if table.id.has_spellings() && !found.rows.is_empty() {
        let others: Vec<_> = changes.keys().cloned().collect();
        for others in others.chunks(SPELLINGS_A_STATEMENT) {
            for (other, id) in spellings(db, table, others)? {
                if let Some(row) = found.rows.get_mut(&id)
                    && let Some(change) = changes.remove(other)
                {
                    row.change.absorb(change, now);
                }
            }
        }
    }
    found.missing = changes.len() as u64;
    Ok(found)
}

/// The id and the last-seen cell of each row. An id with several rows counts as rejected content, and is set aside.
fn lock(db: &mut Db, table: &MembersTable, ids: &[Value]) -> Result<Vec<(Value, Value)>> {
    let mut parameters = Vec::new();
    let sql = format!(
        "SELECT {id}, COUNT(*), MAX({}) FROM `{}` WHERE {} GROUP BY {id}{}",
        table.seen.reading(),
        table.names.table,
        table.id.is_any_of(ids, &mut parameters),
        db.pick(" FOR UPDATE", ""),
        id = table.id.compared(),
    );
    let mut rows = Vec::new();
    for row in db.query(&sql, parameters)? {
        if row[1].int() > 1 {
            let why = table.repeated_id(&row[0]);
            return Err(Error::database(Failure::Content, why));
        }
        rows.extend(table.id.rebind(&row[0]).map(|id| (id, row[2].clone())));
    }
    Ok(rows)
}

/// Those of the ids that have a row, each with the spelling there.
fn spellings<'a>(
    db: &mut Db,
    table: &MembersTable,
    ids: &'a [Value],
) -> Result<Vec<(&'a Value, Value)>> {
    let mut parameters = Vec::new();
    let select = |(position, id)| {
        format!(
            "SELECT {position}, {} FROM `{}` WHERE {}",
            table.id.compared(),
            table.names.table,
            table.id.is_any_of([id], &mut parameters)
        )
    };
    let selects: Vec<_> = ids.iter().enumerate().map(select).collect();
    let rows = db.query(&selects.join(" UNION ALL "), parameters)?;
    Ok(rows
        .iter()
        .filter_map(|row| ids.get(row[0].int() as usize).zip(table.id.rebind(&row[1])))
        .collect())
}
