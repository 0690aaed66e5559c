//! The flush's own two tables.

use crate::db::{ColumnType, Table, TableName};

pub const BATCHES: TableName = TableName("tally_batches");
pub const REJECTED: TableName = TableName("tally_rejected");

/// A kind of delta's tables, and the flush's two.
pub fn with_own_tables(mut tables: Vec<Table>) -> Vec<Table> {
    tables.extend([batches_table(), rejected_table()]);
    tables
}

/// The id of each batch that has landed, which host wrote it, and when.
pub fn batches_table() -> Table {
    Table::of(BATCHES)
        .key("id", ColumnType::BigInt)
        .column("host", ColumnType::BigInt)
        .column("at", ColumnType::BigInt)
        .indexed("at")
}

/// The deltas that are set aside. `feature` is the name of their kind, and `name` is their key.
pub fn rejected_table() -> Table {
    Table::of(REJECTED)
        .key("id", ColumnType::BigInt)
        .column("at", ColumnType::BigInt)
        .column("feature", ColumnType::VarChar(32))
        .column("name", ColumnType::VarBinary(3072))
        .column("tag", ColumnType::BigInt)
        .column("value", ColumnType::Blob)
        .column("reason", ColumnType::Text)
        .indexed("name")
}
