//! Attempts on a named limit that the database decides for all hosts.
//!
//! The database keeps a `ledger` for each key. What it says to a host is kept there for a moment, as a `cached_verdict`: a refusal,
//! so that a flood does not reach the database, or for a large limit a *lease* of the limit to admit from, so that not every
//! admission is a commit.

pub mod cached_verdict;
pub mod ledger;

use super::bans::Outcome;
use super::key::SHORTENED_BYTES;
use super::kind::NAMED;
use super::named::{Subject, on_host};
use super::overflow;
use super::verdict::Verdict;
use super::window::Attempt;
use super::{offender, outcome};
use crate::cluster::{self, shared_row, shared_row::SharedRow};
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

pub(super) fn attempt(subject: Subject, attempt: Attempt) -> Result<Verdict> {
    let site = subject.site;
    let shard = subject.key.shard();
    let clock = || site.clock().now_millis();
    // A lease is timed from before the database books it, so it ends here no later than it does there.
    let asked_at = clock();
    let request = match site
        .store
        .step(shard, |step| prepare(subject, step, attempt, clock()))
    {
        Ok(Prepared::Decided(verdict)) => return Ok(verdict),
        Ok(Prepared::ToAsk(request)) => request,
        // The database can decide without the store.
        Err(_) => Request::default(),
    };
    let Some(answer) = with_ledger(subject, |ledger, now| {
        ledger.attempt(subject.limit, attempt, request, now)
    }) else {
        return on_host::attempt(subject, attempt, clock).map(Verdict::as_degraded);
    };
    crash_point!("named-limit-decided");
    if let Err(error) = site.store.step(shard, |step| {
        remember(subject, step, attempt, answer, asked_at)
    }) {
        site.fault(&error);
    }
    Ok(answer.outcome.verdict)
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
        let spare = cached_verdict::spare_to_ask_for(subject, record, attempt, now);
        let unused = give_up_the_lease(subject, step)?;
        return Ok(Prepared::ToAsk(Request { unused, spare }));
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
    outcome::keep(subject, step, offender, outcome, now).map(Prepared::Decided)
}

/// Ends this host's cached verdict, and returns what is left of its lease.
fn give_up_the_lease(subject: Subject, step: &mut Step) -> Result<Option<ledger::Lease>> {
    let Some(record) = cached_verdict::find(subject, step)? else {
        return Ok(None);
    };
    let unused = cached_verdict::end(subject, step, record);
    if let Some(lease) = unused {
        on_host::refund(subject, step, lease.size)?;
    }
    Ok(unused)
}

fn remember<'a>(
    subject: Subject<'a>,
    step: &mut Step<'a>,
    attempt: Attempt,
    answer: Answer,
    asked_at: UnixMillis,
) -> Result<()> {
    let now = subject.site.clock().now_millis();
    let verdict = answer.outcome.verdict;
    if attempt.is_peek && answer.outcome.is_new_ban {
        // The attempt that follows has to reach the database, to begin that ban.
        return Ok(());
    }
    let is_admission = verdict.allowed && !attempt.is_peek;
    overflow::within_share(subject.site, step, subject.group(), |step, share| {
        let may_keep = share.has_room() || cached_verdict::find(subject, step)?.is_some();
        // A refusal is kept only for a moment, and spares the database.
        if !verdict.allowed {
            cached_verdict::keep_refusal(subject, step, attempt, verdict, now)?;
        } else if is_admission && may_keep {
            let cost = attempt.cost + answer.lease.size;
            on_host::count(subject, step, Attempt { cost, ..attempt }, now)?;
            if !subject.limit.is_exact() {
                cached_verdict::keep_lease(subject, step, answer, asked_at)?;
            }
        }
        Ok(())
    })?;
    if !attempt.is_peek {
        let offender = offender::find(subject, step)?;
        outcome::keep(subject, step, offender, answer.outcome, now)?;
    }
    Ok(())
}

/// None if the database is away. The time is by this host's clock.
pub(super) fn reserve(
    subject: Subject,
    attempt: Attempt,
    max_wait: Millis,
) -> Option<Option<UnixMillis>> {
    let site = subject.site;
    let asked_at = site.clock().now_millis();
    let unused = site
        .store
        .step(subject.key.shard(), |step| give_up_the_lease(subject, step));
    let (turn, decided_at) = with_ledger(subject, |ledger, now| {
        ledger.book_lease_use(unused.clone().ok().flatten());
        Ok((ledger.reserve(subject.limit, attempt, max_wait, now)?, now))
    })?;
    // Where the two clocks agree, this changes nothing.
    let answered_at = site.clock().now_millis() + cached_verdict::CLOCK_TICK;
    let decided_here_at = decided_at.max(asked_at).min(answered_at);
    Some(turn.map(|turn| decided_here_at + turn.since(decided_at)))
}

/// If the database is away, the attempts go on counting there.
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
        Ok(())
    });
}

/// Runs `work` on the key's locked ledger, with the database's time. None if the database could not do that.
fn with_ledger<T>(
    subject: Subject,
    work: impl Fn(&mut Ledger, UnixMillis) -> Result<T>,
) -> Option<T> {
    let limit = subject.limit;
    let key = key_in_database(limit.name, subject.named_key.key());
    cluster::decide(subject.site, &[], |db| {
        let row = SharedRow::lock(db, NAMED, &key, limit.period)?;
        let as_read = Ledger::decode(&row.log)?;
        let mut ledger = as_read.clone();
        let answer = work(&mut ledger, row.now)?;
        if ledger != as_read {
            row.save(db, &ledger.encode(), 0, ledger.expires_at(limit, row.now))?;
        }
        Ok(answer)
    })
}

/// It is longer than any key of an unnamed limit, and so is none of those.
fn key_in_database(name: &[u8], stored_key: &[u8]) -> Vec<u8> {
    [&[name.len() as u8; SHORTENED_BYTES + 1], name, stored_key].concat()
}

/// If the database is away, the key stays as it is there.
pub(super) fn reset(subject: Subject) {
    with_ledger(subject, |ledger, _| {
        *ledger = Ledger::default();
        Ok(())
    });
}

/// For every period of the name.
pub fn erase_in_database(db: &mut Db, name: &[u8], stored_key: &[u8]) -> Result<()> {
    shared_row::delete(db, &key_in_database(name, stored_key))
}

/// For each period, what all hosts have used or hold as leases.
pub fn usage_in_database(
    db: &mut Db,
    name: &[u8],
    stored_key: &[u8],
) -> Result<Vec<(Seconds, i64)>> {
    let mut usages = Vec::new();
    for row in shared_row::read_all(db, &key_in_database(name, stored_key))? {
        usages.push((
            row.period,
            Ledger::decode(&row.log)?.used(row.period, row.now),
        ));
    }
    Ok(usages)
}
