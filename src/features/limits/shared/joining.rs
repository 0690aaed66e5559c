//! A host that begins to share its limits carries what it has allowed alone, and its bans, into the back end.
//!
//! Housekeeping goes through the keys in the order of their fingerprints. A key that is used before its turn is carried
//! at once, and its log is removed, so that its turn finds nothing. Until all are done the host copies no shared attempt
//! into its logs, which so hold only what the ledgers lack.

use super::operation::{Action, OnLedger, Own};
use super::shared_key;
use crate::cluster::value::Address;
use crate::cluster::{self, BackEnd, slot};
use crate::db::WaitBudget;
use crate::declaration::Task;
use crate::error::{Error, Result};
use crate::features::limits::bans::Ban;
use crate::features::limits::kind::{FIXED, LIMIT, NAMED, NOTIFICATION};
use crate::features::limits::limit::{Limit, Subject};
use crate::features::limits::operations::inspect::{self, Usage};
use crate::features::limits::operations::selection::Selection;
use crate::features::limits::tag::Tag;
use crate::features::limits::window::Attempt;
use crate::features::limits::{fixed, offender, reset};
use crate::site::{BACK_OFF, Site, last_start};
use crate::store::{Kind, Lifetime};
use crate::sys::clock::{Clock, Deadline};
use crate::sys::lock::Held;
use crate::time::{Seconds, UnixMillis};
use std::collections::BTreeMap;
use std::time::Duration;

/// The process that is carrying a key may have been stopped.
const MAX_WAIT_FOR_A_KEY: Duration = Duration::from_millis(100);

pub const TASK: Task = Task {
    is_due,
    run: |site, budget, _| carry_if_due(site, budget),
};

/// The records of one key and period: its log or time buckets and its ban, or its fixed window.
struct Item {
    kind: Kind,
    record_key: Vec<u8>,
    period: Seconds,
}

#[inline]
fn is_carrying(site: &Site) -> bool {
    site.store.get(slot::IS_CARRYING)
}

#[inline]
fn is_due(site: &Site) -> bool {
    is_carrying(site)
        && site
            .store
            .is_due(slot::CARRY_AT, Clock::REAL.now(), BACK_OFF)
}

/// Whether an attempt that a ledger has allowed is to go into this host's log too. If so, that is noted.
pub fn begin_a_copy(site: &Site) -> bool {
    if is_carrying(site) {
        return false;
    }
    site.store.set(slot::COPIED_AT, site.clock().now_millis());
    true
}

/// To be called before a key's ledger is used.
#[inline]
pub fn carry_first(subject: Subject) -> Result<()> {
    if is_carrying(subject.site) {
        return carry_out_of_turn(subject);
    }
    Ok(())
}

#[cold]
fn carry_out_of_turn(subject: Subject) -> Result<()> {
    let site = subject.site;
    let has_records = |kind| site.store.shards_with(kind).next().is_some();
    let is_empty = ![LIMIT, NAMED, NOTIFICATION, FIXED]
        .into_iter()
        .any(has_records);
    // A script has no housekeeping, so now and then it does a little here.
    if is_empty || (is_due(site) && !site.is_long_lived.get()) {
        carry_if_due(site, WaitBudget::Page).unwrap_or_else(|error| site.fault(&error));
        site.store.set(slot::CARRY_AT, Clock::REAL.now() + BACK_OFF);
    }
    let item = Item {
        kind: subject.kind,
        record_key: subject.key.bytes.into(),
        period: subject.limit.period,
    };
    let position = item.position(site);
    let is_done = || !is_carrying(site) || position <= site.store.get(slot::CARRIED_UP_TO);
    if is_done() {
        return Ok(());
    }
    let _turn = take_turn(site, position)?;
    if is_done() {
        return Ok(());
    }
    for usage in item.usages(site)? {
        carry(site, WaitBudget::Page, &usage)?;
        if usage.tag() != Tag::Offender {
            reset::remove_one(site, usage.kind, &usage.copy)?;
        }
    }
    Ok(())
}

/// Two processes that carried one key at once would count it twice.
fn take_turn(site: &Site, position: u64) -> Result<Held<'_>> {
    let turn = site
        .store
        .hold_named(&position.to_le_bytes(), MAX_WAIT_FOR_A_KEY);
    turn.ok_or(Error::Busy("sharing a key's limit"))
}

/// For a host that stops.
pub fn carry_all(site: &Site, deadline: Deadline) -> Result<()> {
    while is_carrying(site) {
        if deadline.passed() {
            return Err(Error::Loss(
                "time ran out before all limits were handed to the other hosts".into(),
            ));
        }
        site.store.make_due(slot::CARRY_AT);
        carry_if_due(site, WaitBudget::Housekeeping)?;
        // Another process may be at it.
        std::thread::sleep(Duration::from_millis(1));
    }
    Ok(())
}

