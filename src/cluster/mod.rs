//! Decisions that the database makes for all hosts, each in one transaction and by the database's clock.
//!
//! A feature asks [`applies`] whether a call is the cluster's to decide, and then runs its transaction with
//! [`decide`]. If the database cannot answer, the feature decides on this host alone, and the answer is degraded.

pub mod admission;
pub mod outbox;
pub mod shared_digest;
pub mod shared_log;
pub mod shared_row;
pub mod slot;

pub use admission::Admission;
pub use shared_log::SharedLog;

use crate::db::{Db, Table, WaitBudget};
use crate::error::Result;
use crate::flush::Pruning;
use crate::outbox::Channel;
use crate::settings::Database;
use crate::site::Site;
use crate::store::BackOffScope;
use crate::time::Seconds;

/// How long a refusal is repeated without asking, and so how long a reset takes to show on other hosts.
pub const REFUSAL_STANDS_FOR: Seconds = Seconds(4);

/// Whether the database decides a call. `choice` is the call's `$cluster`, and None leaves it to `tally.cluster`.
#[inline(always)]
pub fn applies(site: &Site, choice: Option<bool>) -> bool {
    choice.unwrap_or(site.settings.cluster) && is_possible(site)
}

/// Whether the database can be shared. With SQLite there is only this host.
#[inline(always)]
pub fn is_possible(site: &Site) -> bool {
    !matches!(
        site.settings.database,
        Ok(Database::Embedded | Database::Sqlite(_))
    )
}

/// Whether the database may hold limits to prune, or mail to fetch.
pub fn is_in_use(site: &Site) -> bool {
    applies(site, None) || site.store.get(slot::IS_USED)
}

/// Whether an operator who lists or erases limits has to ask the database too.
pub fn may_hold_limits(site: &Site) -> bool {
    is_in_use(site) && is_possible(site)
}

pub fn tables() -> Vec<Table> {
    let mut tables = outbox::tables();
    tables.push(shared_row::table());
    tables
}

/// The tables of webhooks and of digests, each until this host has a use for it.
pub fn unused_tables(site: &Site) -> Vec<Table> {
    let mut unused = Vec::new();
    if !outbox::channels_in_use(site).contains(&Channel::Webhooks) {
        unused.push(outbox::table(Channel::Webhooks));
    }
    if site.store.get(crate::outbox::slot::DIGEST_SERIAL) == 0 {
        unused.push(shared_digest::table());
    }
    unused
}

/// Runs `work` in a transaction, and again if that met a conflict. `more_tables` are those that it needs beside the
/// cluster's own. Returns None if the database could not decide, which is counted and logged.
pub fn decide<T>(
    site: &Site,
    more_tables: &[Table],
    mut work: impl FnMut(&mut Db) -> Result<T>,
) -> Option<T> {
    site.store.set(slot::IS_USED, true);
    let all_tables = || [&tables(), more_tables].concat();
    let decision = site.with_back_off(BackOffScope::Decisions, WaitBudget::Page, || {
        site.database(WaitBudget::Page, |db| {
            db.with_tables(all_tables, |db| db.transaction(&mut work))
        })
    });
    match decision {
        Ok(decision) => Some(decision),
        Err(error) => {
            site.degrade(&error);
            None
        }
    }
}

/// Deletes the rows of a key's limits without a name, and of its notifications.
pub fn delete_key(db: &mut Db, key: &[u8]) -> Result<()> {
    shared_row::delete(db, key)?;
    shared_digest::delete(db, key)
}

/// Deletes the shared logs and digests that have expired.
pub fn prune(site: &Site, db: &mut Db, pruning: Pruning) -> Result<()> {
    if is_in_use(site) && db.dialect().is_server() {
        shared_row::prune(db, pruning)?;
        shared_digest::prune(db, pruning)?;
    }
    Ok(())
}
