//! The token bucket. Its record holds the tokens that are missing from a full bucket, and since when.

use super::kind;
use super::{Verdict, stored_key, tag};
use crate::error::{Error, Result, require};
use crate::site::Site;
use crate::store::HasFields;
use crate::store::{Entry, Fate, Key, Record, Step};

/// Forgives the rounding in sums such as ten times 0.1.
const ROUNDING: f64 = 1e-9;

const MISSING: usize = 0;
/// In milliseconds. The first release's records end here, and it ignores the words that follow.
const SINCE: usize = 1;
/// These two are the last attempt's, and are kept only to be shown.
const BURST: usize = 2;
const PER_SECOND: usize = 3;
/// Holds in place of `MISSING` while `SINCE` has the bit `CHANGING`.
const NEXT_MISSING: usize = 4;
const WORDS: usize = 5;
const CHANGING: u64 = 1 << 62;

/// How many tokens were missing, and when.
#[derive(Clone, Copy, PartialEq)]
struct Level {
    missing: f64,
    since: i64,
}

impl Level {
    fn of(word: impl Fn(usize) -> u64) -> Self {
        let is_changing = word(SINCE) & CHANGING != 0;
        Self {
            missing: f64::from_bits(word(if is_changing { NEXT_MISSING } else { MISSING })),
            since: (word(SINCE) & !CHANGING) as i64,
        }
    }

    /// Both figures change with the second write, so a power cut never pairs one with the other's past.
    fn write(self, step: &mut Step, record: Record) {
        step.set_word(record, NEXT_MISSING, self.missing.to_bits());
        step.set_word(record, SINCE, self.since as u64 | CHANGING);
        step.set_word(record, MISSING, self.missing.to_bits());
        step.set_word(record, SINCE, self.since as u64);
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Bucket {
    burst: i64,
    per_second: f64,
    cost: i64,
}

impl Bucket {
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

    fn after(self, missing: f64, millis: i64) -> f64 {
        (missing - millis as f64 * self.per_second / 1000.0).max(0.0)
    }

    fn tokens(self, missing: f64) -> i64 {
        (self.burst - (missing - ROUNDING).ceil() as i64).max(0)
    }

    /// The verdict on an attempt made `elapsed` milliseconds after `missing` tokens were missing, and how many
    /// are missing after it.
    fn admit(self, missing: f64, elapsed: i64) -> (Verdict, f64) {
        let passes = |elapsed| self.tokens(self.after(missing, elapsed)) >= self.cost.max(1);
        let now_missing = self.after(missing, elapsed);
        if passes(elapsed) {
            let now_missing = now_missing + self.cost as f64;
            return (
                Verdict::allow(self.burst, self.tokens(now_missing)),
                now_missing,
            );
        }
        // The estimate can be a second out by rounding, so the test that will decide has the last word.
        let estimate = ((now_missing - (self.burst - self.cost.max(1)) as f64) / self.per_second)
            .min(1e15) as i64;
        let seconds = (estimate.max(1)..estimate + 3)
            .find(|seconds| passes(elapsed + seconds * 1000))
            .unwrap_or(estimate + 3);
        (
            Verdict::refuse(self.burst, self.tokens(now_missing), seconds * 1000),
            now_missing,
        )
    }

    #[inline]
    pub fn attempt(self, site: &Site, key: &[u8]) -> Result<Verdict> {
        let key = stored_key(key);
        let key = site.store.key(&key);
        site.store.step(key.shard(), |step| {
            let now = site.clock().now_millis().0;
            let record = step.find(kind::LIMIT, key, tag::BUCKET)?;
            let mut level = self.level(record, now);
            let (verdict, missing) = self.admit(level.missing, now - level.since);
            if verdict.allowed && self.cost != 0 {
                level = Level {
                    missing,
                    since: now,
                };
            } else if record.is_none() {
                return Ok(verdict);
            }
            let full_at = now / 1000 + 2 + (missing / self.per_second).min(1e15) as i64;
            self.save(
                step,
                key,
                record,
                level,
                Fate::Lapses(crate::time::UnixTime(full_at)),
            )?;
            Ok(verdict)
        })
    }

    /// If the clock has stepped back, the bucket goes on filling from now.
    fn level(self, record: Option<Record>, now: i64) -> Level {
        let full = Level {
            missing: 0.0,
            since: now,
        };
        let level = record.map_or(full, |record| Level::of(|index| record.word(index)));
        Level {
            missing: level.missing.min(self.burst as f64),
            since: level.since.clamp(0, now),
        }
    }

    fn save(
        self,
        step: &mut Step,
        key: Key,
        record: Option<Record>,
        level: Level,
        fate: Fate,
    ) -> Result<()> {
        let mut value = [0; WORDS];
        value[MISSING] = level.missing.to_bits();
        value[SINCE] = level.since as u64;
        value[BURST] = self.burst as u64;
        value[PER_SECOND] = self.per_second.to_bits();
        if let Some(record) = record.filter(|record| record.words() == WORDS) {
            if level != Level::of(|index| record.word(index)) {
                level.write(step, record);
            }
            step.set_word(record, BURST, value[BURST]);
            step.set_word(record, PER_SECOND, value[PER_SECOND]);
            return step.set_fate(record, fate);
        }
        let inserted = step.insert(kind::LIMIT, key, tag::BUCKET, fate, &value);
        match (record, inserted) {
            (Some(short), Ok(_)) => step.remove(short),
            // A record of the first release serves as it is while there is no room for a longer one.
            (Some(short), Err(Error::Full(_) | Error::File(_))) => {
                step.set_words(short, MISSING, &value[..=SINCE]);
                step.set_fate(short, fate)?;
            }
            (_, inserted) => _ = inserted?,
        }
        Ok(())
    }
}

/// The tokens that a bucket lacks at `now`, and its burst. A record of the first release has no burst or rate,
/// and so gives what was missing after its last attempt.
pub(super) fn used_and_burst(entry: &Entry, now: i64) -> (i64, Option<i64>) {
    let level = Level::of(|index| entry.word(index));
    let burst = entry.word(BURST) as i64;
    let Ok(bucket) = Bucket::new(burst, f64::from_bits(entry.word(PER_SECOND)), 0) else {
        return (level.missing.ceil() as i64, None);
    };
    let missing = bucket.after(level.missing, now - level.since.clamp(0, now));
    (burst - bucket.tokens(missing), Some(burst))
}
