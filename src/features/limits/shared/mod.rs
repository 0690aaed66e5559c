//! Attempts on a limit that all hosts share.
//!
//! A back end keeps a `ledger` for each key. The host applies an `operation` to it, and keeps the answer for a
//! moment, as a `cached_verdict`. That is a refusal, so that a flood does not reach the back end, or for a large limit
//! a *lease* of the limit to admit from. The host also counts what it was allowed in its own store, so that it can go
//! on alone if the back end goes away. `joining` is for a host that has decided alone until now.

pub mod cached_verdict;
pub mod joining;
pub mod ledger;
pub mod notification;
pub mod operation;

use super::algorithms::Mode;
use super::bans::Outcome;
use super::key::SHORTENED_BYTES;
use super::limit::Subject;
use super::overflow::{self, Group};
use super::verdict::Verdict;
use super::window::Attempt;
use super::{offender, outcome, used};
use crate::cluster::BackEnd;
use crate::cluster::value::{Address, Name, name_of};
use crate::crash_point;
use crate::db::WaitBudget;
use crate::error::Result;
use crate::site::Site;
use crate::store::Step;
use crate::sys::lock::Held;
use crate::time::{Millis, Seconds, UnixMillis};
use ledger::{Answer, Request};
use operation::{Action, Done, OnLedger};
use std::time::{Duration, Instant};

/// The worker that asks for it may have been stopped.
const MAX_WAIT_FOR_A_LEASE: Duration = Duration::from_millis(100);

/// What the store says before the back end is asked.
enum Prepared {
    Decided(Verdict),
    ToAsk(Request),
}

/// None if the back end did not answer.
pub(super) fn attempt(subject: Subject, back_end: BackEnd, attempt: Attempt) -> Option<Verdict> {
    let site = subject.site;
    let _turn = turn_to_ask_for_a_lease(subject);
    let shard = subject.key.shard();
    // A lease is timed from before it is booked, so it ends here no later than it does there.
    let asked_at = subject.now();
    let prepared = site
        .store
        .step(shard, |step| prepare(subject, step, attempt, subject.now()));
    let request = match prepared {
        Ok(Prepared::Decided(verdict)) => return Some(verdict),
        Ok(Prepared::ToAsk(request)) => request,
        // The ledger can decide without the store.
        Err(_) => Request::default(),
    };
    let Done::Attempt(answer) = apply(subject, back_end, Action::Attempt(attempt, request))? else {
        return None;
    };
    crash_point!("named-limit-decided");
    if let Err(error) = site.store.step(shard, |step| {
        remember(subject, step, attempt, answer, asked_at)
    }) {
        site.fault(&error);
    }
    Some(answer.outcome.verdict)
}

/// One worker asks for a lease. The others wait for that, and do not race it with their single attempts.
fn turn_to_ask_for_a_lease(subject: Subject<'_>) -> Option<Held<'_>> {
    let Subject { site, limit, .. } = subject;
    if limit.is_exact() || ledger::lease_length(limit.period) <= cached_verdict::CLOCK_TICK {
        return None;
    }
    let started = Instant::now();
    let turn = site
        .store
        .hold_named(subject.key.bytes, MAX_WAIT_FOR_A_LEASE);
    site.spend(WaitBudget::Page, started.elapsed());
    turn
}

fn prepare<'a>(
    subject: Subject<'a>,
    step: &mut Step<'a>,
    attempt: Attempt,
    now: UnixMillis,
) -> Result<Prepared> {
    let Some(record) = cached_verdict::find(subject, step)? else {
        return Ok(Prepared::ToAsk(Request::default()));
    };
    let Some(verdict) = cached_verdict::apply(step, record, attempt, now) else {
        let wanted = cached_verdict::lease_to_ask_for(subject, record, attempt, now);
        let unused = give_up_the_lease(subject, step)?;
        return Ok(Prepared::ToAsk(Request {
            unused,
            wanted,
            lease_id: crate::sys::random(),
        }));
    };
    if attempt.is_peek {
        return Ok(Prepared::Decided(verdict));
    }
    let offender = offender::find(subject, step)?;
    let outcome = Outcome {
        verdict,
        ban: offender::ban_in(offender),
        is_new_ban: false,
    };
    outcome::save(subject, step, offender, outcome, now).map(Prepared::Decided)
}

/// Ends this host's cached verdict, and returns what is left of its lease.
fn give_up_the_lease(subject: Subject, step: &mut Step) -> Result<Option<ledger::Lease>> {
    let Some(record) = cached_verdict::find(subject, step)? else {
        return Ok(None);
    };
    let unused = cached_verdict::end(subject, step, record);
    if let Some(lease) = unused {
        used::refund(subject, step, lease.size)?;
    }
    Ok(unused)
}

