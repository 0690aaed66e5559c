//! A refusal by the cluster, which this host repeats for a moment, so that a flood does not reach the database.

use super::algorithms::log::Log;
use super::kind;
use super::rule::Rule;
use super::tag::Tag;
use super::verdict::Verdict;
use crate::cluster::REFUSAL_STANDS_FOR;
use crate::error::Result;
use crate::site::Site;
use crate::store::{
    Entry, Field, Fields, FitsWord, HasFields, Lifetime, Record, Step, halves, pair,
};
use crate::time::{Millis, Seconds, UnixMillis};

const REFUSED: Field<Question> = Field::at(0);
const MADE_AT: Field<UnixMillis> = Field::at(1);
const WAIT: Field<Millis> = Field::at(2);
pub(super) const REMAINING: Field<i64> = Field::at(3);
const WORDS: usize = 4;

/// What the cluster was asked. Its refusal says nothing about an attempt with another limit or cost.
#[derive(Clone, Copy)]
struct Question {
    limit: u32,
    most_used: u32,
}

impl Question {
    #[inline(always)]
    fn of(rule: Rule) -> Self {
        Self {
            limit: rule.limit,
            most_used: rule.most_used(),
        }
    }
}

impl FitsWord for Question {
    #[inline(always)]
    fn from_word(word: u64) -> Self {
        let (limit, most_used) = halves(word);
        Self { limit, most_used }
    }

    #[inline(always)]
    fn to_word(self) -> u64 {
        pair(self.limit, self.most_used)
    }
}

pub(super) fn remember(
    step: &mut Step,
    log: &Log,
    refusal: Verdict,
    now: UnixMillis,
) -> Result<()> {
    let value = Fields::<WORDS>::ZEROES
        .with(REFUSED, Question::of(log.rule))
        .with(MADE_AT, now)
        .with(WAIT, refusal.wait)
        .with(REMAINING, refusal.remaining);
    let lifetime = Lifetime::Expires(now.second() + REFUSAL_STANDS_FOR + Seconds(1));
    step.replace(log.kind, log.key, tag_for(log.rule), lifetime, &value)?;
    Ok(())
}

/// A refusal of this very attempt that is recent enough to stand.
pub fn recall(site: &Site, log: &Log) -> Result<Option<Verdict>> {
    site.store.step(log.key.shard(), |step| {
        let now = site.clock().now_millis();
        let record = step.find(log.kind, log.key, tag_for(log.rule))?;
        Ok(record.and_then(|record| repeated(record, log.rule, now)))
    })
}

/// Like `recall`, by the store's fast path. It stays out of line, to keep the hot path of a single host small.
#[inline(never)]
pub(super) fn recall_fast(site: &Site, key: &[u8], rule: Rule) -> Option<Verdict> {
    site.store.fast_step(
        (kind::LIMIT, tag_for(rule), WORDS),
        site.store.key(key),
        |_, record| repeated(record, rule, site.clock().now_millis()),
    )
}

/// When the cluster said that the attempt would pass.
pub(super) fn ends_at(refusal: &Entry) -> UnixMillis {
    refusal.get(MADE_AT) + refusal.get(WAIT)
}

/// The limit of the attempt that was refused.
pub(super) fn limit(refusal: &Entry) -> u32 {
    refusal.get(REFUSED).limit
}

#[inline(always)]
fn tag_for(rule: Rule) -> u32 {
    Tag::Refusal(rule.period).number()
}

/// The refusal as it reads at `now`, if it still stands and answers this attempt. Its wait stands for its reset, which
/// is later than the true one only for a cost over 1.
#[inline(always)]
fn repeated(refusal: Record, rule: Rule, now: UnixMillis) -> Option<Verdict> {
    let age = now.since(refusal.get(MADE_AT));
    let wait = refusal.get(WAIT);
    if refusal.get(REFUSED).to_word() != Question::of(rule).to_word() {
        return None;
    }
    let stands_for = wait.min(REFUSAL_STANDS_FOR.millis());
    if !(Millis::ZERO..stands_for).contains(&age) {
        return None;
    }
    let remaining = refusal.get(REMAINING);
    Some(Verdict::refuse(rule.limit.into(), remaining, wait - age))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::TestSite;

    const RULE: Rule = Rule {
        limit: 5,
        period: Seconds::MINUTE,
        cost: 2,
    };

    /// The wait that an attempt is told, `age` after the cluster refused `RULE` with `wait`.
    fn repeated_wait(site: &Site, wait: i64, rule: Rule, age: i64) -> Option<i64> {
        let log = Log {
            kind: kind::LIMIT,
            key: site.store.key(b"key"),
            rule: RULE,
        };
        let made_at = site.clock().now_millis();
        let verdict = site.store.step(log.key.shard(), |step| {
            remember(step, &log, RULE.refused(4, Millis(wait)), made_at)?;
            let record = step.find(log.kind, log.key, tag_for(RULE))?.unwrap();
            Ok(repeated(record, rule, made_at + Millis(age)))
        });
        Some(verdict.unwrap()?.wait.0)
    }

    #[test]
    fn a_refusal_stands_for_four_seconds_or_its_wait_and_only_for_the_same_attempt() {
        let site = TestSite::new(&[]);
        assert_eq!(repeated_wait(&site, 9000, RULE, 3999), Some(5001));
        assert_eq!(repeated_wait(&site, 9000, RULE, 4000), None);
        assert_eq!(repeated_wait(&site, 700, RULE, 699), Some(1));
        assert_eq!(repeated_wait(&site, 700, RULE, 700), None);
        assert_eq!(repeated_wait(&site, 700, RULE, -1), None);
        assert_eq!(repeated_wait(&site, 700, Rule { cost: 1, ..RULE }, 0), None);
        assert_eq!(
            repeated_wait(&site, 700, Rule { limit: 6, ..RULE }, 0),
            None
        );
    }
}
