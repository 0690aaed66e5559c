//! What the cluster has last said of a key, which this host goes by for a moment: a refusal, or a lease to admit from.

use super::ledger::{Answer, Lease, lease_length};
use crate::cluster::REFUSAL_STANDS_FOR;
use crate::error::Result;
use crate::features::limits::limit::{Limit, Subject};
use crate::features::limits::tag::Tag;
use crate::features::limits::verdict::Verdict;
use crate::features::limits::window::Attempt;
use crate::store::{Field, Fields, HasFields, Lifetime, Record, Step};
use crate::time::{Millis, Seconds, UnixMillis};

const MADE_AT: Field<UnixMillis> = Field::at(0);
/// How long after `MADE_AT` it may be used. 0 once it has been ended.
const LASTS: Field<Millis> = Field::at(1);
/// The limit that the cluster was asked about. An attempt with another has to ask again.
const LIMIT: Field<i64> = Field::at(2);
/// What the cluster's verdict had remaining, less the lease.
const REMAINING: Field<i64> = Field::at(3);
const RESET: Field<Millis> = Field::at(4);
/// The cost that was refused, or 0 for a lease.
const REFUSED_COST: Field<i64> = Field::at(5);
const WAIT: Field<Millis> = Field::at(6);
const LEASE_ID: Field<u64> = Field::at(7);
const LEASE_SIZE: Field<i64> = Field::at(8);
const LEASE_LEFT: Field<i64> = Field::at(9);
/// The host's id, which changes with a reboot. A lease from before one is not given back, since a power cut may have
/// left `LEASE_LEFT` too high.
const HOST: Field<i64> = Field::at(10);
pub const WORDS: usize = 11;

/// The coarse clock may be this far behind, so a lease is given up that much early.
pub(super) const CLOCK_TICK: Millis = Millis(10);

/// The key of a limit without a name does not hold its period, so the tag does.
#[inline(always)]
pub fn tag(limit: &Limit) -> u32 {
    match limit.name {
        Some(_) => Tag::CachedVerdict.number(),
        None => Tag::CachedRefusal(limit.period).number(),
    }
}

pub fn find<'a>(subject: Subject, step: &Step<'a>) -> Result<Option<Record<'a>>> {
    step.find(subject.kind, subject.key, tag(subject.limit))
}

/// The verdict, if the cached verdict still stands and answers this attempt. Only an admission changes anything.
#[inline(always)]
pub fn apply(
    step: &mut Step,
    record: Record,
    attempt: Attempt,
    now: UnixMillis,
) -> Option<Verdict> {
    let age = now.since(record.get(MADE_AT));
    if !(Millis::ZERO..record.get(LASTS)).contains(&age) || record.get(LIMIT) != attempt.limit {
        return None;
    }
    let verdict = if record.get(REFUSED_COST) == attempt.cost {
        refusal_in(&record, now)?
    } else if record.get(LEASE_LEFT) >= attempt.cost {
        let left = record.get(LEASE_LEFT) - attempt.spent_if_allowed();
        step.set(record, LEASE_LEFT, left);
        Verdict::allow(attempt.limit, record.get(REMAINING).saturating_add(left))
    } else {
        return None;
    };
    let least_reset = Millis((verdict.remaining < attempt.limit).into());
    Some(verdict.resetting_in((record.get(RESET) - age).max(least_reset)))
}

/// The refusal that a record holds, as it reads at `now`. None for a lease.
#[inline(always)]
pub fn refusal_in(record: &impl HasFields, now: UnixMillis) -> Option<Verdict> {
    let wait = record.get(WAIT) - now.since(record.get(MADE_AT));
    let refusal = Verdict::refuse(record.get(LIMIT), record.get(REMAINING), wait);
    (record.get(REFUSED_COST) != 0).then_some(refusal)
}

/// The size of the next lease follows this host's use of the last, so a key that is seldom used gets none.
pub(super) fn lease_to_ask_for(
    subject: Subject,
    record: Record,
    attempt: Attempt,
    now: UnixMillis,
) -> i64 {
    let length = lease_length(attempt.period);
    let was_a_lease = record.get(REFUSED_COST) == 0 && record.get(LASTS) > Millis::ZERO;
    if !was_a_lease || subject.limit.is_exact() {
        return 0;
    }
    let used = record
        .get(LEASE_SIZE)
        .saturating_sub(record.get(LEASE_LEFT))
        .saturating_add(attempt.cost);
    match now.since(record.get(MADE_AT)).0 / length.0 {
        0 => used.saturating_mul(2),
        1 => used,
        _ => 0,
    }
}

/// Ends a cached verdict, and returns what is left of its lease, if it had one.
pub(super) fn end(subject: Subject, step: &mut Step, record: Record) -> Option<Lease> {
    let lease = Lease {
        id: record.get(LEASE_ID),
        size: record.get(LEASE_LEFT),
    };
    step.set(record, LASTS, Millis::ZERO);
    step.set(record, LEASE_ID, 0);
    step.set(record, LEASE_LEFT, 0);
    (lease.id != 0 && record.get(HOST) == subject.site.host_id()).then_some(lease)
}

pub fn keep_refusal(
    subject: Subject,
    step: &mut Step,
    attempt: Attempt,
    refusal: Verdict,
    now: UnixMillis,
) -> Result<()> {
    let value = fields_of(refusal, now)
        .with(LASTS, refusal.wait.min(REFUSAL_STANDS_FOR.millis()))
        .with(REFUSED_COST, attempt.cost)
        .with(WAIT, refusal.wait);
    keep(subject, step, value, REFUSAL_STANDS_FOR)
}

/// The record is kept for a whole period, since the key's next attempt, which gives back what is left, may come that late.
pub(super) fn keep_lease(
    subject: Subject,
    step: &mut Step,
    answer: Answer,
    asked_at: UnixMillis,
) -> Result<()> {
    let Answer { outcome, lease } = answer;
    let period = subject.limit.period;
    let value = fields_of(outcome.verdict, asked_at)
        .with(LASTS, lease_length(period) - CLOCK_TICK)
        .with(REMAINING, outcome.verdict.remaining - lease.size)
        .with(LEASE_ID, lease.id)
        .with(LEASE_SIZE, lease.size)
        .with(LEASE_LEFT, lease.size)
        .with(HOST, subject.site.host_id());
    keep(subject, step, value, period)
}

fn fields_of(verdict: Verdict, made_at: UnixMillis) -> Fields<WORDS> {
    Fields::ZEROES
        .with(MADE_AT, made_at)
        .with(LIMIT, verdict.limit)
        .with(REMAINING, verdict.remaining)
        .with(RESET, verdict.reset)
}

/// A lease that another worker has just been given stays, or its rest could never be given back.
fn keep(subject: Subject, step: &mut Step, value: Fields<WORDS>, kept_for: Seconds) -> Result<()> {
    if find(subject, step)?.is_some_and(|record| record.get(LEASE_ID) != 0) {
        return Ok(());
    }
    let lifetime = Lifetime::Expires(subject.site.now() + kept_for + Seconds(1));
    step.replace(
        subject.kind,
        subject.key,
        tag(subject.limit),
        lifetime,
        &value,
    )?;
    Ok(())
}
