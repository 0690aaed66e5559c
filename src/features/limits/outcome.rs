//! Storing a named limit's verdict in its statistics and the key's record of refusals, whether this host or the cluster
//! gave it.

use super::bans::Outcome;
use super::limit::Subject;
use super::verdict::Verdict;
use super::{offender, statistics};
use crate::error::Result;
use crate::store::{Record, Step};
use crate::time::UnixMillis;

/// `offender` is the key's record, if it has one. The verdict is degraded if a new ban has found no room.
#[inline(always)]
pub(super) fn save<'a>(
    subject: Subject<'a>,
    step: &mut Step<'a>,
    mut offender: Option<Record<'a>>,
    outcome: Outcome,
    now: UnixMillis,
) -> Result<Verdict> {
    let verdict = outcome.verdict;
    let Some(name) = subject.limit.name else {
        return Ok(verdict);
    };
    if offender.is_none() && !verdict.allowed {
        offender = offender::insert(subject, step, now)?;
    }
    if let Some(record) = offender {
        if !verdict.allowed {
            offender::count_refusal(step, record, now);
        }
        if outcome.ban != offender::ban_in(offender) {
            offender::set_ban(subject, step, record, outcome.ban);
        }
    }
    if let Some(record) = statistics::find_or_insert(name, step, now.second())? {
        statistics::count_verdict(step, record, verdict.allowed, subject.limit.is_shadow);
        if outcome.is_new_ban {
            statistics::count_ban(step, record);
        }
    }
    let is_ban_lost = outcome.is_new_ban && offender.is_none();
    Ok(if is_ban_lost {
        verdict.as_degraded()
    } else {
        verdict
    })
}
