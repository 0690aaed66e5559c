//! The token bucket. Its record holds the tokens that are missing from a full bucket, and since when.

use super::{Verdict, stored_key, tag};
use crate::error::{Result, require};
use crate::site::Site;
use crate::store::{Fate, Kind};

/// Forgives the rounding in sums such as ten times 0.1.
const ROUNDING: f64 = 1e-9;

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
            let (now, record) = (
                site.clock().millis(),
                step.find(Kind::Limit, key, tag::BUCKET)?,
            );
            // If the clock has stepped back, the bucket goes on filling from now.
            let mut state = record.map_or((0.0, now), |r| {
                (
                    f64::from_bits(r.get(0)).min(self.burst as f64),
                    (r.get(1) as i64).clamp(0, now),
                )
            });
            let (verdict, missing) = self.admit(state.0, now - state.1);
            if verdict.allowed && self.cost != 0 {
                state = (missing, now);
            } else if record.is_none() {
                return Ok(verdict);
            }
            let full_at =
                Fate::Lapses(now / 1000 + 2 + (missing / self.per_second).min(1e15) as i64);
            step.replace(
                Kind::Limit,
                key,
                tag::BUCKET,
                full_at,
                &[state.0.to_bits(), state.1 as u64],
            )?;
            Ok(verdict)
        })
    }
}
