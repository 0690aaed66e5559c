//! Messages that were queued in a deciding transaction, on their way to some host's own outbox.
//!
//! The host that decided fetches them at the end of the request. If that host dies first, any other takes them
//! over a minute later. A row is deleted only once its message is safe on a host's disk.
//!
//! Hosts of several releases share the tables. A row that this release cannot read is neither claimed nor deleted.

#[cfg(test)]
mod tests;

use super::slot;
use crate::db::{ColumnType, Db, Row, Table, TableName, WaitBudget, cells};
use crate::error::{Error, Result};
use crate::outbox::{self, Channel, Delivery, Message, Occasion, Progress, webhook};
use crate::site::{Site, last_start};
use crate::store::BackOffScope;
use crate::time::{Millis, Seconds};
use crate::{crash_point, values};
use std::time::Duration;

const ORPHANED_AFTER: Millis = Seconds::MINUTE.millis();
const ROWS_AT_A_TIME: usize = 20;

fn table_name(channel: Channel) -> TableName {
    match channel {
        Channel::Mail => TableName("tally_outbox"),
        Channel::Webhooks => TableName("tally_webhooks"),
    }
}

/// `host` has queued or claimed the row, and `at` says when, in Unix milliseconds. `mail` holds the message.
pub fn table(channel: Channel) -> Table {
    Table::of(table_name(channel))
        .key("id", ColumnType::BigInt)
        .column("host", ColumnType::BigInt)
        .column("at", ColumnType::BigInt)
        .column("mail", ColumnType::MediumBlob)
}

pub fn tables() -> Vec<Table> {
    Channel::ALL.map(table).into()
}

/// A site that has no webhooks need not have their table, nor any right to it.
pub fn channels_in_use(site: &Site) -> &'static [Channel] {
    let has_webhooks = !site.settings.webhooks.is_empty() || site.store.get(slot::USES_WEBHOOKS);
    if has_webhooks {
        &Channel::ALL
    } else {
        &[Channel::Mail]
    }
}

/// Queues a message as part of the caller's transaction.
pub fn queue(site: &Site, db: &mut Db, message: &Message) -> Result<()> {
    let now = now_in_sql(site, db);
    for (channel, copy) in message.copies_to_queue(site) {
        if channel == Channel::Webhooks {
            site.store.set(slot::USES_WEBHOOKS, true);
        }
        let table = db.name(table_name(channel));
        let sql = format!("INSERT INTO `{table}` VALUES (?, ?, {now}, ?)");
        let row = values![copy.id as i64, site.host_id(), &copy.encode_whole()[..]];
        db.execute(&sql, row)?;
    }
    site.note_message(|| message.for_a_test());
    Ok(())
}

/// In Unix milliseconds, by the database's clock if it has one.
fn now_in_sql(site: &Site, db: &Db) -> String {
    match db.dialect().server_millis() {
        Some(sql) => sql.into(),
        None => site.now().millis().to_string(),
    }
}

/// To be called once a transaction that queued mail has committed, or may have.
pub fn announce(site: &Site) {
    site.store.set(slot::HAS_MAIL, true);
    site.owe(outbox::slot::DELIVERING);
}

#[inline]
pub fn is_waiting(site: &Site) -> bool {
    site.store.get(slot::HAS_MAIL)
}

/// Fetches what this host has queued in the database, and delivers all that is due. Only a caller who has
/// asked waits for the webhooks.
pub fn fetch_and_deliver(site: &Site, budget: WaitBudget, occasion: Occasion) -> Delivery {
    if is_waiting(site) {
        // As a page would, so that a database that is away is not tried by every request.
        if let Err(error) = fetch(site, WaitBudget::Page, outbox::wait_for_another(budget)) {
            site.fault(&error);
        }
    }
    webhook::dispatch(site, occasion);
    let mut delivery = outbox::deliver(site, budget, occasion, last_start(budget));
    if occasion == Occasion::Asked {
        delivery.add(webhook::wait_for_senders(webhook::UNTIL_DONE));
    }
    delivery
}

