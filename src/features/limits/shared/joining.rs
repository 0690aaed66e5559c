//! A host that begins to share its limits carries what it has allowed alone, and its bans, into the ledgers.
//!
//! Housekeeping does that key by key. Until it is done, the host also refuses what its own logs refuse, and adds nothing
//! to them, so they hold only what the ledgers lack.

use super::ledger::Ledger;
use super::{decode, encode, shared_key};
use crate::cluster::swap::Address;
use crate::cluster::{self, Admission, BackEnd, Decision, slot};
use crate::db::WaitBudget;
use crate::declaration::Task;
use crate::error::{Error, Result};
use crate::features::limits::bans::Ban;
use crate::features::limits::kind::{LIMIT, NAMED, NOTIFICATION};
use crate::features::limits::offender;
use crate::features::limits::operations::inspect::{self, Usage};
use crate::features::limits::operations::selection::Selection;
use crate::features::limits::tag::Tag;
use crate::site::{BACK_OFF, Site, last_start};
use crate::store::Lifetime;
use crate::sys::clock::Clock;
use crate::time::{Millis, Seconds, UnixMillis};
use std::time::Duration;

pub const TASK: Task = Task {
    is_due,
    run: |site, budget, _| carry_if_due(site, budget),
};

/// For a decision. A script carries all at once, since it has no housekeeping and no visitor waits for it.
#[inline]
pub fn is_under_way(site: &Site) -> bool {
    if may_copy(site) {
        return false;
    }
    let has_records = |kind| site.store.shards_with(kind).next().is_some();
    if ![LIMIT, NAMED, NOTIFICATION].into_iter().any(has_records) {
        site.store.set(slot::IS_CARRYING, false);
    } else if !site.is_long_lived.get()
        && let Err(error) = carry_if_due(site, WaitBudget::Page)
    {
        site.fault(&error);
    }
    !may_copy(site)
}

/// Whether what a ledger has allowed may go into this host's logs too.
#[inline]
pub fn may_copy(site: &Site) -> bool {
    !site.store.get(slot::IS_CARRYING)
}

#[inline]
fn is_due(site: &Site) -> bool {
    !may_copy(site)
        && site
            .store
            .is_due(slot::CARRY_AT, Clock::REAL.now(), BACK_OFF)
}

/// A kill between a swap and the note of it counts that one key's attempts twice.
pub fn carry_if_due(site: &Site, budget: WaitBudget) -> Result<()> {
    let store = &site.store;
    if !is_due(site) || !cluster::is_sharing(site) {
        return Ok(());
    }
    let job_lock = store.hold(slot::CARRYING, Duration::ZERO);
    if job_lock.is_none() || may_copy(site) {
        return Ok(());
    }
    let left = left_to_carry(site)?;
    let last_start = last_start(budget);
    for (position, usage) in left {
        if last_start.passed() {
            return Ok(());
        }
        match carry(site, budget, &usage) {
            Ok(()) => {}
            Err(foreign @ Error::Loss(_)) => site.fault(&foreign),
            Err(error) => {
                store.set(slot::CARRY_AT, Clock::REAL.now() + BACK_OFF);
                return Err(error);
            }
        }
        store.set(slot::CARRIED_UP_TO, position);
    }
    store.set(slot::IS_CARRYING, false);
    Ok(())
}

/// In the order of their fingerprints, which any process can go on in.
fn left_to_carry(site: &Site) -> Result<Vec<(u64, Usage)>> {
    let done = site.store.get(slot::CARRIED_UP_TO);
    let mut left = Vec::new();
    inspect::each(site, &Selection::default(), |usage| {
        let (kind, tag) = ([usage.kind.number()], usage.copy.tag.to_le_bytes());
        let identity = [&kind[..], &tag, &usage.copy.key].concat();
        let position = site.store.fingerprint(&identity);
        if position > done && (!usage.admissions.is_empty() || ban_of(&usage).is_some()) {
            left.push((position, usage));
        }
        Ok(())
    })?;
    left.sort_unstable_by_key(|&(position, _)| position);
    Ok(left)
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
    let may_have_some = back_end == BackEnd::Database && site.store.get(slot::WAS_SHARED_BEFORE);
    let (name, key) = usage.name_and_key();
    let address = Address::new(usage.kind, &shared_key(name, key), period);
    back_end.update(site, budget, address, |value, now| {
        let ahead_by = now.since(site.clock().now_millis());
        let mut ledger = decode(name, value)?;
        add(&mut ledger, usage, may_have_some, (period, now, ahead_by));
        let expires_at = (expires_at.millis() + ahead_by).max(now + period.millis());
        let change = Some((encode(name, &ledger), expires_at));
        Ok(Decision { answer: (), change })
    })
}

/// `ahead_by` is how far `now`, the back end's time, is ahead of this host's.
fn add(
    ledger: &mut Ledger,
    usage: &Usage,
    may_have_some: bool,
    (period, now, ahead_by): (Seconds, UnixMillis, Millis),
) {
    if let Some(ban) = ban_of(usage) {
        return ledger.take_in_ban(Ban {
            began_at: ban.began_at + ahead_by,
            ends_at: ban.ends_at + ahead_by,
            ..ban
        });
    }
    let own = Vec::from_iter(usage.admissions.iter().map(|admission| Admission {
        time: (admission.time + ahead_by).min(now),
        cost: admission.cost,
    }));
    if may_have_some {
        ledger.top_up(&own, period, now);
    } else {
        ledger.take_in(&own, period);
    }
}
