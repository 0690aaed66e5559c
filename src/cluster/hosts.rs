//! `tally.cluster=auto`: how a host learns that others use its database.
//!
//! Once a store has had something to decide, it leaves a *heartbeat* at each flush, and once an interval. That is a row
//! of `tally_limits`, so a host that can find others can also share limits with them. A heartbeat stands for a day at
//! least, since an idle host runs no code. A host that stops takes its own back, unless it has shared something.

use super::shared_row::{self, HAS_PRIMARY_KEY, TABLE, now_in_sql, primary_key};
use super::value::{Address, Name};
use super::{begin_carrying, note_earlier_copies, slot};
use crate::db::{Db, Value, WaitBudget};
use crate::declaration::Task;
use crate::error::{Error, Failure, Result};
use crate::settings::Sharing;
use crate::site::Site;
use crate::store::BackOffScope;
use crate::sys::clock::Clock;
use crate::time::{Millis, Seconds, UnixTime};
use crate::values;

/// No key has this hash. The row's `period` is the host's id, and its `suppressed` is when it beat.
const HEARTBEATS: Name = [0; _];
const STANDS_FOR: Seconds = Seconds::DAY;
/// Values of `COMPANY_AT`.
const NOT_ASKED: UnixTime = UnixTime::EPOCH;
const NEVER: UnixTime = UnixTime(1);

pub const TASK: Task = Task {
    is_due: |site| is_beating(site) && is_due(site),
    run: |site, budget, _| beat_if_due(site, budget),
};

/// Whether this host has asked, and no other's attempts or bans can still count. `span` is how long they last.
#[inline(always)]
pub fn is_alone(site: &Site, span: impl FnOnce() -> Seconds) -> bool {
    match site.store.get(slot::COMPANY_AT) {
        NEVER => true,
        NOT_ASKED => false,
        time => site.now() > time + span().max(STANDS_FOR),
    }
}

/// Goes by the last heartbeat, and asks nobody.
pub fn has_company(site: &Site) -> bool {
    site.store.get(slot::COMPANY_AT) != NOT_ASKED && !is_alone(site, || Seconds::ZERO)
}

/// Even a host that is long gone may have left attempts that still count.
pub fn has_met_another(site: &Site) -> bool {
    site.settings.cluster == Sharing::Auto && site.store.get(slot::COMPANY_AT) > NEVER
}

/// For a decision. A new store asks first, and so does a script whose heartbeat is due, since it has no housekeeping.
#[inline(always)]
pub fn are_several(site: &Site, span: impl Fn() -> Seconds) -> bool {
    if site.store.get(slot::COMPANY_AT) == NOT_ASKED || (!site.runtime.is_web && is_due(site)) {
        ask_before_deciding(site);
    }
    if is_alone(site, &span) {
        return false;
    }
    if span() > site.store.get(slot::LONGEST_SPAN) {
        site.store.set(slot::LONGEST_SPAN, span());
    }
    true
}

/// Until the database has answered, a new host cannot know that it is alone. So its decisions go to the database too,
/// and are degraded if that is away.
#[cold]
fn ask_before_deciding(site: &Site) {
    let is_new = || site.store.get(slot::COMPANY_AT) == NOT_ASKED;
    let budget = WaitBudget::Page;
    if !is_new() {
        return beat_if_due(site, budget).unwrap_or_else(|error| site.fault(&error));
    }
    // One worker asks, and those that come meanwhile wait for its answer. In an outage the back-off sees to that.
    let is_away = site.is_blocked(BackOffScope::Decisions);
    let _turn = (!is_away).then(|| site.wait_for_job_lock(b"\0first heartbeat", budget));
    if !is_new() {
        return;
    }
    note_earlier_copies(site);
    let asked = beat(site, budget).inspect_err(|error| site.degrade(error));
    let may_pass = asked.is_err_and(|error| error.failure().is_some_and(Failure::passes));
    if is_new() && !may_pass {
        site.store.set(slot::COMPANY_AT, NEVER);
    }
}

#[inline(always)]
fn is_beating(site: &Site) -> bool {
    site.settings.cluster == Sharing::Auto && site.store.get(slot::COMPANY_AT) != NOT_ASKED
}

#[inline(always)]
fn is_due(site: &Site) -> bool {
    let interval = site.settings.flush_interval();
    site.store
        .is_due(slot::HEARTBEAT_AT, Clock::REAL.now(), interval)
}

