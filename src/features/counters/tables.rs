//! The counters' tables.

use super::record::MAX_KEY_BYTES;
use crate::db::{ColumnType, Table, TableName};

pub const DAYS_OF_SITE: TableName = TableName("site_hits");
pub const MINUTES: TableName = TableName("tally_minutes");
pub const HITS: TableName = TableName("tally_hits");
/// Derived from [`HITS`].
pub const TOTALS: TableName = TableName("tally_totals");
/// One row, which says how far the build of [`TOTALS`] has come.
pub const TOTALS_CHECK: TableName = TableName("tally_totals_check");
/// How far the import of each file has come.
pub const IMPORTS: TableName = TableName("tally_imports");

const KEY: ColumnType = ColumnType::VarBinary(MAX_KEY_BYTES as u16);

pub fn of_site_hits() -> Vec<Table> {
    let days = Table::of(DAYS_OF_SITE)
        .key("date", ColumnType::CompactDate)
        .column("count", ColumnType::Count)
        .kept_unless_asked();
    let minutes = Table::of(MINUTES)
        .key("minute", ColumnType::BigInt)
        .column("count", ColumnType::Count);
    vec![days, minutes]
}

pub fn hits() -> Table {
    Table::of(HITS)
        .column("name", KEY)
        .column("day", ColumnType::Date)
        .column("count", ColumnType::Count)
        .primary_key(&["name", "day"])
        .indexed("day")
        .kept_unless_asked()
}

/// A flush needs none of these, so it goes on where an account may not create or use them.
pub fn beside_the_deltas() -> Vec<Table> {
    vec![totals(), totals_check(), imports()]
}

pub fn totals() -> Table {
    Table::of(TOTALS)
        .key("name", KEY)
        .column("count", ColumnType::Count)
        .indexed("count")
        .optional()
}

pub fn totals_check() -> Table {
    Table::of(TOTALS_CHECK)
        .key("id", ColumnType::Int)
        .column("turn", ColumnType::BigInt)
        .column("after", KEY)
        // Nothing reads it, but existing tables have it and need a value for it.
        .column("lap_began", ColumnType::BigInt)
        .column("checked_since", ColumnType::BigInt)
        .kept_unless_asked()
        .optional()
}

pub fn imports() -> Table {
    Table::of(IMPORTS)
        .key("id", ColumnType::BigInt)
        .column("sequence", ColumnType::BigInt)
        .column("done", ColumnType::BigInt)
        .kept_unless_asked()
        .optional()
}
