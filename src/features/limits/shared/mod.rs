//! Attempts that the database decides for all hosts.
//!
//! The database keeps a `ledger` for each key, in a row that an attempt locks. The host keeps the answer for a moment, as
//! a `cached_verdict`. That is a refusal, so that a flood does not reach the database, or for a large limit a *lease* of
//! the limit to admit from, so that not every admission is a commit. The host also counts what it was allowed in its
//! own store, so that it can go on alone if the database goes away.

pub mod cached_verdict;
pub mod ledger;
pub mod notification;

use super::algorithms::Mode;
use super::bans::Outcome;
use super::key::SHORTENED_BYTES;
use super::limit::Subject;
use super::overflow::{self, Group};
use super::verdict::Verdict;
use super::window::Attempt;
use super::{offender, outcome, used};
use crate::cluster::shared_row::{self, SharedRow};
use crate::cluster::{self, admission};
use crate::crash_point;
use crate::db::Db;
use crate::error::Result;
use crate::store::Step;
use crate::time::{Millis, Seconds, UnixMillis};
use ledger::{Answer, Ledger, Request};

/// What the store says before the database is asked.
enum Prepared {
    Decided(Verdict),
    ToAsk(Request),
}

/// None if the database could not decide.
pub(super) fn attempt(subject: Subject, attempt: Attempt) -> Option<Verdict> {
    let site = subject.site;
    let shard = subject.key.shard();
    // A lease is timed from before the database books it, so it ends here no later than it does there.
    let asked_at = subject.now();
    let prepared = site
        .store
        .step(shard, |step| prepare(subject, step, attempt, subject.now()));
    let request = match prepared {
        Ok(Prepared::Decided(verdict)) => return Some(verdict),
        Ok(Prepared::ToAsk(request)) => request,
        // The database can decide without the store.
        Err(_) => Request::default(),
    };
    let answer = with_ledger(subject, |ledger, now| {
        ledger.attempt(subject.limit, attempt, request, now)
    })?;
    crash_point!("named-limit-decided");
    if let Err(error) = site.store.step(shard, |step| {
        remember(subject, step, attempt, answer, asked_at)
    }) {
        site.fault(&error);
    }
    Some(answer.outcome.verdict)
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
        return Ok(Prepared::ToAsk(Request { unused, wanted }));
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
        // The attempt that follows has to reach the database, to begin that ban.
        return Ok(());
    }
    let is_admission = verdict.allowed && !attempt.is_peek;
    overflow::within_share(subject.site, step, Group::of(subject), |step, share| {
        let may_keep = share.has_room() || cached_verdict::find(subject, step)?.is_some();
        // A refusal is kept only for a moment, and spares the database.
        if !verdict.allowed {
            cached_verdict::keep_refusal(subject, step, attempt, verdict, now)?;
        } else if is_admission && may_keep {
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

/// None if the database is away. Otherwise the time that was reserved, if any, by this host's clock.
pub(super) fn reserve(
    subject: Subject,
    attempt: Attempt,
    max_wait: Millis,
) -> Option<Option<UnixMillis>> {
    let site = subject.site;
    let asked_at = subject.now();
    let unused = site
        .store
        .step(subject.key.shard(), |step| give_up_the_lease(subject, step));
    let (turn, decided_at) = with_ledger(subject, |ledger, now| {
        ledger.book_lease_use(unused.clone().ok().flatten());
        (ledger.reserve(subject.limit, attempt, max_wait, now), now)
    })?;
    // The database decided between the question and the answer, whatever its own clock showed.
    let answered_at = subject.now() + cached_verdict::CLOCK_TICK;
    let decided_here_at = decided_at.max(asked_at).min(answered_at);
    Some(turn.map(|turn| decided_here_at + turn.since(decided_at)))
}

/// If the database is away, the refund is lost, and the attempts go on counting there.
pub(super) fn refund(subject: Subject, cost: i64) {
    let store = &subject.site.store;
    let unused = store.step(subject.key.shard(), |step| give_up_the_lease(subject, step));
    // A transaction whose commit was not answered may be run again, and must not refund twice.
    let id = crate::sys::random();
    with_ledger(subject, |ledger, now| {
        ledger.book_lease_use(unused.clone().ok().flatten());
        if !ledger.is_held(now) {
            ledger.refund(cost, id);
        }
    });
}

/// Runs `work` on the key's locked ledger, with the database's time. None if the database could not do that.
fn with_ledger<T>(subject: Subject, work: impl Fn(&mut Ledger, UnixMillis) -> T) -> Option<T> {
    let limit = subject.limit;
    let key = key_in_database(limit.name, subject.callers_key());
    cluster::decide(subject.site, &[], |db| {
        let row = SharedRow::lock(db, subject.kind, &key, limit.period)?;
        let as_read = decode(limit.name, &row.log)?;
        let mut ledger = as_read.clone();
        let answer = work(&mut ledger, row.now);
        if ledger != as_read {
            row.save(
                db,
                &encode(limit.name, &ledger),
                0,
                ledger.expires_at(limit, row.now),
            )?;
        }
        Ok(answer)
    })
}

/// A named limit's is longer than any key of a limit without a name, so the two cannot be the same.
fn key_in_database(name: Option<&[u8]>, stored_key: &[u8]) -> Vec<u8> {
    match name {
        Some(name) => [&[name.len() as u8; SHORTENED_BYTES + 1], name, stored_key].concat(),
        None => stored_key.into(),
    }
}

/// The row of a limit without a name holds only admissions, as a notification's does.
fn decode(name: Option<&[u8]>, log: &[u8]) -> Result<Ledger> {
    match name {
        Some(_) => Ledger::decode(log),
        None => Ok(Ledger::of(admission::decode(log))),
    }
}

fn encode(name: Option<&[u8]>, ledger: &Ledger) -> Vec<u8> {
    match name {
        Some(_) => ledger.encode(),
        None => admission::encode(&ledger.admitted),
    }
}

/// If the database is away, the key stays as it is there.
pub(super) fn reset(subject: Subject) {
    with_ledger(subject, |ledger, _| *ledger = Ledger::default());
}

/// Deletes a key's rows, of every period. Without a name, that includes its notifications.
pub fn erase_in_database(db: &mut Db, name: Option<&[u8]>, stored_key: &[u8]) -> Result<()> {
    match name {
        Some(_) => shared_row::delete(db, &key_in_database(name, stored_key)),
        None => cluster::delete_key(db, stored_key),
    }
}

/// For each period, what all hosts have used or hold as leases.
pub fn usage_in_database(
    db: &mut Db,
    name: Option<&[u8]>,
    stored_key: &[u8],
) -> Result<Vec<(Seconds, i64)>> {
    let mut usages = Vec::new();
    for row in shared_row::read_all(db, &key_in_database(name, stored_key))? {
        let used = decode(name, &row.log)?.used(row.period, row.now);
        usages.push((row.period, used));
    }
    Ok(usages)
}
