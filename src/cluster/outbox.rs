//! Mail that was queued in a deciding transaction, on its way to some host's own outbox.
//!
//! The host that decided fetches it at the end of the request. If that host dies first, any other takes it
//! over a minute later. A row is deleted only once its mail is safe on a host's disk.

use super::NOW;
use super::slot;
use crate::crash_point;
use crate::db::{Db, Patience, Table};
use crate::error::Result;
use crate::outbox::{Delivery, Occasion, deliver};
use crate::outbox::{Mail, queue};
use crate::site::Site;
use crate::site::last_start;
use crate::store::Lane;
use crate::values;
use std::time::Duration;

const TABLE: &str = "tally_outbox";
const ORPHANED_AFTER_MILLIS: i64 = 60_000;

pub fn table() -> Table {
    Table::new(
        TABLE,
        "`id` BIGINT NOT NULL PRIMARY KEY, `host` BIGINT NOT NULL, `at` BIGINT NOT NULL, `mail` MEDIUMBLOB NOT NULL",
    )
}

pub fn queue(site: &Site, db: &mut Db, mail: &Mail) -> Result<()> {
    let sql = format!("INSERT INTO `{TABLE}` VALUES (?, ?, {}, ?)", now(site, db));
    db.execute(
        &sql,
        values![mail.id as i64, site.host_id(), &mail.encode()[..]],
    )
    .map(drop)
}

fn now(site: &Site, db: &Db) -> String {
    if db.is_mysql() {
        NOW.into()
    } else {
        (site.now().0 * 1000).to_string()
    }
}

/// To be called once a transaction that queued mail has committed, or may have.
pub fn announce(site: &Site) {
    site.store.set(slot::HAS_MAIL, true);
    site.owe(crate::outbox::slot::DELIVERING);
}

#[inline]
pub fn is_waiting(site: &Site) -> bool {
    site.store.get(slot::HAS_MAIL)
}

/// Fetches what this host has queued in the database, and delivers all that is due.
pub fn fetch_and_deliver(site: &Site, patience: Patience, occasion: Occasion) -> Delivery {
    if is_waiting(site) {
        let wait_for_another = Duration::from_secs(if patience == Patience::Full { 10 } else { 0 });
        // As a page would, so that a database that is away is not tried by every request.
        if let Err(error) = fetch(site, Patience::Page, wait_for_another) {
            site.fault(&error);
        }
    }
    deliver(site, patience, occasion, last_start(patience))
}

/// Moves this host's rows, and orphaned ones, into the store.
pub fn fetch(site: &Site, patience: Patience, wait: Duration) -> Result<()> {
    let Some(_duty) = site.store.hold(slot::FETCHING, wait) else {
        return Ok(());
    };
    loop {
        let was_waiting = site.store.swap(slot::HAS_MAIL, false);
        let ask = || site.database(patience, |db| fetch_some(site, db));
        match site.in_lane(Lane::Decisions, patience, ask) {
            Ok(0) if !is_waiting(site) => return Ok(()),
            Ok(_) => {}
            Err(error) => {
                if was_waiting {
                    site.store.set(slot::HAS_MAIL, true);
                }
                return Err(error);
            }
        }
    }
}

fn fetch_some(site: &Site, db: &mut Db) -> Result<usize> {
    let (now, host) = (now(site, db), site.host_id());
    // A row from the future was queued under a wrong clock, and would otherwise wait for that time to come.
    let is_orphaned = format!("ABS(`at` - {now}) > {ORPHANED_AFTER_MILLIS}");
    let select =
        format!("SELECT `id`, `mail` FROM `{TABLE}` WHERE `host` = ? OR {is_orphaned} LIMIT 20");
    if !db.has_table(TABLE)? || db.query(&select, values![host])?.is_empty() {
        return Ok(0);
    }
    let rows = db.transaction(|db| {
        let rows = db.query(
            &format!("{select} {}", db.pick("FOR UPDATE", "")),
            values![host],
        )?;
        let claim = format!("UPDATE `{TABLE}` SET `host` = ?, `at` = {now} WHERE `id` = ?");
        rows.iter()
            .try_for_each(|row| db.execute(&claim, values![host, row[0].int()]).map(drop))?;
        Ok(rows)
    })?;
    for mail in rows.iter().filter_map(|row| Mail::decode(&row[1].bytes())) {
        queue::queue_alone(site, &mail, Default::default())?;
    }
    site.store.sync()?;
    crash_point!("mail-fetched");
    let delete = format!("DELETE FROM `{TABLE}` WHERE `id` = ?");
    db.transaction(|db| {
        rows.iter()
            .try_for_each(|row| db.execute(&delete, values![row[0].int()]).map(drop))
    })?;
    Ok(rows.len())
}
