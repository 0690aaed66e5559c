//! Attempts that the database decides for all hosts.
//!
//! Each host also logs what it was allowed, so that its own log is ready if the database goes away, and
//! remembers a refusal for a moment, so that a flood does not reach the database.

use super::log::{Log, Mode};
use super::rule::Rule;
use super::verdict::Verdict;
use super::{on_host, refusal};
use crate::cluster::{self, Admission, SharedLog};
use crate::error::Result;
use crate::site::Site;
use crate::time::{Millis, UnixMillis};

/// The clocks of the database's nodes may differ by this much. More shows that a clock has stepped back.
const NODE_SKEW: Millis = Millis(5000);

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
    let mut verdict = on_host::attempt(site, log, Mode::Verdict, || site.clock().now_millis())?;
    verdict.degraded = true;
    Ok(verdict)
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
        if verdict.allowed {
            log.admit(step, now, Mode::Force)?;
        } else {
            refusal::remember(step, log, verdict, now)?;
        }
        Ok(())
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

    let horizon = now - rule.period.millis();
    let mut used: u32 = 0;
    for admission in later_than(&log, horizon) {
        used = used.saturating_add(admission.cost);
    }
    if used > rule.most_used() {
        let verdict = rule.refused(used, wait_for_room(&log, rule, used, horizon));
        return Decision { verdict, log };
    }

    if !rule.is_peek() {
        log.retain(|admission| admission.time > horizon);
        log.push(Admission {
            time: now,
            cost: rule.cost,
        });
        // Another node's clock may be a little ahead of this one's.
        log.sort_unstable();
    }
    let verdict = rule.allowed(used);
    Decision { verdict, log }
}

/// How long it is until enough of `used` has lapsed for the attempt to pass. It is never more than the period.
fn wait_for_room(log: &[Admission], rule: Rule, mut used: u32, horizon: UnixMillis) -> Millis {
    for admission in later_than(log, horizon) {
        used = used.saturating_sub(admission.cost);
        if used <= rule.most_used() {
            return admission.time.since(horizon).min(rule.period.millis());
        }
    }
    // Not reached, since nothing is in use once every admission has lapsed.
    Millis(1)
}

fn later_than(log: &[Admission], horizon: UnixMillis) -> impl Iterator<Item = &Admission> {
    log.iter().filter(move |admission| admission.time > horizon)
}
