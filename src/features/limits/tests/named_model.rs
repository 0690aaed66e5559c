//! One key of a named limit at its plainest, and random things to do to it.

use crate::features::limits::Limit;
use crate::features::limits::Verdict;
use crate::features::limits::window::Attempt;
use crate::time::{Millis, Seconds, UnixMillis};
use fastrand::Rng;

pub const START: UnixMillis = UnixMillis(1_800_000_000_000);

#[derive(Debug, Clone, Copy)]
pub enum Action {
    Try(Attempt),
    Refund(i64),
}

/// It lists every unit of cost by its time.
#[derive(Default)]
pub struct Model {
    units: Vec<UnixMillis>,
    banned_until: UnixMillis,
    bans_in_a_row: usize,
}

impl Model {
    pub fn refund(&mut self, cost: i64) {
        self.units
            .truncate(self.units.len().saturating_sub(cost as usize));
    }

    pub fn attempt(&mut self, limit: &Limit, attempt: Attempt, now: UnixMillis) -> Verdict {
        let period = limit.period.millis();
        self.units.retain(|&time| now.since(time) < period);
        let remaining = limit.limit - self.units.len() as i64;
        let expiry_of = |units: &[UnixMillis], unit: i64| {
            units
                .get(unit as usize)
                .map(|&time| (time + period).since(now))
        };
        let wait = match attempt.cost - remaining {
            ..=0 => Millis::ZERO,
            lacking => expiry_of(&self.units, lacking - 1).unwrap_or(period),
        };
        if now < self.banned_until {
            return Verdict::refuse(limit.limit, 0, self.banned_until.since(now).max(wait));
        }
        if attempt.cost <= remaining {
            self.units
                .extend((0..attempt.spent_if_allowed()).map(|_| now));
            let reset = expiry_of(&self.units, 0).unwrap_or(Millis::ZERO);
            return Verdict::allow(limit.limit, remaining - attempt.spent_if_allowed())
                .resetting_in(reset);
        }
        let Some(&longest) = limit.bans.iter().max() else {
            let reset = expiry_of(&self.units, 0).unwrap_or(Millis::ZERO);
            return Verdict::refuse(limit.limit, remaining, wait).resetting_in(reset);
        };
        if now.since(self.banned_until) >= Seconds(longest).millis() {
            self.bans_in_a_row = 0;
        }
        let length = Seconds(limit.bans[self.bans_in_a_row.min(limit.bans.len() - 1)]).millis();
        if !attempt.is_peek {
            self.banned_until = now + length;
            self.bans_in_a_row += 1;
        }
        Verdict::refuse(limit.limit, 0, length.max(wait))
    }
}

pub fn limit_of(limit: i64, period: i64) -> Limit<'static> {
    Limit {
        name: Some(b"login"),
        limit,
        period: Seconds(period),
        bans: &[],
        is_shadow: false,
        cluster: None,
    }
}

pub fn random_exact_limit(rng: &mut Rng) -> Limit<'static> {
    let bans: [&[i64]; 4] = [&[], &[], &[2], &[1, 9, 4]];
    Limit {
        bans: bans[rng.usize(..bans.len())],
        ..limit_of(
            rng.choice([0, 1, 5, 40, 150]).unwrap(),
            rng.choice([1, 3, 60]).unwrap(),
        )
    }
}

pub fn random_action(rng: &mut Rng, limit: &Limit) -> Action {
    let cost = if rng.u32(..25) == 0 {
        rng.i64(1..=limit.limit + 2)
    } else {
        1
    };
    let mut attempt = Attempt::new(limit.limit, limit.period, cost);
    match rng.u32(..100) {
        ..8 => return Action::Refund(cost),
        8..20 => attempt.is_peek = true,
        _ => {}
    }
    Action::Try(attempt)
}

/// On the whole, attempts come a little faster than the limit allows.
pub fn random_pause(rng: &mut Rng, limit: &Limit) -> Millis {
    let period = limit.period.millis().0;
    Millis(match rng.u32(..200) {
        0 => rng.i64(0..=2 * period + 20_000),
        1..20 => 0,
        _ => rng.i64(0..=period / limit.limit.max(1)),
    })
}

/// The cost that was admitted in the `window` that ends at `now`.
pub fn cost_within(admitted: &[(UnixMillis, i64)], window: Millis, now: UnixMillis) -> i64 {
    let recent = admitted
        .iter()
        .rev()
        .take_while(|(time, _)| now.since(*time) < window);
    recent.map(|(_, cost)| cost).sum()
}

/// Takes a refund off the latest admissions.
pub fn take_back(admitted: &mut [(UnixMillis, i64)], mut cost: i64) {
    for (_, admitted) in admitted.iter_mut().rev() {
        let taken = cost.min(*admitted);
        *admitted -= taken;
        cost -= taken;
    }
}
