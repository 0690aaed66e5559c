//! The token bucket. It holds up to `burst` tokens and refills at a steady rate, and an attempt takes `cost` of them.
//!
//! A key with no record has a full bucket, so a record expires once its bucket has filled up.

mod attempt;
mod level;
#[cfg(test)]
mod tests;

use crate::error::{Result, require};
use crate::features::limits::kind;
use crate::features::limits::rule::MAX_PERIOD;
use crate::features::limits::tag::Tag;
use crate::features::limits::verdict::Verdict;
use crate::store::{HasFields, Key, Lifetime, Record, Step};
use crate::time::{Millis, Seconds, UnixMillis};
use level::{BURST, Level, PER_SECOND, WORDS};

/// Forgives the rounding in sums such as ten times 0.1.
const ROUNDING: f64 = 1e-9;
/// The longest time to refill, in seconds, so that it fits 64 bits as milliseconds.
const MAX_REFILL: f64 = 1e15;
/// Makes up for rounding down both the time of an attempt and the time that the bucket takes to fill.
const EXPIRY_MARGIN: Seconds = Seconds(2);

#[derive(Debug, Clone, Copy)]
pub struct Bucket {
    burst: i64,
    per_second: f64,
    /// 0 for a peek, which is answered as a cost of 1 would be, and takes nothing.
    cost: i64,
}

struct Decision {
    verdict: Verdict,
    /// The tokens that are missing after the attempt.
    missing: f64,
}

impl Bucket {
    /// Checks the arguments of a PHP call.
    #[inline(always)]
    pub fn new(burst: i64, per_second: f64, cost: i64) -> Result<Self> {
        require(
            (1..=1 << 50).contains(&burst),
            "$burst must be from 1 to 2^50",
        )?;
        require(
            (1e-9..=1e15).contains(&per_second),
            "$perSecond must be from 1e-9 to 1e15",
        )?;
        require(
            (0..=burst).contains(&cost),
            "$cost must be from 0 to $burst",
        )?;
        Ok(Self {
            burst,
            per_second,
            cost,
        })
    }

    /// How long an empty bucket takes to fill, rounded up.
    fn time_to_fill(self) -> Seconds {
        let to_fill = self.time_to_refill(self.burst as f64) + Seconds(1);
        to_fill.min(MAX_PERIOD)
    }

    /// Decides an attempt that is made at `now`, and takes its tokens if it passes.
    #[inline(always)]
    fn admit(
        self,
        step: &mut Step,
        key: Key,
        record: Option<Record>,
        now: UnixMillis,
    ) -> Result<Verdict> {
        let mut level = self.level_of(record, now);
        let Decision { verdict, missing } = self.decide(level.missing, now.since(level.since));
        if verdict.allowed && self.cost != 0 {
            level = Level {
                missing,
                since: now,
            };
        } else if record.is_none() {
            return Ok(verdict);
        }
        let lifetime =
            Lifetime::Expires(now.second() + EXPIRY_MARGIN + self.time_to_refill(missing));
        self.save(step, key, record, level, lifetime)?;
        Ok(verdict)
    }

    fn level_of(self, record: Option<Record>, now: UnixMillis) -> Level {
        let stored = match record {
            Some(record) => Level::of(&record),
            None => Level {
                missing: 0.0,
                since: now,
            },
        };
        Level {
            // The burst may have been larger before.
            missing: stored.missing.min(self.burst as f64),
            since: no_later_than(stored.since, now),
        }
    }

    /// Decides an attempt that is made `elapsed` after `missing` tokens were missing.
    fn decide(self, missing: f64, elapsed: Millis) -> Decision {
        let missing_now = self.missing_after(missing, elapsed);
        if self.would_pass(missing_now) {
            let missing = missing_now + self.cost as f64;
            return Decision {
                verdict: Verdict::allow(self.burst, self.whole_tokens(missing))
                    .resetting_in(self.time_to_a_token(missing)),
                missing,
            };
        }
        let wait = self.wait(missing, elapsed).millis();
        Decision {
            verdict: Verdict::refuse(self.burst, self.whole_tokens(missing_now), wait)
                .resetting_in(self.time_to_a_token(missing_now)),
            missing: missing_now,
        }
    }

