//! `ceventlog`.

use super::kind;
use super::name::{Name, uid_of};
use super::row::Row;
use crate::db::{self, Db, Patience, Table, Value};
use crate::error::{Error, Failure, Result, quoted};
use crate::flush::{Deltas, Flusher, export_rows, prune_nothing};
use crate::site::Site;
use crate::store::Entry;
use crate::{trusted_time, values};

const READ: &str = "`cevent`, `alimit`, `period`, `t1`, `t2`, `t3`, `t4`, `t5`, `uid`";
pub const COLUMNS: [&str; 9] = [
    "uid", "cevent", "alimit", "period", "t1", "t2", "t3", "t4", "t5",
];

pub static DELTAS: Deltas = Deltas {
    name: "events",
    kind: kind::EVENT_DELTA,
    hits: None,
    tables: |_| vec![table()],
    write,
    describe: |delta| {
        format!(
            "changes to the event {} of user {}",
            quoted(&Row::of(delta).spelling),
            uid_of(&delta.key)
        )
    },
    export: |_, db, offset| {
        let delta = |row: &db::Row| {
            let event = read(row);
            Ok(Entry::new(
                Name::new(row[8].int(), &event.spelling)?.key().into(),
                0,
                Row::words(Some(&event), 0),
            ))
        };
        export_rows(db, "ceventlog", READ, offset)?
            .iter()
            .map(delta)
            .collect()
    },
    prune: prune_nothing,
};

pub fn table() -> Table {
    let columns = "`uid` BIGINT NOT NULL, `cevent` VARCHAR(64) NOT NULL{| COLLATE NOCASE CHECK (length(rtrim(`cevent`)) <= 64)}, \
                   `alimit` BIGINT, `period` BIGINT, `t1` BIGINT, `t2` BIGINT, `t3` BIGINT, `t4` BIGINT, `t5` BIGINT, \
                   PRIMARY KEY (`uid`, `cevent`)";
    Table::new("ceventlog", columns).kept_unless_asked()
}

fn read(row: &db::Row) -> Row {
    Row {
        spelling: row[0].bytes(),
        limit: row[1].int(),
        period: row[2].int(),
        times: std::array::from_fn(|n| row[3 + n].int()),
    }
}

/// The database's idea of an equal name comes first. Some collations are stricter than the store's, so the
/// user's other rows are then compared here.
pub fn find(db: &mut Db, name: &Name, lock: bool) -> Result<Option<Row>> {
    if str::from_utf8(name.spelling).is_err() {
        return Ok(None);
    }
    let exact = format!(
        "SELECT {READ} FROM `ceventlog` WHERE `uid` = ? AND `cevent` = ? {}",
        if lock { db.pick("FOR UPDATE", "") } else { "" }
    );
    let named = |db: &mut Db, spelling: &[u8]| match db
        .query(&exact, vec![name.uid.into(), Value::Text(spelling.into())])
    {
        Err(error) if error.failure() == Some(Failure::Content) => Ok(None), // The column cannot hold such a name.
        rows => Ok(rows?.first().map(read)),
    };
    if let Some(row) = named(db, name.spelling)? {
        return Ok(Some(row));
    }
    let others = db.query(
        "SELECT `cevent` FROM `ceventlog` WHERE `uid` = ? LIMIT 1000",
        values![name.uid],
    )?;
    let is_same = |spelling: &Vec<u8>| {
        Name::new(name.uid, spelling).is_ok_and(|other| other.key() == name.key())
    };
    others
        .iter()
        .map(|row| row[0].bytes())
        .find(is_same)
        .map_or(Ok(None), |spelling| named(db, &spelling))
}

