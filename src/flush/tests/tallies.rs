//! The least that the flush needs of a feature: a count by key, and a table for it.

use crate::cache::{KeyQuery, Read, per_key};
use crate::db::{ColumnType, Db, Table, TableName, WaitBudget};
use crate::error::{Error, Failure, Result};
use crate::flush::batch::{Batch, Sealer};
use crate::flush::{Deltas, Flusher, Report, prune_nothing};
use crate::settings::Settings;
use crate::site::Site;
use crate::store::{Field, Fields, HasFields, Kind, Lifetime, RecordCopy};
use crate::values;
use serde::{Deserialize, Serialize};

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
    write_through: &[per_key::write_through::<Total>],
};

/// It fails after it has written, so that a part which is not rolled back counts twice.
fn write(_: &Site, db: &mut Db, deltas: &[RecordCopy]) -> Result<u64> {
    let row = |delta: &RecordCopy| values![&delta.key[..], delta.get(COUNT)];
    db.add_counts(&db.name(TABLE), &["name", "count"], deltas.iter().map(row))?;
    if deltas
        .iter()
        .any(|delta| delta.key.starts_with(BAD.as_bytes()))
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
    let is_alone = sealer.begin().unwrap().is_empty();
    Batch {
        is_alone,
        ..sealer.seal()
    }
}

pub fn stored_total(db: &mut Db) -> Result<i64> {
    let table = db.name(TABLE);
    db.number(&format!("SELECT SUM(`count`) FROM `{table}`"), Vec::new())
}

pub fn flushed_total(site: &Site) -> i64 {
    site.database(WaitBudget::Full, stored_total).unwrap()
}

pub fn deltas(site: &Site) -> Vec<RecordCopy> {
    site.store.copies(KIND).unwrap()
}

/// The query for all keys together.
#[derive(PartialEq, Serialize, Deserialize)]
struct Total;

impl KeyQuery for Total {
    type Answer = i64;

    const DELTAS: Kind = KIND;
    const TOPIC: u8 = b't';
    const IS_SITE_WIDE: bool = true;

    fn tables(settings: &Settings) -> Vec<Table> {
        (DELTAS.tables)(settings)
    }

    fn load(&self, _: &Site, db: &mut Db, _: &[&[u8]], _: &[RecordCopy]) -> Result<Vec<i64>> {
        Ok(vec![stored_total(db)?])
    }

    fn apply(&self, _: &Site, total: &mut i64, deltas: &[RecordCopy]) {
        *total += deltas.iter().map(|delta| delta.get(COUNT)).sum::<i64>();
    }
}

/// All keys together, as a page reads them.
pub fn total(site: &Site) -> i64 {
    site.restart_waiting();
    let total = per_key::get(site, WaitBudget::Page, &Total, b"").unwrap();
    assert!(!site.is_degraded.get());
    total
}

/// The same from a snapshot, in which `query` gives the database's part.
pub fn total_by(site: &Site, query: &dyn Fn(&mut Db, &[RecordCopy]) -> Result<i64>) -> i64 {
    site.restart_waiting();
    let read = Read {
        site,
        kind: KIND,
        tables: Total::tables,
        deltas: &|| site.store.copies(KIND),
        query,
    };
    let mut snapshot = read.snapshot(WaitBudget::Page).unwrap();
    Total.apply(site, &mut snapshot.in_database, &snapshot.unflushed);
    snapshot.in_database
}
