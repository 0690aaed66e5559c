//! The tables of page views. Each has one row for a name and a day.

use super::slot;
use crate::db::{ColumnType, Db, Table, TableName};
use crate::error::{Failure, Result};
use crate::features::counters::MAX_KEY_BYTES;
use crate::site::Site;

/// What each sketch came to. The empty name is the site.
pub const VISITORS: TableName = TableName("tally_visitors");
/// Only for the last few days, whose visitors may still be added to.
pub const SKETCHES: TableName = TableName("tally_sketches");
pub const REFERRERS: TableName = TableName("tally_referrers");

pub fn of_visitors() -> Vec<Table> {
    let sketches = by_name_and_day(SKETCHES).column("sketch", ColumnType::Blob);
    vec![of_counts(VISITORS), sketches]
}

pub fn of_referrers() -> Vec<Table> {
    vec![of_counts(REFERRERS)]
}

fn of_counts(name: TableName) -> Table {
    by_name_and_day(name)
        .column("count", ColumnType::Count)
        .kept_unless_asked()
}

fn by_name_and_day(name: TableName) -> Table {
    Table::of(name)
        .column("name", ColumnType::VarBinary(MAX_KEY_BYTES as u16))
        .column("day", ColumnType::Date)
        .primary_key(&["name", "day"])
        .indexed("day")
}

/// A site that counts no views need not have been given any rights to the table.
pub fn is_in_use(site: &Site, db: &mut Db, table: TableName) -> Result<bool> {
    match db.has_table(&db.name(table)) {
        Err(error)
            if error.failure() == Some(Failure::Schema) && !site.store.get(slot::USES_VIEWS) =>
        {
            Ok(false)
        }
        outcome => outcome,
    }
}
