//! One key's row of `tally_digests`: the calls that all hosts have held back, and the last one's message.
//!
//! A host holds calls in its own store for a moment, and then hands them over. The row keeps a *receipt* for each host,
//! so a hand-over can be repeated after a kill, or made by two processes at once, and counts each call once.

use super::shared_log::SUPPRESSED_KEPT;
use super::value::{Name, name_of};
use crate::db::{ColumnType, Db, Table, TableName, Value, cells};
use crate::error::{Error, Failure, Result};
use crate::flush::Pruning;
use crate::outbox::Message;
use crate::outbox::digest::Digest;
use crate::time::{Seconds, UnixMillis};
use crate::values;
use serde::{Deserialize, Serialize};

const TABLE: TableName = TableName("tally_digests");
const DUE_AT_A_TIME: usize = 100;

/// `due` is in Unix milliseconds. It says when the digest may go or, if none is `held`, when the row may.
pub fn table() -> Table {
    Table::of(TABLE)
        .key("name", ColumnType::Binary(32))
        .column("held", ColumnType::BigInt)
        .column("due", ColumnType::BigInt)
        .column("notification", ColumnType::MediumBlob)
        .column("message", ColumnType::MediumBlob)
        .column("receipts", ColumnType::MediumBlob)
        .indexed("due")
}

/// What a host needs to send a digest that it has never heard of. Stored with postcard.
#[derive(Clone, Serialize, Deserialize)]
pub struct Notification {
    /// As the store holds it.
    pub key: Vec<u8>,
    pub limit: u32,
    pub period: Seconds,
}

/// So many calls of this digest of this host have been counted. A list of these is stored with postcard.
#[derive(Serialize, Deserialize)]
struct Receipt {
    host: i64,
    serial: u64,
    counted: u64,
    /// In Unix milliseconds.
    at: i64,
}

/// A row that the current transaction has locked.
pub struct SharedDigest {
    name: Value,
    held: u64,
    message: Option<Message>,
    receipts: Vec<Receipt>,
}

impl SharedDigest {
    /// Locks the row, which is inserted empty if it is missing.
    pub fn lock(db: &mut Db, key: &[u8]) -> Result<Self> {
        let table = db.name(TABLE);
        let name = Value::from(&name_of(key)[..]);
        let on_duplicate = db.dialect().locking_existing_row(&["name"]);
        let insert = format!("INSERT INTO `{table}` VALUES (?, 0, 0, '', '', '') {on_duplicate}");
        db.execute(&insert, vec![name.clone()])?;

        let select =
            format!("SELECT `held`, `message`, `receipts` FROM `{table}` WHERE `name` = ?");
        let Some(row) = db
            .query(&db.dialect().locking(&select), vec![name.clone()])?
            .pop()
        else {
            return Err(Error::database(
                Failure::Conflict,
                "a digest's row was deleted while in use",
            ));
        };
        let [held, message, receipts] = cells(row);
        let digest = Self {
            name,
            held: held.int() as u64,
            message: Message::decode_whole(&message.bytes()),
            receipts: postcard::from_bytes(&receipts.bytes()).unwrap_or_default(),
        };
        if digest.held > 0 && digest.message.is_none() {
            return Err(Error::Loss(format!(
                "a digest in {table} waits for a host with the newer Tally that held it; upgrade Tally"
            )));
        }
        Ok(digest)
    }

    /// Counts those calls of a host's digest that the row has not counted yet.
    pub fn take_in(&mut self, digest: Digest, message: &Message, now: UnixMillis) {
        let mut counted = digest.handed_over;
        if let Some(receipt) = self
            .receipts
            .iter()
            .find(|receipt| receipt.host == digest.host)
        {
            // A host begins a digest only once the last has ended, so this one is a slow process's old copy.
            if receipt.serial > digest.serial {
                return;
            }
            if receipt.serial == digest.serial {
                counted = counted.max(receipt.counted);
            }
        }
        if digest.held <= counted {
            return;
        }
        self.held = self.held.saturating_add(digest.held - counted);
        let is_later = |last: &Message| last.origin.written_at <= message.origin.written_at;
        if self.message.as_ref().is_none_or(is_later) {
            self.message = Some(message.clone());
        }

        let long_ago = now - SUPPRESSED_KEPT.millis();
        self.receipts
            .retain(|receipt| receipt.host != digest.host && receipt.at > long_ago.0);
        self.receipts.push(Receipt {
            host: digest.host,
            serial: digest.serial,
            counted: digest.held,
            at: now.0,
        });
    }

    /// Counts a call that is being made now.
    pub fn add(&mut self, message: &Message) {
        self.held = self.held.saturating_add(1);
        self.message = Some(message.clone());
    }

