//! Attempts that this host decides alone, from its store.
//!
//! `clock` gives the time. It is read under the shard's lock, so that time never runs backwards between two processes.

use super::algorithms::log::{self, Log, Mode};
use super::overflow::{self, Group, Members, Share};
use super::verdict::Verdict;
use crate::error::{Error, Result};
use crate::site::Site;
use crate::store::Step;
use crate::time::UnixMillis;

pub fn attempt(
    site: &Site,
    log: &Log,
    mode: Mode,
    clock: impl Fn() -> UnixMillis,
) -> Result<Verdict> {
    let group = group_of(log);
    let outcome = site.store.step(log.key.shard(), |step| {
        overflow::within_share(site, step, group, |step, share| {
            admit(step, share, log, mode, clock())
        })
    });
    let verdict = match outcome {
        Ok(verdict) if verdict.degraded => {
            overflow::report(site, group);
            verdict
        }
        Err(no_room @ (Error::Full(_) | Error::File(_))) => squeeze(site, log, no_room, clock)?,
        outcome => outcome?,
    };
    Ok(verdict.marked_for(site))
}

pub fn group_of(log: &Log) -> Group<'static> {
    Group {
        members: Members::Logs,
        period: log.rule.period,
    }
}

/// Decides exactly if the key has a log or may have one, and otherwise by the sketch.
#[inline]
pub fn admit(
    step: &mut Step,
    share: &Share,
    log: &Log,
    mode: Mode,
    now: UnixMillis,
) -> Result<Verdict> {
    if share.is_reckoned()
        && log.find(step)?.is_none()
        && let Some(verdict) = share.by_the_sketch(step, log.key, log.rule.attempt(), now)?
    {
        return Ok(verdict);
    }
    log.admit(
        step,
        now,
        if share.has_room() {
            mode
        } else {
            Mode::Squeeze
        },
    )
}

/// Returns None, having changed nothing, if the attempt needs the full path.
#[inline(always)]
pub fn attempt_fast<T>(
    site: &Site,
    log: Log,
    mode: Mode,
    clock: impl Fn() -> UnixMillis,
    answer: impl Fn(Verdict) -> T,
) -> Option<T> {
    site.store.fast_step(
        (log.kind, log.tag(), log::WORDS),
        log.key,
        #[inline(always)]
        |step, record| {
            let verdict = log.decide(step, record, clock(), mode).ok()?;
            Some(answer(verdict))
        },
    )
}

/// When limits have used up their room, or the disk is full, a key that has a log goes on in the room that it has.
#[cold]
fn squeeze(
    site: &Site,
    log: &Log,
    no_room: Error,
    clock: impl Fn() -> UnixMillis,
) -> Result<Verdict> {
    let verdict = site.store.step(log.key.shard(), |step| {
        if log.find(step)?.is_none() {
            return Err(no_room.clone());
        }
        log.admit(step, clock(), Mode::Squeeze)
    })?;
    site.degrade(&no_room);
    Ok(verdict)
}