    /// How long it is until an attempt that is refused would pass.
    #[inline(always)]
    fn wait(self, missing: f64, elapsed: Millis) -> Seconds {
        let max_missing = (self.burst - self.cost.max(1)) as f64;
        let lacking = self.missing_after(missing, elapsed) - max_missing;
        let Seconds(estimate) = self.time_to_refill(lacking);
        // The estimate can be a second out by rounding, so the test that will decide has the last word.
        let longest = estimate + 3;
        for seconds in estimate.max(1)..longest {
            let then = elapsed + Seconds(seconds).millis();
            if self.would_pass(self.missing_after(missing, then)) {
                return Seconds(seconds);
            }
        }
        Seconds(longest)
    }

    #[inline(always)]
    fn would_pass(self, missing: f64) -> bool {
        self.whole_tokens(missing) >= self.cost.max(1)
    }

    #[inline(always)]
    fn missing_after(self, missing: f64, elapsed: Millis) -> f64 {
        let refilled = elapsed.0 as f64 * self.per_second / 1000.0;
        (missing - refilled).max(0.0)
    }

    #[inline(always)]
    fn whole_tokens(self, missing: f64) -> i64 {
        let wholly_or_partly_missing = (missing - ROUNDING).ceil() as i64;
        (self.burst - wholly_or_partly_missing).max(0)
    }

    /// How long it is until the bucket has one whole token more. 0 if it is full.
    #[inline(always)]
    fn time_to_a_token(self, missing: f64) -> Millis {
        let tokens = self.whole_tokens(missing);
        if tokens == self.burst {
            return Millis::ZERO;
        }
        let lacking = missing - ROUNDING - (self.burst - tokens - 1) as f64;
        Millis(((lacking / self.per_second).min(MAX_REFILL) * 1000.0) as i64 + 1)
    }

    /// How long the bucket takes to gain these tokens, rounded down.
    #[inline(always)]
    fn time_to_refill(self, tokens: f64) -> Seconds {
        Seconds((tokens / self.per_second).min(MAX_REFILL) as i64)
    }

    fn save(
        self,
        step: &mut Step,
        key: Key,
        record: Option<Record>,
        level: Level,
        lifetime: Lifetime,
    ) -> Result<()> {
        if let Some(record) = record
            && record.length() == WORDS
        {
            if level != Level::of(&record) {
                level.write(step, record);
            }
            step.set(record, BURST, self.burst);
            step.set(record, PER_SECOND, self.per_second);
            return step.set_lifetime(record, lifetime);
        }

        let value = level
            .to_fields()
            .with(BURST, self.burst)
            .with(PER_SECOND, self.per_second);
        // A record of release 0.1.0 is shorter.
        if let Some(shorter) = record {
            step.remove(shorter);
        }
        step.insert(kind::LIMIT, key, Tag::Bucket.number(), lifetime, &value)?;
        Ok(())
    }

    /// The bucket of a record's last attempt. None for a record of release 0.1.0, which does not say.
    fn last_used(entry: &impl HasFields) -> Option<Self> {
        Self::new(entry.get(BURST), entry.get(PER_SECOND), 0).ok()
    }
}

/// If the clock has stepped back, a bucket goes on filling from now.
#[inline(always)]
fn no_later_than(since: UnixMillis, now: UnixMillis) -> UnixMillis {
    since.clamp(UnixMillis(0), now)
}

/// How long the bucket of a record takes to fill from empty. None where its rate is not known.
pub fn time_to_fill(record: &Record) -> Option<Seconds> {
    Some(Bucket::last_used(record)?.time_to_fill())
}

pub fn last_burst(entry: &impl HasFields) -> Option<i64> {
    Some(Bucket::last_used(entry)?.burst)
}

/// The tokens that a bucket lacks at `now`. Where its rate is not known, those that it lacked after its last attempt.
pub fn missing_tokens(entry: &impl HasFields, now: UnixMillis) -> i64 {
    match Bucket::last_used(entry) {
        Some(bucket) => bucket.burst - bucket.whole_tokens(missing_at(bucket, entry, now)),
        None => Level::of(entry).missing.ceil() as i64,
    }
}

/// How long it is until a bucket has one whole token more. None where its rate is not known.
pub fn wait_for_a_token(entry: &impl HasFields, now: UnixMillis) -> Option<Millis> {
    let bucket = Bucket::last_used(entry)?;
    Some(bucket.time_to_a_token(missing_at(bucket, entry, now)))
}

fn missing_at(bucket: Bucket, entry: &impl HasFields, now: UnixMillis) -> f64 {
    let level = Level::of(entry);
    let elapsed = now.since(no_later_than(level.since, now));
    bucket.missing_after(level.missing, elapsed)
}
