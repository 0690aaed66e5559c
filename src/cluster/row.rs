//! The row that holds one key's log for the whole cluster.
//!
//! Every admission rewrites this one row. That is what makes two Galera nodes that admit at once conflict,
//! so that one of them tries again.

use super::NOW;
use crate::day::DAY;
use crate::db::{Db, Table, Value};
use crate::error::{Error, Failure, Result};
use crate::store::Kind;
use crate::values;
use sha2::{Digest, Sha256};

pub const TABLE: &str = "tally_limits";
const KEY: &str = "`name` = ? AND `kind` = ? AND `period` = ?";
/// How long a count of suppressed mail waits for the next mail.
pub const SUPPRESSED_KEPT: i64 = 90 * DAY;

pub fn table() -> Table {
    let columns = "`name` BINARY(32) NOT NULL, `kind` TINYINT NOT NULL, `period` BIGINT NOT NULL, `log` MEDIUMBLOB NOT NULL, \
                   `suppressed` BIGINT NOT NULL, `lapses` BIGINT NOT NULL, PRIMARY KEY (`name`, `kind`, `period`)";
    Table::new(TABLE, columns).indexed("lapses")
}

pub struct Row {
    /// The database's time, in milliseconds.
    pub now: i64,
    /// Millisecond and cost of each admission, oldest first.
    pub log: Vec<(i64, u32)>,
    pub suppressed: u64,
    key: Vec<Value>,
    period: i64,
    as_read: (Vec<u8>, u64),
}

fn name(key: &[u8]) -> Value {
    Sha256::digest(key)[..].into()
}

impl Row {
    /// Inserting first takes the row's lock whether or not it existed, without locking the gap around it.
    pub fn lock(db: &mut Db, kind: Kind, key: &[u8], period: u32) -> Result<Self> {
        let key = vec![
            name(key),
            i64::from(kind.number()).into(),
            i64::from(period).into(),
        ];
        db.execute(
            &format!(
                "INSERT INTO `{TABLE}` VALUES (?, ?, ?, '', 0, 0) {}",
                db.ignoring("period")
            ),
            key.clone(),
        )?;
        let rows = db.query(
            &format!("SELECT {NOW}, `log`, `suppressed` FROM `{TABLE}` WHERE {KEY} FOR UPDATE"),
            key.clone(),
        )?;
        let row = rows.first().ok_or_else(|| {
            Error::database(Failure::Conflict, "a limit's row was deleted while in use")
        })?;
        crate::crash_point!("cluster-row-locked");
        let as_read = (row[1].bytes(), row[2].int() as u64);
        Ok(Self {
            now: row[0].int(),
            log: decode(&as_read.0),
            suppressed: as_read.1,
            key,
            period: period.into(),
            as_read,
        })
    }

    /// Writes nothing if nothing has changed.
    pub fn save(&self, db: &mut Db) -> Result<()> {
        let log: Vec<u8> = self
            .log
            .iter()
            .flat_map(|(time, cost)| (time << 16 | i64::from(*cost)).to_le_bytes())
            .collect();
        if (&log, self.suppressed) == (&self.as_read.0, self.as_read.1) {
            return Ok(());
        }
        let lapses = self.now
            + 1000
                * (self.period + 60).max(if self.suppressed == 0 {
                    0
                } else {
                    SUPPRESSED_KEPT
                });
        let parameters = [
            values![&log[..], self.suppressed as i64, lapses],
            self.key.clone(),
        ]
        .concat();
        db.execute(
            &format!("UPDATE `{TABLE}` SET `log` = ?, `suppressed` = ?, `lapses` = ? WHERE {KEY}"),
            parameters,
        )
        .map(drop)
    }
}

fn decode(log: &[u8]) -> Vec<(i64, u32)> {
    log.as_chunks()
        .0
        .iter()
        .map(|item| i64::from_le_bytes(*item))
        .map(|item| (item >> 16, u32::from(item as u16)))
        .collect()
}

/// The period and the cost now in use, for each of a key's rows.
pub fn usage(db: &mut Db, key: &[u8]) -> Result<Vec<(i64, u32)>> {
    let sql = format!("SELECT {NOW}, `period`, `log` FROM `{TABLE}` WHERE `name` = ?");
    let rows = if db.has_table(TABLE)? {
        db.query(&sql, vec![name(key)])?
    } else {
        Vec::new()
    };
    let used = |row: &[Value]| {
        decode(&row[2].bytes())
            .iter()
            .filter(|item| item.0 > row[0].int() - row[1].int() * 1000)
            .map(|item| item.1)
            .sum()
    };
    Ok(rows.iter().map(|row| (row[1].int(), used(row))).collect())
}

pub fn delete(db: &mut Db, key: &[u8]) -> Result<()> {
    db.execute(
        &format!("DELETE FROM `{TABLE}` WHERE `name` = ?"),
        vec![name(key)],
    )
    .map(drop)
}