fn beat_if_due(site: &Site, budget: WaitBudget) -> Result<()> {
    let interval = site.settings.flush_interval();
    if site
        .store
        .claim(slot::HEARTBEAT_AT, Clock::REAL.now(), interval)
    {
        return beat(site, budget);
    }
    Ok(())
}

/// A flush has a connection already. Failing here must not hold up what else follows it.
pub fn beat_after_a_flush(site: &Site, budget: WaitBudget) -> Result<()> {
    if is_beating(site)
        && let Err(error) = beat(site, budget)
    {
        site.fault(&error);
    }
    Ok(())
}

fn beat(site: &Site, budget: WaitBudget) -> Result<()> {
    let store = &site.store;
    let next = Clock::REAL.now() + site.settings.flush_interval();
    store.set(slot::HEARTBEAT_AT, next);
    let ask = || {
        site.database(budget, |db| {
            db.require_writable()?;
            db.with_tables(|| vec![shared_row::table()], |db| exchange(site, db))
        })
    };
    let age = site
        .with_back_off(BackOffScope::Decisions, budget, ask)
        .map_err(with_its_effect)?;
    let Some(age) = age else {
        return Ok(());
    };
    // The other host may have gone on deciding for an interval after its heartbeat.
    let seen_at = site.now() - age.seconds_rounded_up() + site.settings.flush_interval();
    let is_news = seen_at > store.get(slot::COMPANY_AT) + Seconds::MINUTE;
    if is_news && !has_company(site) {
        begin_carrying(site);
    }
    store.set(slot::COMPANY_AT, seen_at.max(store.get(slot::COMPANY_AT)));
    Ok(())
}

/// Leaves this host's heartbeat. Returns the age of the latest of any other's.
fn exchange(site: &Site, db: &mut Db) -> Result<Option<Millis>> {
    let (table, now) = (db.name(TABLE), now_in_sql(db));
    let host = site.host_id();
    // A reboot changes the id, and is no second host.
    if site.store.get(slot::HEARTBEAT_ID) != host {
        remove(site, db)?;
        site.store.set(slot::HEARTBEAT_ID, host);
    }
    let lasts = STANDS_FOR.max(site.store.get(slot::LONGEST_SPAN));
    let ends_at = format!("{now} + {}", lasts.millis());
    let update = format!(
        "UPDATE `{table}` SET `suppressed` = {now}, `lapses` = {ends_at} WHERE {HAS_PRIMARY_KEY}"
    );
    if db.execute(&update, row_of(host))? == 0 {
        let unless_there = db.dialect().keeping_existing_row("period");
        let insert =
            format!("INSERT INTO `{table}` VALUES (?, ?, ?, '', {now}, {ends_at}) {unless_there}");
        db.execute(&insert, row_of(host))?;
    }
    let select = format!(
        "SELECT {now} - MAX(`suppressed`) FROM `{table}` WHERE `name` = ? AND `period` <> ? AND `lapses` > {now}"
    );
    let age = db.first_cell(&select, values![&HEARTBEATS[..], host])?;
    let age = age.filter(|age| *age != Value::Null);
    Ok(age.map(|age| Millis(age.int().max(0))))
}

/// For a host that stops, and whose store may go with it. Returns whether it has company.
///
/// If so, its heartbeat stays, and leads whoever comes next to what the hosts have shared.
pub fn leave(site: &Site) -> Result<bool> {
    if !is_beating(site) {
        return Ok(false);
    }
    let budget = WaitBudget::Housekeeping;
    beat(site, budget)?;
    // Should the store stay, its next request beats again.
    site.store.make_due(slot::HEARTBEAT_AT);
    if is_alone(site, || site.store.get(slot::LONGEST_SPAN)) {
        site.database(budget, |db| remove(site, db))?;
    }
    Ok(has_company(site))
}

fn remove(site: &Site, db: &mut Db) -> Result<()> {
    let host = site.store.get(slot::HEARTBEAT_ID);
    if host != 0 {
        let delete = format!("DELETE FROM `{}` WHERE {HAS_PRIMARY_KEY}", db.name(TABLE));
        db.execute(&delete, row_of(host))?;
        site.store.set(slot::HEARTBEAT_ID, 0);
    }
    Ok(())
}

fn row_of(host: i64) -> Vec<Value> {
    primary_key(Address {
        name: HEARTBEATS,
        kind: 0,
        period: Seconds(host),
    })
}

/// A missing right does not pass by itself, so health has to show it.
fn with_its_effect(error: Error) -> Error {
    if error.failure() != Some(Failure::Schema) {
        return error;
    }
    Error::Loss(format!(
        "this host cannot look for others, so it keeps its limits to itself: {error}"
    ))
}
