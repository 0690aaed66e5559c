//! The sliding log at its plainest, and attempts to try it with.

use crate::cluster::Admission;
use crate::features::limits::{Rule, Verdict};
use crate::time::{Millis, Seconds, UnixMillis};
use fastrand::Rng;

pub const START: UnixMillis = UnixMillis(1_800_000_000_000);

/// Every admission that still counts, oldest first.
#[derive(Default)]
pub struct Model {
    pub admissions: Vec<Admission>,
}

impl Model {
    pub fn attempt(&mut self, rule: Rule, now: UnixMillis) -> Verdict {
        let period = rule.period.millis();
        self.admissions
            .retain(|admission| now.since(admission.time) < period);
        let limit = i64::from(rule.limit);
        let cost = i64::from(rule.cost);
        let used = total_cost(&self.admissions);
        let would_pass = |used: i64| used + cost.max(1) <= limit;

        if would_pass(used) {
            if cost > 0 {
                self.admissions.push(Admission { time: now, cost });
            }
            return Verdict::allow(limit, limit - used - cost).resetting_in(self.reset(rule, now));
        }

        let mut left = used;
        for admission in &self.admissions {
            left -= admission.cost;
            if would_pass(left) {
                let wait = (admission.time + period).since(now);
                return Verdict::refuse(limit, (limit - used).max(0), wait)
                    .resetting_in(self.reset(rule, now));
            }
        }
        unreachable!("an empty log allows any attempt");
    }

    /// Tries each expiry in turn, until one leaves more of the limit.
    fn reset(&self, rule: Rule, now: UnixMillis) -> Millis {
        let remaining =
            |from: usize| (i64::from(rule.limit) - total_cost(&self.admissions[from..])).max(0);
        let first_rise =
            (0..self.admissions.len()).find(|&last| remaining(last + 1) > remaining(0));
        first_rise.map_or(Millis::ZERO, |last| {
            (self.admissions[last].time + rule.period.millis()).since(now)
        })
    }

    pub fn newest_time(&self) -> Option<UnixMillis> {
        Some(self.admissions.last()?.time)
    }
}

pub fn total_cost(admissions: &[Admission]) -> i64 {
    let costs = admissions.iter().map(|admission| admission.cost);
    costs.sum()
}

/// Checks the promise itself, with no model: no window of one period holds more than the limit.
pub fn assert_never_exceeded(admissions: &[Admission], limit: u32, period: Seconds) {
    let mut first = 0;
    for (last, admission) in admissions.iter().enumerate() {
        while admission.time.since(admissions[first].time) >= period.millis() {
            first += 1;
        }
        let window = &admissions[first..=last];
        assert!(total_cost(window) <= limit.into(), "{limit}: {window:?}");
    }
}

/// The attempts on one key.
pub struct Traffic {
    pub limit: u32,
    pub period: Seconds,
}

impl Traffic {
    /// Half have limits that need segments, and some need several.
    pub fn random(rng: &mut Rng) -> Self {
        Self {
            limit: rng.choice([1, 2, 4, 5, 40, 150]).unwrap(),
            period: Seconds(rng.choice([1, 3, 60]).unwrap()),
        }
    }

    /// Most cost 1. Some are peeks, and a few cost anything up to the limit.
    pub fn rule(&self, rng: &mut Rng) -> Rule {
        let cost = match rng.u32(0..100) {
            0..10 => 0,
            10..20 => rng.u32(1..=3).min(self.limit),
            20..22 => rng.u32(1..=self.limit),
            _ => 1,
        };
        Rule {
            limit: self.limit,
            period: self.period,
            cost,
        }
    }

    /// Now and then raises or lowers the limit, as a new release of the application would.
    pub fn maybe_change_limit(&mut self, rng: &mut Rng) {
        if rng.u32(0..100) == 0 {
            self.limit = rng.u32(self.limit.div_ceil(2)..=2 * self.limit);
        }
    }

    /// On the whole, attempts come faster than the limit allows. Many fall on the very millisecond at which one of
    /// `live` expires, or next to it.
    pub fn next_time(&self, rng: &mut Rng, now: UnixMillis, live: &[Admission]) -> UnixMillis {
        let period = self.period.millis();
        let even_gap = period.0 / i64::from(self.limit);
        let is_half_used = total_cost(live) * 2 >= self.limit.into();
        match rng.u32(0..200) {
            0 => now + Millis(rng.i64(0..=3 * period.0)),
            1..20 => now,
            20..40 if is_half_used => {
                let early = live[rng.usize(..live.len().min(3))];
                now.max(early.time + period + Millis(rng.i64(-1..=1)))
            }
            _ => now + Millis(rng.i64(0..=even_gap)),
        }
    }
}
