//! Which record holds what a key has used on this host: a log, time buckets or, with no room for either, the sketch.
//!
//! A new key gets a log if its limit is 10,000 at most, and otherwise time buckets. It keeps what it has used when its
//! limit changes. A log that meets a larger limit is turned into time buckets. Those serve a limit of any size, so the
//! key then stays with them until they expire.

use super::algorithms::Mode;
use super::algorithms::log::{self, Log};
use super::algorithms::time_buckets;
use super::limit::Subject;
use super::overflow::Share;
use super::rule::MAX_EXACT_LIMIT;
use super::verdict::Verdict;
use super::window::Attempt;
use crate::error::Result;
use crate::store::{Record, Step};
use crate::time::UnixMillis;

enum Found<'a> {
    Nothing,
    Log(Record<'a>),
    TimeBuckets(Record<'a>),
}

#[inline(always)]
pub fn log_of(subject: Subject, attempt: Attempt) -> Log {
    Log {
        kind: subject.kind,
        key: subject.key,
        attempt,
    }
}

/// It looks first for the record that suits the limit, which a key nearly always has.
#[inline(always)]
fn find<'a>(subject: Subject, step: &Step<'a>, now: UnixMillis) -> Result<Found<'a>> {
    let limit = subject.limit;
    let log = log_of(subject, limit.attempt_of(0));
    if limit.is_exact()
        && let Some(record) = log.find(step)?
    {
        return Ok(Found::Log(record));
    }
    // A limit without a name is never too large for a log.
    if limit.name.is_some()
        && let Some(record) = time_buckets::find(step, subject.key, now)?
    {
        return Ok(Found::TimeBuckets(record));
    }
    if !limit.is_exact()
        && let Some(record) = log.find(step)?
    {
        return Ok(Found::Log(record));
    }
    Ok(Found::Nothing)
}

/// Decides an attempt that is made at `now`, and counts it if it passes.
#[inline(always)]
pub fn admit(
    subject: Subject,
    step: &mut Step,
    share: &Share,
    attempt: Attempt,
    mut mode: Mode,
    now: UnixMillis,
) -> Result<Verdict> {
    let found = find(subject, step, now)?;
    if mode != Mode::Force {
        if matches!(found, Found::Nothing)
            && let Some(verdict) = share.by_the_sketch(step, subject.key, attempt, now)?
        {
            return Ok(verdict);
        }
        if !share.has_room() {
            mode = Mode::NoRoom;
        }
    }
    let log = log_of(subject, attempt);
    let is_exact = subject.limit.is_exact();
    match found {
        Found::Nothing if is_exact => log.begin(step, None, now),
        Found::Log(record) if is_exact => log.admit_to(step, record, now, mode),
        Found::Nothing => time_buckets::begin(step, subject.key, &[], attempt, now, mode),
        Found::TimeBuckets(record) => time_buckets::admit(step, record, attempt, now, mode),
        Found::Log(record) if mode == Mode::NoRoom => stay_in_the_log(log, step, record, now),
        Found::Log(record) => move_to_time_buckets(log, step, record, now, mode),
    }
}

/// For a limit that has outgrown the key's log. One commit adds the time buckets and removes the log.
#[cold]
fn move_to_time_buckets(
    log: Log,
    step: &mut Step,
    record: Record,
    now: UnixMillis,
    mode: Mode,
) -> Result<Verdict> {
    let Log { kind, key, attempt } = log;
    let earlier = log::admissions(step, kind, record, attempt.period)?;
    let verdict = time_buckets::begin(step, key, &earlier, attempt, now, mode)?;
    if mode.counts(attempt, verdict) {
        log::remove(step, kind, record, attempt.period)?;
    }
    Ok(verdict)
}

/// With no room for time buckets, a key whose limit has outgrown its log is allowed as much as a log can hold.
#[cold]
fn stay_in_the_log(
    mut log: Log,
    step: &mut Step,
    record: Record,
    now: UnixMillis,
) -> Result<Verdict> {
    let limit = std::mem::replace(&mut log.attempt.limit, MAX_EXACT_LIMIT.into());
    let verdict = log.admit_to(step, record, now, Mode::NoRoom)?;
    Ok(Verdict { limit, ..verdict }.as_degraded())
}

/// Takes back the key's latest attempts.
pub fn refund(subject: Subject, step: &mut Step, cost: i64) -> Result<()> {
    match find(subject, step, subject.now())? {
        Found::Nothing => Ok(()),
        Found::Log(record) => log::refund(step, subject.kind, record, subject.limit.period, cost),
        Found::TimeBuckets(record) => time_buckets::refund(step, record, cost),
    }
}