/// Keeps the cluster's answer in this host's store.
fn remember<'a>(
    subject: Subject<'a>,
    step: &mut Step<'a>,
    attempt: Attempt,
    answer: Answer,
    asked_at: UnixMillis,
) -> Result<()> {
    let now = subject.now();
    let verdict = answer.outcome.verdict;
    if attempt.is_peek && answer.outcome.is_new_ban {
        // The attempt that follows has to reach the back end, to begin that ban.
        return Ok(());
    }
    let is_to_copy = verdict.allowed && !attempt.is_peek && joining::begin_a_copy(subject.site);
    overflow::within_share(subject.site, step, Group::of(subject), |step, share| {
        let may_keep = share.has_room() || cached_verdict::find(subject, step)?.is_some();
        // A refusal is kept only for a moment, and spares the back end.
        if !verdict.allowed {
            cached_verdict::keep_refusal(subject, step, attempt, verdict, now)?;
        } else if is_to_copy && may_keep {
            let cost = attempt.cost + answer.lease.size;
            let with_the_lease = Attempt { cost, ..attempt };
            used::admit(subject, step, share, with_the_lease, Mode::Force, now)?;
            if !subject.limit.is_exact() {
                cached_verdict::keep_lease(subject, step, answer, asked_at)?;
            }
        }
        Ok(())
    })?;
    if !attempt.is_peek {
        let offender = offender::find(subject, step)?;
        outcome::save(subject, step, offender, answer.outcome, now)?;
    }
    Ok(())
}

/// None if the back end is away. Otherwise the time that was reserved, if any, by this host's clock.
pub(super) fn reserve(
    subject: Subject,
    back_end: BackEnd,
    attempt: Attempt,
    max_wait: Millis,
) -> Option<Option<UnixMillis>> {
    let asked_at = subject.now();
    let action = Action::Reserve {
        attempt,
        max_wait,
        unused: unused_lease(subject),
    };
    let Done::Reserve(turn, decided_at) = apply(subject, back_end, action)? else {
        return None;
    };
    // It was decided between the question and the answer, whatever the back end's clock showed.
    let answered_at = subject.now() + cached_verdict::CLOCK_TICK;
    let decided_here_at = decided_at.max(asked_at).min(answered_at);
    Some(turn.map(|turn| decided_here_at + turn.since(decided_at)))
}

/// If the back end is away, the refund is lost, and the attempts go on counting there.
pub(super) fn refund(subject: Subject, back_end: BackEnd, cost: i64) {
    let action = Action::Refund {
        cost,
        id: crate::sys::random(),
        unused: unused_lease(subject),
    };
    apply(subject, back_end, action);
}

fn unused_lease(subject: Subject) -> Option<ledger::Lease> {
    let store = &subject.site.store;
    let unused = store.step(subject.key.shard(), |step| give_up_the_lease(subject, step));
    unused.ok().flatten()
}

/// None if the back end did not answer, which is counted and logged.
fn apply(subject: Subject, back_end: BackEnd, action: Action) -> Option<Done> {
    let Subject { site, limit, .. } = subject;
    let key = shared_key(limit.name, subject.callers_key());
    let address = Address::new(subject.kind, &key, limit.period);
    let operation = OnLedger::new(limit, action);
    let apply = |()| back_end.apply(site, WaitBudget::Page, address, &operation);
    let done = joining::carry_first(subject).and_then(apply);
    done.inspect_err(|error| site.degrade(error)).ok()
}

/// A named limit's is longer than any key of a limit without a name, so the two cannot be the same.
fn shared_key(name: Option<&[u8]>, stored_key: &[u8]) -> Vec<u8> {
    match name {
        Some(name) => [&[name.len() as u8; SHORTENED_BYTES + 1], name, stored_key].concat(),
        None => stored_key.into(),
    }
}

/// If the back end is away, the key stays as it is there.
pub(super) fn reset(subject: Subject, back_end: BackEnd) {
    apply(subject, back_end, Action::Reset);
}

/// What a back end knows a key by, whatever its period. Without a limit's name, that includes its notifications.
pub fn shared_name(name: Option<&[u8]>, stored_key: &[u8]) -> Name {
    name_of(&shared_key(name, stored_key))
}

/// For each period, what all hosts have used or hold as leases.
pub fn usage(
    site: &Site,
    back_end: BackEnd,
    name: Option<&[u8]>,
    stored_key: &[u8],
) -> Result<Vec<(Seconds, i64)>> {
    let mut usages = Vec::new();
    for entry in back_end.read_all::<OnLedger>(site, shared_name(name, stored_key))? {
        let used = operation::decode(name.is_some(), &entry.value)?.used(entry.period, entry.now);
        usages.push((entry.period, used));
    }
    usages.sort();
    Ok(usages)
}
