//! Attempts on a named limit that this host decides alone, from its store.

use super::{PEEK, Subject};
use crate::error::{Error, Result};
use crate::features::limits::algorithms::log::{Log, Mode};
use crate::features::limits::algorithms::time_buckets;
use crate::features::limits::bans::Ban;
use crate::features::limits::on_host as unnamed;
use crate::features::limits::overflow::{self, Share};
use crate::features::limits::verdict::Verdict;
use crate::features::limits::window::Attempt;
use crate::features::limits::{offender, outcome, reservation};
use crate::store::{HasFields, Step};
use crate::time::{Millis, UnixMillis};

/// `clock` is read under the shard's lock, so that time never runs backwards between two processes.
pub fn attempt(
    subject: Subject,
    attempt: Attempt,
    clock: impl Fn() -> UnixMillis,
) -> Result<Verdict> {
    let site = subject.site;
    let outcome = site.store.step(subject.key.shard(), |step| {
        decide(subject, step, attempt, clock(), |step, attempt, turn| {
            by_its_use(subject, step, attempt, turn)
        })
    });
    let verdict = match outcome {
        Ok(verdict) if verdict.degraded => {
            overflow::report(site, subject.group());
            verdict
        }
        Err(no_room @ (Error::Full(_) | Error::File(_))) => {
            squeeze(subject, attempt, no_room, clock)?
        }
        outcome => outcome?,
    };
    Ok(verdict.marked_for(site))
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
            by_its_use(subject, step, attempt, turn)
        })
    })
}

#[inline]
fn decide<'a>(
    subject: Subject<'a>,
    step: &mut Step<'a>,
    attempt: Attempt,
    now: UnixMillis,
    by_its_use: impl FnOnce(&mut Step<'a>, Attempt, UnixMillis) -> Result<Verdict>,
) -> Result<Verdict> {
    let offender = offender::find(subject, step)?;
    let refusals = offender.map_or(0, |record| record.get(offender::REFUSALS));
    let ban = offender::ban_in(offender);
    let by_its_use = |attempt| by_its_use(step, attempt, ban.next_turn(now));
    let outcome = ban.judge(subject.limit.bans, attempt, refusals, now, by_its_use)?;
    if attempt.is_peek {
        return Ok(outcome.verdict);
    }
    outcome::keep(subject, step, offender, outcome, now)
}

/// When the store or the disk is full, a key that has a log goes on in the room that it has.
#[cold]
fn squeeze(
    subject: Subject,
    attempt: Attempt,
    no_room: Error,
    clock: impl Fn() -> UnixMillis,
) -> Result<Verdict> {
    let verdict = subject.site.store.step(subject.key.shard(), |step| {
        if !subject.limit.is_exact() || subject.log(attempt.limit, 0).find(step)?.is_none() {
            return Err(no_room.clone());
        }
        decide(subject, step, attempt, clock(), |step, attempt, turn| {
            by_the_log(subject, attempt, |log| log.admit(step, turn, Mode::Squeeze))
        })
    })?;
    subject.site.degrade(&no_room);
    Ok(verdict)
}

#[inline]
fn by_its_use<'a>(
    subject: Subject<'a>,
    step: &mut Step<'a>,
    attempt: Attempt,
    now: UnixMillis,
) -> Result<Verdict> {
    overflow::within_share(subject.site, step, subject.group(), |step, share| {
        by_its_record(subject, step, share, attempt, now)
    })
}

fn by_its_record(
    subject: Subject,
    step: &mut Step,
    share: &Share,
    attempt: Attempt,
    now: UnixMillis,
) -> Result<Verdict> {
    if subject.limit.is_exact() {
        return by_the_log(subject, attempt, |log| {
            unnamed::admit(step, share, log, Mode::Verdict, now)
        });
    }
    let record = time_buckets::find(step, subject.key)?;
    if record.is_none()
        && let Some(verdict) = share.by_the_sketch(step, subject.key, attempt, now)?
    {
        return Ok(verdict);
    }
    time_buckets::admit(step, subject.key, record, attempt, now)
}

/// A log knows neither a cost over its limit nor a peek at a cost over 1, so those are put to it as other peeks.
fn by_the_log(
    subject: Subject,
    attempt: Attempt,
    mut admit: impl FnMut(&Log) -> Result<Verdict>,
) -> Result<Verdict> {
    let Attempt { limit, cost, .. } = attempt;
    let mut ask = |limit, cost| admit(&subject.log(limit, cost));
    let never = Verdict::refuse(limit, 0, attempt.period.millis());
    if limit == 0 {
        return Ok(never.resetting_in(Default::default()));
    }
    if !attempt.is_peek && cost <= limit {
        return ask(limit, cost);
    }
    let as_it_stands = ask(limit, PEEK)?;
    if as_it_stands.remaining >= cost {
        return Ok(as_it_stands);
    }
    let refusal = if cost > limit {
        never
    } else {
        ask(limit - cost + 1, PEEK)?
    };
    Ok(Verdict {
        allowed: false,
        wait: refusal.wait,
        ..as_it_stands
    })
}

/// Counts what the cluster has allowed, so that this host is ready if the database goes away.
pub fn count(subject: Subject, step: &mut Step, attempt: Attempt, now: UnixMillis) -> Result<()> {
    if subject.limit.is_exact() {
        subject
            .log(attempt.limit, attempt.cost)
            .admit(step, now, Mode::Force)?;
        return Ok(());
    }
    let record = time_buckets::find(step, subject.key)?;
    time_buckets::add(step, subject.key, record, attempt, now)
}

pub fn refund(subject: Subject, step: &mut Step, cost: i64) -> Result<()> {
    if subject.limit.is_exact() {
        return subject.log(subject.limit.limit, 0).refund(step, cost);
    }
    match time_buckets::find(step, subject.key)? {
        Some(record) => time_buckets::refund(step, record, cost),
        None => Ok(()),
    }
}
