//! One key's sliding log for the whole cluster, which is a row of `tally_limits`.
//!
//! Every admission rewrites this one row. That is what makes two Galera nodes that admit at once conflict,
//! so that one of them tries again.

use super::admission::{self, Admission};
use crate::db::{ColumnType, Db, Dialect, Table, TableName, Value, cells};
use crate::error::{Error, Failure, Result};
use crate::flush::Pruning;
use crate::store::Kind;
use crate::time::{Seconds, UnixMillis};
use crate::{crash_point, values};
use sha2::{Digest, Sha256};

const TABLE: TableName = TableName("tally_limits");
const HAS_PRIMARY_KEY: &str = "`name` = ? AND `kind` = ? AND `period` = ?";
/// How long a count of suppressed mail waits for the next mail.
pub const SUPPRESSED_KEPT: Seconds = Seconds::days(90);
/// How long a row is kept after its last admission has stopped counting.
const GRACE: Seconds = Seconds::MINUTE;

pub(super) fn table() -> Table {
    Table::of(TABLE)
        .column("name", ColumnType::Binary(32))
        .column("kind", ColumnType::TinyInt)
        .column("period", ColumnType::BigInt)
        .column("log", ColumnType::MediumBlob)
        .column("suppressed", ColumnType::BigInt)
        .column("lapses", ColumnType::BigInt)
        .primary_key(&["name", "kind", "period"])
        .indexed("lapses")
}

/// A log whose row the current transaction has locked. Change its public fields, and then save it.
pub struct SharedLog {
    /// The database's time when the row was locked.
    pub now: UnixMillis,
    /// Oldest first.
    pub admissions: Vec<Admission>,
    /// For a notification, the mails held back since the last one that was sent.
    pub suppressed: u64,
    primary_key: Vec<Value>,
    period: Seconds,
    as_read: Contents,
}

/// The columns that a decision can change.
#[derive(PartialEq)]
struct Contents {
    log: Vec<u8>,
    suppressed: u64,
}

impl SharedLog {
    /// Locks the row, which is inserted empty if it is missing.
    pub fn lock(db: &mut Db, kind: Kind, key: &[u8], period: Seconds) -> Result<Self> {
        let table = db.name(TABLE);
        let primary_key = values![name_of(key), i64::from(kind.number()), period.0];

        // Inserting first takes the row's lock whether or not it existed, without locking the gap around it.
        let on_duplicate = db.dialect().keeping_existing_row("period");
        let insert = format!("INSERT INTO `{table}` VALUES (?, ?, ?, '', 0, 0) {on_duplicate}");
        db.execute(&insert, primary_key.clone())?;

        let now = now_in_sql();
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
        let as_read = Contents {
            log: log.bytes(),
            suppressed: suppressed.int() as u64,
        };
        Ok(Self {
            now: UnixMillis(now.int()),
            admissions: admission::decode(&as_read.log),
            suppressed: as_read.suppressed,
            primary_key,
            period,
            as_read,
        })
    }

    /// Writes nothing if nothing has changed.
    pub fn save(&self, db: &mut Db) -> Result<()> {
        let table = db.name(TABLE);
        let contents = Contents {
            log: admission::encode(&self.admissions),
            suppressed: self.suppressed,
        };
        if contents == self.as_read {
            return Ok(());
        }
        let update = format!(
            "UPDATE `{table}` SET `log` = ?, `suppressed` = ?, `lapses` = ? WHERE {HAS_PRIMARY_KEY}"
        );
        let mut parameters = values![
            &contents.log[..],
            contents.suppressed as i64,
            self.lapses_at().0
        ];
        parameters.extend_from_slice(&self.primary_key);
        db.execute(&update, parameters)?;
        Ok(())
    }

    fn lapses_at(&self) -> UnixMillis {
        let mut kept_for = self.period + GRACE;
        if self.suppressed != 0 {
            kept_for = kept_for.max(SUPPRESSED_KEPT);
        }
        self.now + kept_for.millis()
    }
}

/// How much of one of a key's logs is in use.
pub struct Usage {
    pub period: Seconds,
    /// The cost of the admissions that still count.
    pub used: u32,
}

/// One answer for each of the key's logs. It locks nothing.
pub fn usage(db: &mut Db, key: &[u8]) -> Result<Vec<Usage>> {
    let table = db.name(TABLE);
    if !db.has_table(&table)? {
        return Ok(Vec::new());
    }
    let now = now_in_sql();
    let select = format!("SELECT {now}, `period`, `log` FROM `{table}` WHERE `name` = ?");
    let mut usages = Vec::new();
    for row in db.query(&select, vec![name_of(key)])? {
        let [now, period, log] = cells(row);
        let period = Seconds(period.int());
        let horizon = UnixMillis(now.int()) - period.millis();
        let mut used = 0;
        for admission in admission::decode(&log.bytes()) {
            if admission.time > horizon {
                used += admission.cost;
            }
        }
        usages.push(Usage { period, used });
    }
    Ok(usages)
}

/// Deletes all of a key's logs.
pub fn delete(db: &mut Db, key: &[u8]) -> Result<()> {
    let table = db.name(TABLE);
    let delete = format!("DELETE FROM `{table}` WHERE `name` = ?");
    db.execute(&delete, vec![name_of(key)])?;
    Ok(())
}

/// Deletes the logs that have lapsed.
pub(super) fn prune(db: &mut Db, pruning: Pruning) -> Result<()> {
    let now = pruning.now.millis();
    db.prune(
        &db.name(TABLE),
        "`lapses` < ?",
        values![now.0],
        pruning.deadline,
    )
}

/// The table holds a key's hash, and never the key.
fn name_of(key: &[u8]) -> Value {
    Sha256::digest(key)[..].into()
}

/// Logs are shared only on MySQL, since with SQLite there is only one host.
fn now_in_sql() -> &'static str {
    Dialect::MySql
        .server_millis()
        .expect("MySQL has a clock of its own")
}
