//! The table `tally_limits`, with a row for each shared value. What its `log` holds is up to the kind of limit.
//!
//! A limit swaps its row in one statement. A notification locks its own, in the transaction that queues its message.
//! Either way an admission rewrites the row, which is what makes two Galera nodes that admit at once conflict.

use super::swap::{Reply, Swap};
use super::value::{Address, Entry, GRACE, Name};
use crate::db::{ColumnType, Db, Dialect, Table, TableName, Value, cells, unless_missing};
use crate::error::{Error, Failure, Result};
use crate::flush::Pruning;
use crate::store::Kind;
use crate::time::{Seconds, UnixMillis};
use crate::{crash_point, values};

pub(super) const TABLE: TableName = TableName("tally_limits");
const PRIMARY_KEY: &[&str] = &["name", "kind", "period"];
pub(super) const HAS_PRIMARY_KEY: &str = "`name` = ? AND `kind` = ? AND `period` = ?";

pub(super) fn table() -> Table {
    Table::of(TABLE)
        .column("name", ColumnType::Binary(32))
        .column("kind", ColumnType::TinyInt)
        .column("period", ColumnType::BigInt)
        .column("log", ColumnType::MediumBlob)
        .column("suppressed", ColumnType::BigInt)
        .column("lapses", ColumnType::BigInt)
        .primary_key(PRIMARY_KEY)
        .indexed("lapses")
}

pub(super) fn primary_key(address: Address) -> Vec<Value> {
    values![&address.name[..], i64::from(address.kind), address.period.0]
}

/// Makes a swap, or without one reads the value.
pub(super) fn exchange(db: &mut Db, address: Address, swap: Option<&Swap>) -> Result<Reply> {
    db.require_writable()?;
    crash_point!("cluster-row-asked");
    db.with_tables(
        || vec![table()],
        |db| {
            let Some(swap) = swap else {
                return read(db, address);
            };
            match write(db, address, swap) {
                Ok(Some(reply)) => Ok(reply),
                Err(error) if !has_lost_a_race(&error) => Err(error),
                _ => read(db, address),
            }
        },
    )
}

fn has_lost_a_race(error: &Error) -> bool {
    matches!(
        error.failure(),
        Some(Failure::Duplicate | Failure::Conflict)
    )
}

fn read(db: &mut Db, address: Address) -> Result<Reply> {
    let (table, now) = (db.name(TABLE), now_in_sql(db));
    let row = format!("FROM `{table}` WHERE {HAS_PRIMARY_KEY}");
    let select = match db.dialect() {
        Dialect::Postgres => format!("SELECT {now}, (SELECT `log` {row})"),
        // The lock ends with the statement. It has a proxy ask the primary, and waits out a swap that is under way.
        _ => format!("SELECT {now}, MAX(`log`) {row} FOR UPDATE"),
    };
    let deadline = db.wait.deadline();
    let rows = loop {
        match db.query_bare(&select, primary_key(address)) {
            // Galera aborts a locking read that is in the way of another node's commit.
            Err(error) if has_lost_a_race(&error) && !deadline.passed() => {}
            rows => break rows?,
        }
    };
    let [now, log] = cells(rows.concat());
    Ok(found(&now, &log))
}

/// None if the swap has failed, and the database has not said what is there.
fn write(db: &mut Db, address: Address, swap: &Swap) -> Result<Option<Reply>> {
    let (table, now) = (db.name(TABLE), now_in_sql(db));
    let is_postgres = db.dialect() == Dialect::Postgres;
    let key = primary_key(address);
    let new = values![&swap.value[..], swap.kept_until.0];
    let in_time = values![swap.earliest.0, swap.latest.0];
    let is_in_time = format!("{now} BETWEEN ? AND ?");
    let (change, mut parameters) = match &swap.expected {
        Some(expected) => (
            format!(
                "UPDATE `{table}` SET `log` = ?, `lapses` = GREATEST(`lapses`, ?) \
                 WHERE {HAS_PRIMARY_KEY} AND `log` = ? AND {is_in_time}"
            ),
            [new, key.clone(), values![&expected[..]], in_time].concat(),
        ),
        None if is_postgres => (
            format!(
                "INSERT INTO `{table}` SELECT ?, ?, ?, ?, 0, ? WHERE {is_in_time} ON CONFLICT DO NOTHING"
            ),
            [key.clone(), new, in_time].concat(),
        ),
        None => (
            format!("INSERT INTO `{table}` SELECT ?, ?, ?, ?, 0, ? FROM DUAL WHERE {is_in_time}"),
            [key.clone(), new, in_time].concat(),
        ),
    };
    if !is_postgres {
        let is_stored = db.execute(&change, parameters)? == 1;
        return Ok(is_stored.then_some(Reply::Stored));
    }
    let select = format!(
        "WITH swapped AS ({change} RETURNING 1) \
         SELECT EXISTS (SELECT FROM swapped), {now}, (SELECT `log` FROM `{table}` WHERE {HAS_PRIMARY_KEY})"
    );
    parameters.extend(key);
    let [is_stored, now, log] = cells(db.query_bare(&select, parameters)?.concat());
    Ok(Some(match is_stored.int() {
        0 => found(&now, &log),
        _ => Reply::Stored,
    }))
}