/// Moves this host's rows, and orphaned ones, into the store. `wait` is for another process that is doing so.
pub fn fetch(site: &Site, budget: WaitBudget, wait: Duration) -> Result<()> {
    let Some(_job_lock) = site.store.hold(slot::FETCHING, wait) else {
        return Ok(());
    };
    loop {
        let was_waiting = site.store.swap(slot::HAS_MAIL, false);
        let mut channels = channels_in_use(site).iter();
        if let Err(error) =
            channels.try_for_each(|&channel| go_through_the_table(site, channel, budget))
        {
            // A store with no room is tried again by the next flush, and not by every request.
            if was_waiting && !matches!(error, Error::Full(_)) {
                site.store.set(slot::HAS_MAIL, true);
            }
            return Err(error);
        }
        // Whoever announced a mail meanwhile found the job lock taken.
        if !is_waiting(site) {
            return Ok(());
        }
    }
}

/// Goes once through the ids, so that the rows that it leaves never keep it from those behind them.
fn go_through_the_table(site: &Site, channel: Channel, budget: WaitBudget) -> Result<()> {
    let mut next = Some(i64::MIN);
    while let Some(after_id) = next {
        let ask = || site.database(budget, |db| fetch_chunk(site, db, channel, after_id));
        next = site.with_back_off(BackOffScope::Decisions, budget, ask)?;
    }
    Ok(())
}

/// The rows of one query.
struct Chunk {
    /// Those that this release can read, each with the id of its row.
    messages: Vec<(i64, Message)>,
    /// The last row's id, if there may be more rows.
    goes_on_after: Option<i64>,
}

impl Chunk {
    fn of(rows: Vec<Row>) -> Self {
        let is_full = rows.len() == ROWS_AT_A_TIME;
        let mut messages = Vec::new();
        let mut last_id = None;
        for row in rows {
            let [id, bytes] = cells(row);
            if let Some(message) = Message::decode_whole(&bytes.bytes()) {
                messages.push((id.int(), message));
            }
            last_id = Some(id.int());
        }
        Self {
            messages,
            goes_on_after: if is_full { last_id } else { None },
        }
    }
}

/// Fetches the first rows after `after_id`. Returns the id to go on after, if there may be more.
fn fetch_chunk(site: &Site, db: &mut Db, channel: Channel, after_id: i64) -> Result<Option<i64>> {
    let table = db.name(table_name(channel));
    if !db.has_table(&table)? {
        return Ok(None);
    }
    let host = site.host_id();
    let now = now_in_sql(site, db);
    // A row from the future was queued under a wrong clock, and would otherwise wait for that time to come.
    let is_orphaned = format!("ABS(`at` - {now}) > {ORPHANED_AFTER}");
    let select = format!(
        "SELECT `id`, `mail` FROM `{table}` WHERE `id` > ? AND (`host` = ? OR {is_orphaned}) \
         ORDER BY `id` LIMIT {ROWS_AT_A_TIME}"
    );

    // Mostly there is nothing, which takes no lock to find out.
    let rows = db.query(&select, values![after_id, host])?;
    let row_count = rows.len();
    let seen = Chunk::of(rows);
    if seen.messages.len() < row_count {
        site.fault(&Error::Loss(format!(
            "a mail in {table} waits for a host with the newer Tally that queued it; upgrade Tally"
        )));
    }
    if seen.messages.is_empty() {
        return Ok(seen.goes_on_after);
    }

    let locking_select = db.dialect().locking(&select);
    let claim = format!("UPDATE `{table}` SET `host` = ?, `at` = {now} WHERE `id` = ?");
    let claimed = db.transaction(|db| {
        let chunk = Chunk::of(db.query(&locking_select, values![after_id, host])?);
        for &(id, _) in &chunk.messages {
            db.execute(&claim, values![host, id])?;
        }
        Ok(chunk)
    })?;
    move_to_the_store(site, db, channel, &claimed)?;
    Ok(claimed.goes_on_after)
}

fn move_to_the_store(site: &Site, db: &mut Db, channel: Channel, claimed: &Chunk) -> Result<()> {
    let table = db.name(table_name(channel));
    for (_, message) in &claimed.messages {
        outbox::queue::queue_alone(site, channel, message, Progress::default())?;
    }
    site.store.sync()?;
    crash_point!("mail-fetched");
    let delete = format!("DELETE FROM `{table}` WHERE `id` = ?");
    db.transaction(|db| {
        for &(id, _) in &claimed.messages {
            db.execute(&delete, values![id])?;
        }
        Ok(())
    })
}
