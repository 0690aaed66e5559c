//! Attempts that this host decides alone, from its store.
//!
//! `clock` gives the time. It is read under the shard's lock, so that time never runs backwards between two processes.

use super::log::{self, Log, Mode};
use super::verdict::Verdict;
use crate::error::{Error, Result};
use crate::site::Site;
use crate::time::UnixMillis;

pub fn attempt(
    site: &Site,
    log: &Log,
    mode: Mode,
    clock: impl Fn() -> UnixMillis,
) -> Result<Verdict> {
    let outcome = site
        .store
        .step(log.key.shard(), |step| log.admit(step, clock(), mode));
    match outcome {
        Err(no_room @ (Error::Full(_) | Error::File(_))) => squeeze(site, log, no_room, clock),
        outcome => outcome,
    }
}

/// Returns None, having changed nothing, if the attempt needs the full path.
#[inline(always)]
pub fn attempt_quickly<T>(
    site: &Site,
    log: Log,
    mode: Mode,
    clock: impl Fn() -> UnixMillis,
    answer: impl Fn(Verdict) -> T,
) -> Option<T> {
    site.store.quick(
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