fn found(now: &Value, log: &Value) -> Reply {
    Reply::Found {
        value: (*log != Value::Null).then(|| log.bytes()),
        now: UnixMillis(now.int()),
    }
}

/// A row that the current transaction has locked, as it was read.
pub struct SharedRow {
    /// The database's time when the row was locked.
    pub now: UnixMillis,
    pub log: Vec<u8>,
    pub suppressed: u64,
    primary_key: Vec<Value>,
}

impl SharedRow {
    /// Locks the row, which is inserted empty if it is missing.
    pub fn lock(db: &mut Db, kind: Kind, key: &[u8], period: Seconds) -> Result<Self> {
        let table = db.name(TABLE);
        let primary_key = primary_key(Address::new(kind, key, period));

        // Inserting first takes the row's lock whether or not it existed, without locking the gap around it.
        let on_duplicate = db.dialect().locking_existing_row(PRIMARY_KEY);
        let insert = format!("INSERT INTO `{table}` VALUES (?, ?, ?, '', 0, 0) {on_duplicate}");
        db.execute(&insert, primary_key.clone())?;

        let now = now_in_sql(db);
        let select =
            format!("SELECT {now}, `log`, `suppressed` FROM `{table}` WHERE {HAS_PRIMARY_KEY}");
        let mut rows = db.query(&db.dialect().locking(&select), primary_key.clone())?;
        let Some(row) = rows.pop() else {
            return Err(Error::database(
                Failure::Conflict,
                "a limit's row was deleted while in use",
            ));
        };
        crash_point!("cluster-row-locked");

        let [now, log, suppressed] = cells(row);
        Ok(Self {
            now: UnixMillis(now.int()),
            log: log.bytes(),
            suppressed: suppressed.int() as u64,
            primary_key,
        })
    }

    pub fn save(
        &self,
        db: &mut Db,
        log: &[u8],
        suppressed: u64,
        expires_at: UnixMillis,
    ) -> Result<()> {
        let table = db.name(TABLE);
        let update = format!(
            "UPDATE `{table}` SET `log` = ?, `suppressed` = ?, `lapses` = ? WHERE {HAS_PRIMARY_KEY}"
        );
        let mut parameters = values![log, suppressed as i64, (expires_at + GRACE.millis()).0];
        parameters.extend_from_slice(&self.primary_key);
        db.execute(&update, parameters)?;
        Ok(())
    }
}

pub(super) fn read_all(db: &mut Db, name: Name) -> Result<Vec<Entry>> {
    read_where(db, "`name` = ?", values![&name[..]])
}

pub(super) fn search(db: &mut Db, kind: Kind, parts: &[&[u8]]) -> Result<Vec<Entry>> {
    let holds_each = " AND POSITION(? IN `log`) > 0".repeat(parts.len());
    let mut parameters = values![i64::from(kind.number())];
    parameters.extend(parts.iter().map(|&part| Value::from(part)));
    read_where(db, &format!("`kind` = ?{holds_each}"), parameters)
}

fn read_where(db: &mut Db, condition: &str, parameters: Vec<Value>) -> Result<Vec<Entry>> {
    let (table, now) = (db.name(TABLE), now_in_sql(db));
    let select = format!("SELECT {now}, `name`, `period`, `log` FROM `{table}` WHERE {condition}");
    let rows = unless_missing(db.query(&select, parameters))?.unwrap_or_default();
    let entry = |row| {
        let [now, name, period, log] = cells(row);
        Some(Entry {
            name: name.as_bytes().try_into().ok()?,
            period: Seconds(period.int()),
            value: log.bytes(),
            now: UnixMillis(now.int()),
        })
    };
    Ok(rows.into_iter().filter_map(entry).collect())
}

pub(super) fn delete(db: &mut Db, name: Name) -> Result<()> {
    let table = db.name(TABLE);
    let delete = format!("DELETE FROM `{table}` WHERE `name` = ?");
    db.execute(&delete, values![&name[..]])?;
    Ok(())
}

/// Deletes the rows that have expired.
pub(super) fn prune(db: &mut Db, pruning: Pruning) -> Result<()> {
    let now = pruning.now.millis();
    db.prune(
        &db.name(TABLE),
        "`lapses` < ?",
        values![now.0],
        pruning.deadline,
    )
}

/// Logs are shared only on a server, since with SQLite there is only one host.
pub(super) fn now_in_sql(db: &Db) -> &'static str {
    let now = db.dialect().server_millis();
    now.expect("a server has a clock of its own")
}
