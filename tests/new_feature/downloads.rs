//! A whole feature, written against Tally's public items alone: it counts the bytes that are downloaded of each file.
//! CONTRIBUTING.md walks through it.

use serde::{Deserialize, Serialize};
use tally::cache::{KeyQuery, per_key};
use tally::db::{ColumnType, Db, Table, TableName, WaitBudget};
use tally::declaration::{Feature, Findings, Topic};
use tally::error::Result;
use tally::flush::{Deltas, export_rows, prune_nothing};
use tally::settings::Settings;
use tally::site::Site;
use tally::store::{Field, Fields, HasFields, Kind, KindInfo, Lifetime, RecordCopy};
use tally::{operation, values};

pub static FEATURE: Feature = Feature {
    kinds: &[KindInfo::of_deltas(DOWNLOADS, "downloads")],
    slots: slot::NUMBERS,
    deltas: &[&DELTAS],
    operations: &[
        operation!("download", download(file, bytes)),
        operation!("downloaded", downloaded(file)),
    ],
    health,
    ..Feature::named("downloads")
};

// The record. Its key is the file's name.
pub const DOWNLOADS: Kind = Kind::numbered(43);
const TAG: u32 = 0;
const BYTES: Field<i64> = Field::at(0);

mod slot {
    tally::slots! {
        /// How many downloads had no bytes.
        EMPTY_DOWNLOADS: u64 = 200;
    }
}

const TABLE: TableName = TableName("tally_downloads");
const TOPIC: Topic = Topic::new(210, "downloads", "Empty downloads");

static DELTAS: Deltas = Deltas {
    name: "downloads",
    kind: DOWNLOADS,
    hits: None,
    tables: Downloaded::tables,
    write,
    describe: |delta| format!("{} bytes", delta.get(BYTES)),
    export,
    prune: prune_nothing,
    write_through: &[per_key::write_through::<Downloaded>],
};

fn value_of(bytes: i64) -> Fields<1> {
    Fields::ZEROES.with(BYTES, bytes)
}

fn download(site: &Site, file: Vec<u8>, bytes: i64) -> Result<bool> {
    if bytes == 0 {
        site.store.add(slot::EMPTY_DOWNLOADS, 1);
        return Ok(false);
    }
    let key = site.store.key(&file);
    site.store.step(key.shard(), |step| {
        if let Some(record) = step.find(DOWNLOADS, key, TAG)? {
            step.set(record, BYTES, record.get(BYTES).saturating_add(bytes));
        } else {
            step.insert(DOWNLOADS, key, TAG, Lifetime::Kept, &value_of(bytes))?;
        }
        Ok(true)
    })
}

fn downloaded(site: &Site, file: Vec<u8>) -> Result<i64> {
    per_key::get(site, WaitBudget::Page, &Downloaded, &file)
}

/// The cached query for a file's bytes.
#[derive(PartialEq, Serialize, Deserialize)]
struct Downloaded;

impl KeyQuery for Downloaded {
    type Answer = i64;

    const DELTAS: Kind = DOWNLOADS;
    const TOPIC: u8 = b'b';

    fn tables(_: &Settings) -> Vec<Table> {
        let table = Table::of(TABLE)
            .key("file", ColumnType::VarBinary(512))
            .column("count", ColumnType::Count);
        vec![table]
    }

    fn load(&self, _: &Site, db: &mut Db, files: &[&[u8]], _: &[RecordCopy]) -> Result<Vec<i64>> {
        let sql = format!("SELECT `count` FROM `{}` WHERE `file` = ?", db.name(TABLE));
        let stored_bytes = |&file: &&[u8]| db.number(&sql, values![file]);
        files.iter().map(stored_bytes).collect()
    }

    fn apply(&self, _: &Site, bytes: &mut i64, deltas: &[RecordCopy]) {
        for delta in deltas {
            *bytes = bytes.saturating_add(delta.get(BYTES));
        }
    }
}

fn write(_: &Site, db: &mut Db, deltas: &[RecordCopy]) -> Result<u64> {
    let row = |delta: &RecordCopy| values![&delta.key[..], delta.get(BYTES)];
    db.add_counts(&db.name(TABLE), &["file", "count"], deltas.iter().map(row))?;
    Ok(0)
}

fn export(_: &Site, db: &mut Db, offset: usize) -> Result<Vec<RecordCopy>> {
    let mut deltas = Vec::new();
    for row in export_rows(db, &db.name(TABLE), "`file`, `count`", offset)? {
        let [file, bytes] = tally::db::cells(row);
        deltas.push(RecordCopy::new(
            file.bytes(),
            TAG,
            value_of(bytes.int()).to_vec(),
        ));
    }
    Ok(deltas)
}

fn health(site: &Site, _: &mut Db, findings: &mut Findings) -> Result<()> {
    let count = site.store.get(slot::EMPTY_DOWNLOADS);
    if count > 0 {
        findings.warn(TOPIC, format!("{count} downloads had no bytes"));
    }
    Ok(())
}
