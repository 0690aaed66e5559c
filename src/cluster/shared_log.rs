//! A notification's sliding log and its count of suppressed messages, for the whole cluster.

use super::admission::{self, Admission};
use super::shared_row::SharedRow;
use crate::db::Db;
use crate::error::Result;
use crate::store::Kind;
use crate::time::{Seconds, UnixMillis};

/// How long a count of suppressed mail waits for the next mail.
pub const SUPPRESSED_KEPT: Seconds = Seconds::days(90);

/// A log whose row the current transaction has locked. Change its public fields, and then save it.
pub struct SharedLog {
    /// The database's time when the row was locked.
    pub now: UnixMillis,
    /// Oldest first.
    pub admissions: Vec<Admission>,
    /// The messages held back since the last one that was sent.
    pub suppressed: u64,
    period: Seconds,
    row: SharedRow,
}

impl SharedLog {
    pub fn lock(db: &mut Db, kind: Kind, key: &[u8], period: Seconds) -> Result<Self> {
        let row = SharedRow::lock(db, kind, key, period)?;
        Ok(Self {
            now: row.now,
            admissions: admission::decode(&row.log),
            suppressed: row.suppressed,
            period,
            row,
        })
    }

    /// Writes nothing if nothing has changed.
    pub fn save(&self, db: &mut Db) -> Result<()> {
        let log = admission::encode(&self.admissions);
        if log == self.row.log && self.suppressed == self.row.suppressed {
            return Ok(());
        }
        let mut kept_for = self.period;
        if self.suppressed != 0 {
            kept_for = kept_for.max(SUPPRESSED_KEPT);
        }
        self.row
            .save(db, &log, self.suppressed, self.now + kept_for.millis())
    }
}