/// A kill between a swap and the note of it counts that one key's attempts twice.
pub fn carry_if_due(site: &Site, budget: WaitBudget) -> Result<()> {
    let store = &site.store;
    let has_others = cluster::is_sharing(site) || cluster::hosts::has_met_another(site);
    if !is_due(site) || !has_others {
        return Ok(());
    }
    let job_lock = store.hold(slot::CARRYING, Duration::ZERO);
    if job_lock.is_none() || !is_carrying(site) {
        return Ok(());
    }
    let left = left_to_carry(site)?;
    let last_start = last_start(budget);
    for (position, item) in left {
        if last_start.passed() {
            return Ok(());
        }
        let Ok(_turn) = take_turn(site, position) else {
            return Ok(());
        };
        for usage in item.usages(site)? {
            match carry(site, budget, &usage) {
                Ok(()) => {}
                Err(foreign @ Error::Loss(_)) => site.fault(&foreign),
                // The database's trouble must not hold up limits that are kept in Valkey.
                Err(error) if usage.kind == NOTIFICATION => site.fault(&error),
                Err(error) => {
                    store.set(slot::CARRY_AT, Clock::REAL.now() + BACK_OFF);
                    return Err(error);
                }
            }
        }
        store.set(slot::CARRIED_UP_TO, position);
    }
    store.set(slot::IS_CARRYING, false);
    Ok(())
}

fn left_to_carry(site: &Site) -> Result<BTreeMap<u64, Item>> {
    let done = site.store.get(slot::CARRIED_UP_TO);
    let mut left = BTreeMap::new();
    inspect::each(site, &Selection::default(), |usage| {
        if let Some(period) = usage.period.filter(|_| is_to_carry(&usage)) {
            let item = Item {
                kind: usage.kind,
                record_key: usage.copy.key,
                period,
            };
            left.insert(item.position(site), item);
        }
        Ok(())
    })?;
    left.retain(|&position, _| position > done);
    Ok(left)
}

impl Item {
    fn position(&self, site: &Site) -> u64 {
        let (kind, period) = ([self.kind.number()], self.period.0.to_le_bytes());
        site.store
            .fingerprint(&[&kind[..], &period, &self.record_key].concat())
    }

    /// As they are now.
    fn usages(&self, site: &Site) -> Result<Vec<Usage>> {
        let mut usages = inspect::of_key(site, self.kind, &self.record_key)?;
        usages.retain(|usage| usage.period == Some(self.period) && is_to_carry(usage));
        Ok(usages)
    }
}

fn is_to_carry(usage: &Usage) -> bool {
    let is_own_window = usage.kind == FIXED && !fixed::record::is_shared(&usage.copy);
    is_own_window || !usage.admissions.is_empty() || ban_of(usage).is_some()
}

fn ban_of(usage: &Usage) -> Option<Ban> {
    let ban = (usage.tag() == Tag::Offender).then(|| offender::ban_in(Some(usage.copy.clone())));
    ban.filter(|ban| *ban != Ban::default())
}

fn carry(site: &Site, budget: WaitBudget, usage: &Usage) -> Result<()> {
    let back_end = match usage.kind {
        NOTIFICATION => cluster::is_possible(site).then_some(BackEnd::Database),
        _ => cluster::possible_back_end(site),
    };
    let (Some(back_end), Some(period), Lifetime::Expires(expires_at)) =
        (back_end, usage.period, usage.copy.lifetime)
    else {
        return Ok(());
    };
    let (name, key) = usage.name_and_key();
    if usage.kind == FIXED {
        let name = name.unwrap_or_default();
        return fixed::carry(site, back_end, &usage.copy.key, fixed::Label { name, key });
    }
    let address = Address::new(usage.kind, &shared_key(name, key), period);
    let own = Own {
        sent_at: site.clock().now_millis(),
        admissions: usage.admissions.clone(),
        copied_at: match back_end {
            BackEnd::Database => site.store.get(slot::COPIED_AT),
            BackEnd::Valkey => UnixMillis(0),
        },
        ban: ban_of(usage),
        expires_at: expires_at.millis(),
    };
    let limit = Limit {
        name,
        ..Limit::unnamed(Attempt::new(0, period, 0), None)
    };
    let operation = OnLedger::new(&limit, Action::TakeIn(own));
    back_end.apply(site, budget, address, &operation).map(drop)
}
