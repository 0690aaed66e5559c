//! The least that the flush needs of a feature: a count by key, and a table for it.

use crate::db::{ColumnType, Db, Table, TableName, WaitBudget};
use crate::error::{Error, Failure, Result};
use crate::flush::batch::{Batch, Sealer};
use crate::flush::read::{Following, Read};
use crate::flush::{Deltas, Flusher, Report, prune_nothing};
use crate::site::Site;
use crate::store::{Entry, Field, Fields, HasFields, Kind, Lifetime};
use crate::values;

pub const KIND: Kind = Kind::numbered(40);
pub const TABLE: TableName = TableName("tally_tallies");
/// The database takes no key that begins so.
pub const BAD: &str = "bad";
const COUNT: Field<i64> = Field::at(0);

pub static DELTAS: Deltas = Deltas {
    name: "tallies",
    kind: KIND,
    hits: None,
    tables: |_| {
        let table = Table::of(TABLE).key("name", ColumnType::VarBinary(100));
        vec![table.column("count", ColumnType::Count)]
    },
    write,
    describe: |_| String::new(),
    export: |_, _, _| Ok(Vec::new()),
    prune: prune_nothing,
    following: Following::NONE,
};

/// It fails after it has written, so that a part which is not rolled back counts twice.
fn write(_: &Site, db: &mut Db, entries: &[Entry]) -> Result<u64> {
    let row = |entry: &Entry| values![&entry.key[..], entry.get(COUNT)];
    db.add_counts(&db.name(TABLE), &["name", "count"], entries.iter().map(row))?;
    if entries
        .iter()
        .any(|entry| entry.key.starts_with(BAD.as_bytes()))
    {
        return Err(Error::database(Failure::Content, "a bad key"));
    }
    Ok(0)
}

pub fn add(site: &Site, key: &str, by: i64) {
    let key = site.store.key(key.as_bytes());
    let added = site.store.step(key.shard(), |step| {
        let earlier = step.find(KIND, key, 0)?;
        let count = earlier.map_or(0, |record| record.get(COUNT)) + by;
        let value = Fields::<1>::ZEROES.with(COUNT, count);
        step.replace(KIND, key, 0, Lifetime::Kept, &value)?;
        Ok(())
    });
    added.unwrap();
}

pub fn flush(site: &Site) -> Result<Report> {
    Flusher::new(site, WaitBudget::Full)?.flush(&[&DELTAS], None)
}

/// Seals up to `most` deltas, as a flusher does that then dies.
pub fn seal(site: &Site, most: usize) -> Batch {
    let mut sealer = Sealer::new(&site.store, KIND, most);
    sealer.survey().unwrap();
    sealer.seal()
}

pub fn stored_total(db: &mut Db) -> Result<i64> {
    let table = db.name(TABLE);
    db.number(&format!("SELECT SUM(`count`) FROM `{table}`"), Vec::new())
}

pub fn flushed_total(site: &Site) -> i64 {
    site.database(WaitBudget::Full, stored_total).unwrap()
}

pub fn deltas(site: &Site) -> Vec<Entry> {
    site.store.entries(KIND).unwrap()
}

/// All keys together, as a page reads them.
pub fn total(site: &Site) -> i64 {
    total_by(site, &|db, _| stored_total(db))
}

pub fn total_by(site: &Site, query: &dyn Fn(&mut Db, &[Entry]) -> Result<i64>) -> i64 {
    site.restart_waiting();
    let read = Read {
        site,
        about: &DELTAS,
        deltas: &|| site.store.entries(KIND),
        query,
    };
    let view = read.cached(WaitBudget::Page, b"total").unwrap();
    assert!(!view.is_stale);
    let unflushed = view.unflushed.iter().map(|entry| entry.get(COUNT));
    view.stored + unflushed.sum::<i64>()
}
