//! The parts of a cluster's attempt that a notification uses. It runs a transaction of its own between them, which
//! also queues its message.

use super::ledger::{Ledger, Request};
use super::{cached_verdict, joining};
use crate::cluster::SharedLog;
use crate::error::Result;
use crate::features::limits::algorithms::Mode;
use crate::features::limits::algorithms::log::Log;
use crate::features::limits::limit::{Limit, Subject};
use crate::features::limits::verdict::Verdict;
use crate::features::limits::window::Attempt;
use crate::site::Site;
use crate::store::Step;

/// The first step of a decision. It gives a refusal of this very attempt that is recent enough to be repeated.
pub fn cached_refusal(site: &Site, log: &Log) -> Result<Option<Verdict>> {
    if let Err(error) = as_a_subject(site, log, joining::carry_first) {
        site.fault(&error);
    }
    in_a_step(site, log, |subject, step| {
        let record = cached_verdict::find(subject, step)?;
        let now = subject.now();
        Ok(record.and_then(|record| cached_verdict::apply(step, record, log.attempt, now)))
    })
}

/// Decides by the database's clock, and logs the attempt if it passes. The caller then saves the log.
pub fn admit(shared: &mut SharedLog, attempt: Attempt) -> Verdict {
    let mut ledger = Ledger::of(std::mem::take(&mut shared.admissions));
    let answer = ledger.attempt(
        &Limit::unnamed(attempt, None),
        attempt,
        Request::default(),
        shared.now,
    );
    shared.admissions = ledger.admitted;
    answer.outcome.verdict
}

/// Keeps the cluster's verdict in this host's store. The verdict stands even if that fails.
pub fn remember(site: &Site, log: &Log, verdict: Verdict) {
    let kept = in_a_step(site, log, |subject, step| {
        if verdict.allowed && !joining::begin_a_copy(site) {
            return Ok(());
        }
        if verdict.allowed {
            return log.admit(step, subject.now(), Mode::Force).map(drop);
        }
        cached_verdict::keep_refusal(subject, step, log.attempt, verdict, subject.now())
    });
    if let Err(error) = kept {
        site.fault(&error);
    }
}

fn in_a_step<T>(
    site: &Site,
    log: &Log,
    work: impl Fn(Subject, &mut Step) -> Result<T>,
) -> Result<T> {
    as_a_subject(site, log, |subject| {
        site.store.step(log.key.shard(), |step| work(subject, step))
    })
}

fn as_a_subject<T>(site: &Site, log: &Log, work: impl FnOnce(Subject) -> T) -> T {
    work(Subject {
        site,
        limit: &Limit::unnamed(log.attempt, None),
        kind: log.kind,
        key: log.key,
    })
}
