//! What a feature tells the flush about one kind of delta.

use super::tables::with_own_tables;
use crate::db::{Db, Row, Table};
use crate::error::Result;
use crate::settings::Settings;
use crate::site::Site;
use crate::store::{Field, Kind, RecordCopy};
use crate::sys::clock::Deadline;
use crate::time::UnixTime;

pub const EXPORT_ROWS: usize = 10_000;

/// One kind of delta, and how it goes to the database. A feature may have several, or none.
pub struct Deltas {
    /// Stands in reports and in `tally_rejected`.
    pub name: &'static str,
    pub kind: Kind,
    /// The field that the status adds up as unflushed hits, if there is one.
    pub hits: Option<Field<i64>>,
    pub tables: fn(&Settings) -> Vec<Table>,
    /// Applies deltas, given in key order, inside the batch's transaction. Returns how many had no row to go to.
    pub write: fn(&Site, &mut Db, &[RecordCopy]) -> Result<u64>,
    /// A delta in words.
    pub describe: fn(&RecordCopy) -> String,
    /// Reads up to `EXPORT_ROWS` rows of an SQLite database, from an offset on, as the deltas that would make them.
    pub export: fn(&Site, &mut Db, usize) -> Result<Vec<RecordCopy>>,
    /// Deletes rows that are too old to keep.
    pub prune: fn(&Site, &mut Db, Pruning) -> Result<()>,
    /// One for each type of query about this kind that is cached.
    pub write_through: &'static [WriteThrough],
}

/// Adds a batch that has landed to cached entries. It is given the batch's id, and its deltas in key order.
pub type WriteThrough = fn(&Site, u64, &[RecordCopy]) -> Result<()>;

impl Deltas {
    /// Its own tables and those of the flush.
    pub fn all_tables(&self, settings: &Settings) -> Vec<Table> {
        with_own_tables((self.tables)(settings))
    }
}

/// One round of deleting old rows.
#[derive(Clone, Copy)]
pub struct Pruning {
    /// The trusted time. A row's age is reckoned from this, and never from the host's clock.
    pub now: UnixTime,
    pub deadline: Deadline,
}

/// One stretch of an SQLite table, for [`Deltas::export`]. A table that is missing has no rows.
pub fn export_rows(db: &mut Db, table: &str, columns: &str, offset: usize) -> Result<Vec<Row>> {
    if !db.has_table(table)? {
        return Ok(Vec::new());
    }
    let sql = format!(
        "SELECT {columns} FROM `{table}` ORDER BY rowid LIMIT {EXPORT_ROWS} OFFSET {offset}"
    );
    db.query(&sql, Vec::new())
}

/// The [`Deltas::prune`] of a kind whose rows never grow old.
pub fn prune_nothing(_: &Site, _: &mut Db, _: Pruning) -> Result<()> {
    Ok(())
}