    /// None if no call is held.
    pub fn message(&self) -> Option<&Message> {
        self.message.as_ref()
    }

    /// Empties it, and returns how many calls it stood for.
    pub fn take(&mut self) -> u64 {
        self.message = None;
        std::mem::take(&mut self.held)
    }

    /// `free_at` is when the limit allows the next message.
    pub fn save(
        &self,
        db: &mut Db,
        notification: &Notification,
        free_at: UnixMillis,
    ) -> Result<()> {
        let (due, notification, message) = match &self.message {
            Some(message) => (
                free_at.0,
                postcard::to_stdvec(notification).unwrap_or_default(),
                message.encode_whole(),
            ),
            None => (self.receipts_expire_at(), Vec::new(), Vec::new()),
        };
        let receipts = postcard::to_stdvec(&self.receipts).unwrap_or_default();
        let table = db.name(TABLE);
        let update = format!(
            "UPDATE `{table}` SET `held` = ?, `due` = ?, `notification` = ?, `message` = ?, `receipts` = ? WHERE `name` = ?"
        );
        let mut parameters = values![
            self.held as i64,
            due,
            &notification[..],
            &message[..],
            &receipts[..]
        ];
        parameters.push(self.name.clone());
        db.execute(&update, parameters)?;
        Ok(())
    }

    fn receipts_expire_at(&self) -> i64 {
        let newest = self.receipts.iter().map(|receipt| receipt.at).max();
        newest
            .unwrap_or(0)
            .saturating_add(SUPPRESSED_KEPT.millis().0)
    }
}

/// Some of the notifications whose digests may go now, whichever host held them.
pub fn due(db: &mut Db) -> Result<Vec<Notification>> {
    let table = db.name(TABLE);
    let now = super::shared_row::now_in_sql(db);
    let select = format!(
        "SELECT `notification` FROM `{table}` WHERE `due` <= {now} AND `held` > 0 ORDER BY `due` LIMIT {DUE_AT_A_TIME}"
    );
    let rows = unless_unused(db.query(&select, Vec::new()))?;
    let read = |row| {
        let [notification] = cells(row);
        postcard::from_bytes(&notification.bytes()).ok()
    };
    Ok(rows.into_iter().filter_map(read).collect())
}

pub fn delete(db: &mut Db, name: Name) -> Result<()> {
    let table = db.name(TABLE);
    let delete = format!("DELETE FROM `{table}` WHERE `name` = ?");
    let outcome = db.recovering(|db| db.execute(&delete, values![&name[..]]));
    unless_unused(outcome.map(drop))
}

/// Deletes the rows that hold nothing but old receipts.
pub(super) fn prune(db: &mut Db, pruning: Pruning) -> Result<()> {
    let now = values![pruning.now.millis().0];
    unless_unused(db.prune(
        &db.name(TABLE),
        "`due` < ? AND `held` = 0",
        now,
        pruning.deadline,
    ))
}

/// A site that makes no digests need not have the table, nor any right to it.
fn unless_unused<T: Default>(outcome: Result<T>) -> Result<T> {
    match outcome.as_ref().map_err(Error::failure) {
        Err(Some(Failure::MissingTable | Failure::Schema)) => Ok(T::default()),
        _ => outcome,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::outbox::tests::{mail_site, new_mail};

    #[test]
    fn a_hand_over_counts_once_however_often_and_late_it_comes() {
        let site = mail_site();
        let mut row = SharedDigest {
            name: Value::Null,
            held: 0,
            message: None,
            receipts: Vec::new(),
        };
        let [first, second] = [Digest::new(&site), Digest::new(&site)];
        let [early, late] = ["early", "late"].map(|subject| {
            std::thread::sleep(std::time::Duration::from_millis(1));
            new_mail(&site, subject)
        });
        let mut hand_over = |mut digest: Digest, host, held, message| {
            (digest.host, digest.held) = (host, held);
            row.take_in(digest, message, site.now().millis());
            (row.held, row.message().unwrap().subject.clone())
        };
        assert_eq!(hand_over(first, 1, 3, &early), (3, "early".into()));
        assert_eq!(hand_over(first, 1, 3, &early).0, 3);
        assert_eq!(hand_over(first, 1, 5, &early).0, 5);
        assert_eq!(hand_over(first, 1, 4, &early).0, 5);
        assert_eq!(hand_over(second, 1, 1, &late), (6, "late".into()));
        assert_eq!(hand_over(first, 1, 5, &early).0, 6);
        assert_eq!(hand_over(first, 2, 10, &early), (16, "late".into()));
    }
}