/// Locks the row, which is inserted with zero times if it is missing.
pub fn lock_or_insert(db: &mut Db, name: &Name, limit: i64, period: i64) -> Result<Row> {
    if find(db, name, false)?.is_none() {
        let row = [
            values![name.uid],
            vec![Value::Text(name.spelling.into())],
            values![limit, period, 0, 0, 0, 0, 0],
        ]
        .concat();
        db.insert(
            "ceventlog",
            &COLUMNS,
            [row].into_iter(),
            &db.ignoring("uid"),
        )?;
    }
    find(db, name, true)?
        .ok_or_else(|| Error::database(Failure::Content, "ceventlog cannot hold this event's name"))
}

pub fn update(db: &mut Db, uid: i64, row: &Row) -> Result<()> {
    let sql = format!(
        "UPDATE `ceventlog` SET `t1` = ?, `t2` = ?, `t3` = ?, `t4` = ?, `t5` = ?, `alimit` = ?, `period` = ?{} \
         WHERE `uid` = ? AND `cevent` = ?",
        db.holding_still("ceventlog", &COLUMNS)?
    );
    let numbers = row
        .times
        .into_iter()
        .chain([row.limit, row.period, uid])
        .map(Value::Int);
    db.execute(
        &sql,
        numbers.chain([Value::Text(row.spelling.clone())]).collect(),
    )
    .map(drop)
}

fn write(site: &Site, db: &mut Db, deltas: &[Entry]) -> Result<u64> {
    // A time leaves its row for lying in the future only if both clocks say so.
    let now = trusted_time::of_database(site, db)?
        .0
        .max(site.clock().now().0);
    for delta in deltas {
        merge(db, delta, now)?;
    }
    Ok(0)
}

fn merge(db: &mut Db, delta: &Entry, now: i64) -> Result<()> {
    let changes = Row::of(delta);
    let name = Name::new(uid_of(&delta.key), &changes.spelling)?;
    let row = lock_or_insert(db, &name, changes.limit, changes.period)?;
    let merged = Row::merged(Some(row.clone()), delta, now);
    if merged == row {
        Ok(())
    } else {
        update(db, name.uid, &merged)
    }
}

/// Every row with its uid, this host's changes included.
pub fn list(site: &Site, patience: Patience) -> Result<Vec<(i64, Row)>> {
    let query =
        |db: &mut Db, _: &[Entry]| db.query(&format!("SELECT {READ} FROM `ceventlog`"), Vec::new());
    let deltas = || site.store.entries(kind::EVENT_DELTA);
    let mut view = crate::flush::read::Read {
        site,
        feature: &DELTAS,
        deltas: &deltas,
        query: &query,
    }
    .fresh(patience)?;
    let mut rows = std::collections::BTreeMap::new();
    for (uid, row) in view.stored.iter().map(|row| (row[8].int(), read(row))) {
        rows.insert(Name::new(uid, &row.spelling)?.key().to_vec(), row.clone());
    }
    view.unflushed.sort_by_key(|delta| delta.batch().is_none());
    for delta in &view.unflushed {
        let row = Row::merged(rows.remove(&delta.key), delta, site.now().0);
        rows.insert(delta.key.clone(), row);
    }
    Ok(rows
        .into_iter()
        .map(|(key, row)| (uid_of(&key), row))
        .collect())
}

/// An operator's edit, which this host sees at once. False if there is no such event.
pub fn edit(site: &Site, name: &Name, change: impl Fn(&mut Row)) -> Result<bool> {
    let flusher = Flusher::new(site, Patience::Full)?;
    flusher.flush_only(&DELTAS)?;
    let edit = |db: &mut Db| {
        let Some(mut row) = find(db, name, true)? else {
            return Ok(false);
        };
        change(&mut row);
        update(db, name.uid, &row).map(|()| true)
    };
    let exists = site.database(Patience::Full, |db| {
        db.with_tables(|| vec![table()], |db| db.transaction(edit))
    })?;
    site.store.change_flush_mark(kind::EVENT_DELTA);
    super::copy::refresh(site, name, Patience::Full).map(|()| exists)
}
