//! A sliding log that the database keeps for all hosts.
//!
//! Each host also logs what it was allowed, so that its own log is ready if the database goes away, and
//! remembers a refusal for a moment, so that a flood does not reach the database.

use super::kind;
use super::{Log, Mode, Rule, Verdict, attempt_here, tag};
use crate::cluster::{self, REMEMBER_MILLIS, row::Row};
use crate::error::Result;
use crate::site::Site;
use crate::store::HasFields;
use crate::store::{Entry, Fate, Record, Step, halves, pair};

/// The clocks of a cluster's nodes may differ by this much. More shows a clock step.
const NODE_SKEW: i64 = 5000;
const REFUSAL_WORDS: usize = 4;

pub(super) fn attempt(site: &Site, key: &[u8], rule: Rule) -> Result<Verdict> {
    let log = Log {
        kind: kind::LIMIT,
        key: site.store.key(key),
        rule,
    };
    match site.store.step(log.key.shard(), |step| {
        remembered(step, &log, site.clock().now_millis().0)
    }) {
        Ok(Some(refusal)) => Ok(refusal),
        _ => ask(site, &log),
    }
}

#[inline(never)]
pub(super) fn refuse_quickly(site: &Site, key: &[u8], rule: Rule) -> Option<Verdict> {
    let refusal = (kind::LIMIT, tag::REFUSAL + rule.period, REFUSAL_WORDS);
    site.store.quick(refusal, site.store.key(key), |_, record| {
        standing(record, rule, site.clock().now_millis().0)
    })
}

#[cold]
fn ask(site: &Site, log: &Log) -> Result<Verdict> {
    let verdict = cluster::decide(site, &[], |db| {
        let mut row = Row::lock(db, log.kind, log.key.bytes, log.rule.period)?;
        let verdict = decide_in_row(&mut row, log.rule);
        row.save(db).map(|()| verdict)
    });
    match verdict {
        Some(verdict) => Ok(remember(site, log, verdict)),
        None => attempt_here(site, log.key.bytes, log.rule, Mode::Verdict).map(|verdict| Verdict {
            degraded: true,
            ..verdict
        }),
    }
}

/// Decides by the database's clock, and logs the attempt in the row if it passes.
pub fn decide_in_row(row: &mut Row, rule: Rule) -> Verdict {
    let (now, horizon) = (row.now, row.now - rule.millis());
    row.log
        .iter_mut()
        .filter(|item| item.0 > now + NODE_SKEW)
        .for_each(|item| item.0 = now);
    let live = row.log.iter().copied().filter(|item| item.0 > horizon);
    let used = live.clone().map(|item| item.1).fold(0, u32::saturating_add);
    if used > rule.room() {
        let mut left = used;
        let blocker = live.clone().find(|item| {
            left = left.saturating_sub(item.1);
            left <= rule.room()
        });
        return rule.refused(
            used,
            blocker
                .map_or(1, |item| item.0 - horizon)
                .min(rule.millis()),
        );
    }
    if rule.cost != 0 {
        row.log = live.chain([(now, rule.cost)]).collect();
        row.log.sort_unstable();
    }
    rule.allowed(used)
}

/// A refusal of this very attempt that is recent enough to stand.
pub fn remembered(step: &Step, log: &Log, now: i64) -> Result<Option<Verdict>> {
    Ok(step
        .find(log.kind, log.key, tag::REFUSAL + log.rule.period)?
        .and_then(|record| standing(record, log.rule, now)))
}

#[inline(always)]
fn standing(refusal: Record, rule: Rule, now: i64) -> Option<Verdict> {
    let (age, wait) = (
        now.wrapping_sub(refusal.word(1) as i64),
        refusal.word(2) as i64,
    );
    let stands = refusal.word(0) == pair(rule.limit, rule.room())
        && (0..wait.min(REMEMBER_MILLIS)).contains(&age);
    stands.then(|| Verdict::refuse(rule.limit.into(), refusal.word(3) as i64, wait - age))
}

/// The limit of a remembered refusal, and what remained of it.
pub(super) fn limit_and_rest(refusal: &Entry) -> (i64, i64) {
    (halves(refusal.word(0)).0.into(), refusal.word(3) as i64)
}

/// Notes the cluster's verdict in the store. The verdict stands even if that fails.
pub fn remember(site: &Site, log: &Log, verdict: Verdict) -> Verdict {
    let noted = site.store.step(log.key.shard(), |step| {
        let now = site.clock().now_millis().0;
        if verdict.allowed {
            return log.admit(step, now, Mode::Force).map(drop);
        }
        let value: [u64; REFUSAL_WORDS] = [
            pair(log.rule.limit, log.rule.room()),
            now as u64,
            verdict.wait as u64,
            verdict.remaining as u64,
        ];
        let fate = Fate::Lapses(crate::time::UnixTime((now + REMEMBER_MILLIS) / 1000 + 1));
        step.replace(
            log.kind,
            log.key,
            tag::REFUSAL + log.rule.period,
            fate,
            &value,
        )
        .map(drop)
    });
    noted.unwrap_or_else(|error| site.fault(&error));
    verdict
}
