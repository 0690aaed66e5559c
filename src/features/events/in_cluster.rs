//! Counted events that the database decides for all hosts. Where it cannot, the caller goes on with the replica.

use super::deltas::DELTAS;
use super::event::Event;
use super::name::Name;
use super::replica::{Replica, glance};
use super::times::{NEVER, Reached};
use super::{kind, sql};
use crate::cluster::{self, REFUSAL_STANDS_FOR};
use crate::db::{Db, WaitBudget};
use crate::declaration::Task;
use crate::error::Result;
use crate::flush::Flusher;
use crate::settings::Sharing;
use crate::site::{Refresh, Site};
use crate::store::BackOffScope;
use crate::time::{Seconds, UnixTime};
use std::time::Duration;

/// Two clocks that agree can still read this far apart, since they do not tick together.
const TICK: Seconds = Seconds(1);
const WAIT_FOR_A_FLUSH: Duration = Duration::from_millis(100);

/// A host that has learned of others flushes its events at once, however busy it is.
pub(super) const TASK: Task = Task {
    is_due: |site| site.store.get(cluster::slot::HAS_EVENTS_TO_CARRY),
    run: |site, budget, _| {
        site.store.set(cluster::slot::HAS_EVENTS_TO_CARRY, false);
        flush_events(site, budget)
    },
};

/// What came of asking the database to change an event.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    Done,
    /// The database could not decide, or has no such event, which this host may have.
    LeftToThisHost,
}

/// What a deciding transaction gives back.
pub struct Decision<T> {
    /// The event as the transaction left it. None if the database has no such event.
    pub event: Option<Event>,
    pub answer: T,
}

/// Runs `work` in a transaction, with the database's time, and keeps the event that it leaves as this host's replica.
/// Returns None if the database could not decide.
pub fn decide<T>(
    site: &Site,
    name: &Name,
    mut work: impl FnMut(&mut Db, UnixTime) -> Result<Decision<T>>,
) -> Option<T> {
    // What this host decided alone, in an outage, has to be in the row before the row decides.
    let unflushed = site.store.copies_of(kind::EVENT_DELTA, name.key()).ok()?;
    if !unflushed.is_empty()
        && let Err(error) = flush_events(site, WaitBudget::Page)
    {
        site.degrade(&error);
        return None;
    }

    let mut database_time = UnixTime::EPOCH;
    let mut decision = cluster::decide(site, &[sql::table()], |db| {
        database_time = db.server_time()?.unwrap_or(site.now());
        work(db, database_time)
    })?;

    if let Some(event) = &mut decision.event {
        move_to_host_clock(event, site.clock().now().since(database_time));
    }
    if let Err(error) = keep_as_replica(site, name, decision.event.as_ref()) {
        site.fault(&error);
    }
    Some(decision.answer)
}

fn flush_events(site: &Site, budget: WaitBudget) -> Result<()> {
    site.with_back_off(BackOffScope::Decisions, budget, || {
        Flusher::waiting(site, budget, WAIT_FOR_A_FLUSH)?.flush_only(&DELTAS)
    })
}

/// For a rare change that this host has made alone. A host that joins before the next flush then finds it in the row.
pub fn share_after_the_response(site: &Site) {
    if site.settings.cluster == Sharing::Auto && site.settings.auto_flush != 0 {
        let flush: Refresh = |site, budget, _, _| flush_events(site, budget);
        site.postpone(flush, Vec::new(), b"");
    }
}

/// A row's times are by the database's clock, and a replica is judged by this host's.
fn move_to_host_clock(event: &mut Event, host_ahead_by: Seconds) {
    if host_ahead_by.abs() <= TICK {
        return;
    }
    for time in &mut event.times {
        if *time != NEVER {
            *time = *time + host_ahead_by;
        }
    }
}

fn keep_as_replica(site: &Site, name: &Name, event: Option<&Event>) -> Result<()> {
    let key = site.store.key(name.key());
    site.store.step(key.shard(), |step| {
        let mut replica = Replica::find(site, step, name, key)?;
        // An event that exists only here, unflushed or set aside, goes on limiting here.
        let exists_only_here = event.is_none() && replica.exists();
        if !exists_only_here {
            replica.install(step, event, site.now())?;
        }
        Ok(())
    })
}

/// Whether the database said a moment ago that the limit is reached.
pub fn is_known_reached(site: &Site, name: &Name) -> bool {
    let is_known = glance(site, name, |replica| {
        replica.is_younger_than(REFUSAL_STANDS_FOR) && replica.is_reached() == Reached::Yes
    });
    is_known.unwrap_or(false)
}

pub(super) fn init(site: &Site, name: &Name, limit: i64, period: Seconds) -> Outcome {
    let outcome = decide(site, name, |db, _| {
        Ok(Decision {
            event: Some(sql::lock_or_insert(db, name, limit, period)?),
            answer: Outcome::Done,
        })
    });
    outcome.unwrap_or(Outcome::LeftToThisHost)
}

/// `change` is given the database's time.
pub(super) fn change(site: &Site, name: &Name, change: impl Fn(&mut Event, UnixTime)) -> Outcome {
    let outcome = decide(site, name, |db, now| {
        let Some(mut event) = sql::lock(db, name)? else {
            return Ok(Decision {
                event: None,
                answer: Outcome::LeftToThisHost,
            });
        };
        change(&mut event, now);
        sql::update(db, name.uid, &event)?;
        Ok(Decision {
            event: Some(event),
            answer: Outcome::Done,
        })
    });
    outcome.unwrap_or(Outcome::LeftToThisHost)
}

/// Reads the replica anew, unless it can refuse by itself, so that a flood does not reach the database.
pub(super) fn refresh_unless_reached(site: &Site, name: &Name) {
    if is_known_reached(site, name) {
        return;
    }
    decide(site, name, |db, _| {
        Ok(Decision {
            event: sql::find(db, name)?,
            answer: (),
        })
    });
}
