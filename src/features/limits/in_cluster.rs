//! Attempts that the database decides for all hosts.
//!
//! Each host also logs what it was allowed, so that its own log is ready if the database goes away, and
//! remembers a refusal for a moment, so that a flood does not reach the database.

use super::algorithms::log::{Log, Mode};
use super::rule::Rule;
use super::verdict::Verdict;
use super::{kind, on_host, overflow, refusal};
use crate::cluster::{self, Admission, SharedLog};
use crate::error::Result;
use crate::site::Site;
use crate::store::Step;
use crate::time::{Millis, UnixMillis};

/// The clocks of the database's nodes may differ by this much. More shows that a clock has stepped back.
pub(super) const NODE_SKEW: Millis = Millis(5000);

pub(super) fn attempt(site: &Site, log: &Log) -> Result<Verdict> {
    match refusal::recall(site, log) {
        Ok(Some(refusal)) => Ok(refusal),
        // The database can decide without the store.
        Ok(None) | Err(_) => ask_the_database(site, log),
    }
}

#[cold]
fn ask_the_database(site: &Site, log: &Log) -> Result<Verdict> {
    let verdict = cluster::decide(site, &[], |db| {
        let mut shared = SharedLog::lock(db, log.kind, log.key.bytes, log.rule.period)?;
        let verdict = admit(&mut shared, log.rule);
        shared.save(db)?;
        Ok(verdict)
    });
    if let Some(verdict) = verdict {
        remember(site, log, verdict);
        return Ok(verdict);
    }
    on_host::attempt(site, log, Mode::Verdict, || site.clock().now_millis())
        .map(Verdict::as_degraded)
}

/// Decides by the database's clock, and logs the attempt if it passes. The caller then saves the log.
pub fn admit(shared: &mut SharedLog, rule: Rule) -> Verdict {
    let decision = decide(std::mem::take(&mut shared.admissions), rule, shared.now);
    shared.admissions = decision.log;
    decision.verdict
}

/// Keeps the cluster's verdict in this host's store. The verdict stands even if that fails.
pub fn remember(site: &Site, log: &Log, verdict: Verdict) {
    let kept = site.store.step(log.key.shard(), |step| {
        let now = site.clock().now_millis();
        let keep = |step: &mut Step| match verdict.allowed {
            true => log.admit(step, now, Mode::Force).map(drop),
            false => refusal::remember(step, log, verdict, now),
        };
        if log.kind != kind::LIMIT {
            return keep(step);
        }
        overflow::within_share(site, step, on_host::group_of(log), |step, share| {
            // A refusal is kept only for a moment, and spares the database.
            if share.has_room() || !verdict.allowed {
                keep(step)
            } else {
                Ok(())
            }
        })
    });
    if let Err(error) = kept {
        site.fault(&error);
    }
}

pub(super) struct Decision {
    pub verdict: Verdict,
    /// The log after the attempt.
    pub log: Vec<Admission>,
}

/// Decides an attempt that is made at `now`, on a log whose oldest admission comes first.
pub(super) fn decide(mut log: Vec<Admission>, rule: Rule, now: UnixMillis) -> Decision {
    // What was admitted before the clock stepped back counts for one period from now, and no longer.
    for admission in &mut log {
        if admission.time > now + NODE_SKEW {
            admission.time = now;
        }
    }

    let period = rule.period.millis();
    let admitted = log
        .iter()
        .map(|admission| (admission.time, admission.cost.into()));
    let mut verdict = rule.attempt().decide(admitted, now, now);
    // Another node's clock may be a little ahead of this one's.
    verdict.wait = verdict.wait.min(period);
    verdict.reset = verdict.reset.min(period);

    if verdict.allowed && !rule.is_peek() {
        log.retain(|admission| admission.time > now - period);
        log.push(Admission {
            time: now,
            cost: rule.cost,
        });
        log.sort_unstable();
    }
    Decision { verdict, log }
}
