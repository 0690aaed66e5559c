//! Attempts that this host decides alone, from its store. Each is one step: the ban, the count and the statistics.
//!
//! `clock` gives the time. It is read under the shard's lock, so that time never runs backwards between two processes.

use super::algorithms::Mode;
use super::bans::Ban;
use super::limit::Subject;
use super::overflow::{self, Group};
use super::verdict::Verdict;
use super::window::Attempt;
use super::{offender, outcome, reservation, used};
use crate::error::{Error, Result};
use crate::store::{HasFields, Step};
use crate::time::{Millis, UnixMillis};

#[inline(always)]
pub fn attempt(
    subject: Subject,
    attempt: Attempt,
    mode: Mode,
    clock: impl Fn() -> UnixMillis,
) -> Result<Verdict> {
    let site = subject.site;
    let outcome = site.store.step(
        subject.key.shard(),
        #[inline(always)]
        |step| decide(subject, step, attempt, mode, clock()),
    );
    let verdict = match outcome {
        Ok(verdict) if verdict.degraded => {
            overflow::report(site, Group::of(subject));
            verdict
        }
        Err(no_room @ (Error::Full(_) | Error::File(_))) => {
            with_no_room(subject, attempt, no_room, clock)?
        }
        outcome => outcome?,
    };
    Ok(verdict.degraded_on_a_partial_store(site))
}

#[inline(always)]
fn decide<'a>(
    subject: Subject<'a>,
    step: &mut Step<'a>,
    attempt: Attempt,
    mode: Mode,
    now: UnixMillis,
) -> Result<Verdict> {
    let offender = offender::find(subject, step)?;
    let refusals = offender.map_or(0, |record| record.get(offender::REFUSALS));
    let ban = offender::ban_in(offender);
    let outcome = ban.judge(
        subject.limit.bans,
        attempt,
        refusals,
        now,
        #[inline(always)]
        |attempt, time| admit(subject, step, attempt, mode, time),
    )?;
    if attempt.is_peek {
        return Ok(outcome.verdict);
    }
    outcome::save(subject, step, offender, outcome, now)
}

/// Decides by what the key has used, whatever its ban, and counts the attempt if it passes.
#[inline(always)]
fn admit<'a>(
    subject: Subject<'a>,
    step: &mut Step<'a>,
    attempt: Attempt,
    mode: Mode,
    now: UnixMillis,
) -> Result<Verdict> {
    overflow::within_share(
        subject.site,
        step,
        Group::of(subject),
        #[inline(always)]
        |step, share| used::admit(subject, step, share, attempt, mode, now),
    )
}

/// When the store or the disk is full, a key that has a log goes on in the room that it has.
#[cold]
fn with_no_room(
    subject: Subject,
    attempt: Attempt,
    no_room: Error,
    clock: impl Fn() -> UnixMillis,
) -> Result<Verdict> {
    let verdict = subject.site.store.step(subject.key.shard(), |step| {
        if used::log_of(subject, attempt).find(step)?.is_none() {
            return Err(no_room.clone());
        }
        decide(subject, step, attempt, Mode::NoRoom, clock())
    })?;
    subject.site.degrade(&no_room);
    Ok(verdict)
}

pub fn reserve(
    subject: Subject,
    attempt: Attempt,
    max_wait: Millis,
    clock: impl Fn() -> UnixMillis,
) -> Result<Option<UnixMillis>> {
    subject.site.store.step(subject.key.shard(), |step| {
        let now = clock();
        let mut offender = offender::find(subject, step)?;
        reservation::reserve(offender::ban_in(offender), max_wait, now, |turn| {
            if turn > now {
                if offender.is_none() {
                    offender = offender::insert(subject, step, now)?;
                }
                let Some(record) = offender else {
                    return Ok(Verdict::refuse(attempt.limit, 0, turn.since(now)).as_degraded());
                };
                offender::set_ban(subject, step, record, Ban::hold(now, turn));
            }
            admit(subject, step, attempt, Mode::Verdict, turn)
        })
    })
}

pub fn refund(subject: Subject, cost: i64) -> Result<()> {
    subject.site.store.step(subject.key.shard(), |step| {
        let ban = offender::ban_in(offender::find(subject, step)?);
        if ban.is_holding(subject.now()) {
            return Ok(());
        }
        used::refund(subject, step, cost)
    })
}
