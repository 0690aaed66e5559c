//! What hosts share: limits, in a [`BackEnd`], and notifications and counted events, in the database.
//!
//! A limit asks [`back_end`] where its keys are, and has [`BackEnd::apply`] run an [`Operation`] on one.
//! A notification or an event asks [`applies`], and runs a transaction with [`decide`], since it changes several rows.
//! If there is no answer, the feature decides on this host alone, and is degraded.

pub mod admission;
mod back_end;
pub mod hosts;
mod last_seen;
pub mod outbox;
mod pool;
pub mod shared_digest;
pub mod shared_log;
mod shared_row;
pub mod slot;
pub mod swap;
mod update;
pub mod valkey;
pub mod value;

pub use admission::Admission;
pub use back_end::BackEnd;
pub use last_seen::KINDS;
pub use shared_log::SharedLog;
pub use value::{Applied, Operation};

use crate::db::{Db, Table, WaitBudget};
use crate::error::Result;
use crate::flush::Pruning;
use crate::outbox::Channel;
use crate::settings::{Database, Sharing};
use crate::site::Site;
use crate::store::BackOffScope;
use crate::time::{Seconds, UnixMillis};

/// How long a refusal is repeated without asking, and so how long a reset takes to show on other hosts.
pub const REFUSAL_STANDS_FOR: Seconds = Seconds(4);

/// `choice` is a call's `$cluster`, and None leaves it to `tally.cluster`. `span` is how long its attempts count.
#[inline(always)]
fn is_wanted(site: &Site, choice: Option<bool>, span: impl Fn() -> Seconds) -> bool {
    match (choice, site.settings.cluster) {
        (Some(choice), _) => choice,
        (None, Sharing::Auto) => hosts::are_several(site, span),
        (None, sharing) => sharing == Sharing::On,
    }
}

/// Whether the database decides a notification or an event. It may ask the database for other hosts.
#[inline(always)]
pub fn applies(site: &Site, choice: Option<bool>, span: Seconds) -> bool {
    is_wanted(site, choice, || span) && is_possible(site)
}

/// Like [`applies`], for a limit. None if this host decides it.
#[inline(always)]
pub fn back_end(site: &Site, choice: Option<bool>, span: impl Fn() -> Seconds) -> Option<BackEnd> {
    if !is_wanted(site, choice, span) {
        return None;
    }
    let back_end = possible_back_end(site)?;
    if back_end == BackEnd::Valkey && !site.store.get(slot::HAS_USED_VALKEY) {
        if is_sharing(site) {
            note_earlier_copies(site);
            begin_carrying(site);
        }
        site.store.set(slot::HAS_USED_VALKEY, true);
    }
    Some(back_end)
}

/// Whether [`back_end`] is sure to give None. It asks nobody, and so suits a fast path.
#[inline(always)]
pub fn is_on_host(site: &Site, choice: Option<bool>, span: impl FnOnce() -> Seconds) -> bool {
    match (choice, site.settings.cluster) {
        (Some(false), _) | (None, Sharing::Off) => true,
        (None, Sharing::Auto) => hosts::is_alone(site, span),
        _ => possible_back_end(site).is_none(),
    }
}

/// Where limits are kept if they are shared.
#[inline(always)]
pub fn possible_back_end(site: &Site) -> Option<BackEnd> {
    match site.settings.cluster_store {
        Ok(None) => is_possible(site).then_some(BackEnd::Database),
        _ => Some(BackEnd::Valkey),
    }
}

/// Whether the database can be shared. With SQLite there is only this host.
#[inline(always)]
pub fn is_possible(site: &Site) -> bool {
    !matches!(
        site.settings.database,
        Ok(Database::Embedded | Database::Sqlite(_))
    )
}

/// Whether limits are shared now, unless a call says otherwise. It asks nobody.
pub fn is_sharing(site: &Site) -> bool {
    match site.settings.cluster {
        Sharing::Off => false,
        Sharing::Auto => hosts::has_company(site),
        Sharing::On => possible_back_end(site).is_some(),
    }
}

/// Whether the database may hold limits to prune, or mail to fetch.
pub fn is_in_use(site: &Site) -> bool {
    (is_sharing(site) && is_possible(site)) || site.store.get(slot::IS_USED)
}

/// Those that an operator who lists or erases limits has to ask.
pub fn back_ends_in_use(site: &Site) -> Vec<BackEnd> {
    let mut back_ends = Vec::new();
    if is_in_use(site) && is_possible(site) {
        back_ends.push(BackEnd::Database);
    }
    let has_valkey = possible_back_end(site) == Some(BackEnd::Valkey);
    if has_valkey && (is_sharing(site) || site.store.get(slot::HAS_USED_VALKEY)) {
        back_ends.push(BackEnd::Valkey);
    }
    back_ends
}

/// An earlier release did not note when it copied a shared attempt into this host's logs.
#[cold]
fn note_earlier_copies(site: &Site) {
    if site.store.get(slot::IS_USED) && site.store.get(slot::COPIED_AT) == UnixMillis(0) {
        site.store.set(slot::COPIED_AT, site.clock().now_millis());
    }
}

/// Has the limits and the events carry what this host has decided alone to where all hosts see it.
#[cold]
fn begin_carrying(site: &Site) {
    let store = &site.store;
    store.set(slot::HAS_EVENTS_TO_CARRY, is_possible(site));
    if !store.get(slot::IS_CARRYING) {
        store.set(slot::CARRIED_UP_TO, 0);
        store.set(slot::IS_CARRYING, true);
    }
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
    work: impl FnMut(&mut Db) -> Result<T>,
) -> Option<T> {
    let decision = in_a_transaction(site, WaitBudget::Page, more_tables, work);
    decision.inspect_err(|error| site.degrade(error)).ok()
}

fn in_a_transaction<T>(
    site: &Site,
    budget: WaitBudget,
    more_tables: &[Table],
    mut work: impl FnMut(&mut Db) -> Result<T>,
) -> Result<T> {
    site.store.set(slot::IS_USED, true);
    let all_tables = || [&tables(), more_tables].concat();
    site.with_back_off(BackOffScope::Decisions, budget, || {
        site.database(budget, |db| {
            db.with_tables(all_tables, |db| db.transaction(&mut work))
        })
    })
}

/// Deletes the rows of a key's limits, and of its notifications.
fn delete_key(db: &mut Db, name: value::Name) -> Result<()> {
    shared_row::delete(db, name)?;
    shared_digest::delete(db, name)
}

/// Deletes the shared logs and digests that have expired.
pub fn prune(site: &Site, db: &mut Db, pruning: Pruning) -> Result<()> {
    if is_in_use(site) && db.dialect().is_server() {
        shared_row::prune(db, pruning)?;
        shared_digest::prune(db, pruning)?;
    }
    Ok(())
}
