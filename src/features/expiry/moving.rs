//! The checker's part of `tally move`.

use super::spellings::{self, Spellings};
use super::tables::{self, LAST_WEEK, LIVE, Page, TEMP, add_missing, each_chunk};
use crate::db::Db;
use crate::db::TableName;
use crate::error::Result;

/// Copies one database's pages into another. An unfinished week starts again there on the next Sunday.
pub fn copy_tables(from: &mut Db, to: &mut Db) -> Result<()> {
    let spellings = Spellings::read(from)?;
    copy_table(from, TEMP, to, |to, pages| {
        spellings::save(to, pages)?;
        add_missing(to, LIVE, pages)
    })?;
    copy_table(from, LIVE, to, |to, pages| {
        spellings::save(to, &spellings.as_seen(pages.to_vec()))?;
        add_missing(to, LIVE, pages)
    })?;
    copy_table(from, LAST_WEEK, to, |to, pages| {
        add_missing(to, LAST_WEEK, pages)
    })
}

/// Calls `write` for each chunk of a table's pages, in a transaction of its own.
fn copy_table(
    from: &mut Db,
    table: TableName,
    to: &mut Db,
    write: impl Fn(&mut Db, &[Page]) -> Result<()>,
) -> Result<()> {
    if !from.has_table(&from.name(table))? {
        return Ok(());
    }
    each_chunk(from, table, "", |_, pages| {
        to.with_tables(tables::all, |to| to.transaction(|to| write(to, &pages)))
    })
}
