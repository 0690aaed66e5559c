//! The rule of a sliding window, over a plain list of what has been admitted.

use super::verdict::Verdict;
use crate::time::{Millis, Seconds, UnixMillis};

/// Of these times and costs, the cost that still counts at `now`.
pub fn used(
    admitted: impl Iterator<Item = (UnixMillis, i64)>,
    period: Seconds,
    now: UnixMillis,
) -> i64 {
    let horizon = now - period.millis();
    let live = admitted.filter(|&(time, cost)| time > horizon && cost > 0);
    live.fold(0, |sum, (_, cost)| sum.saturating_add(cost))
}

/// One attempt, on a limit of any size.
#[derive(Debug, Clone, Copy)]
pub struct Attempt {
    pub limit: i64,
    pub period: Seconds,
    /// At least 1. It may be over the limit.
    pub cost: i64,
    /// It is answered as any other, and uses nothing up.
    pub is_peek: bool,
}

impl Attempt {
    /// A cost of 0 is a peek at a cost of 1.
    #[inline(always)]
    pub fn new(limit: i64, period: Seconds, cost: i64) -> Self {
        Self {
            limit,
            period,
            cost: cost.max(1),
            is_peek: cost == 0,
        }
    }

    #[inline(always)]
    pub fn spent_if_allowed(self) -> i64 {
        if self.is_peek { 0 } else { self.cost }
    }

    /// `admitted` are times and costs, oldest first, and some may have expired. If the attempt passes, the caller adds
    /// it under the time `booked_at`.
    pub fn decide(
        self,
        admitted: impl Iterator<Item = (UnixMillis, i64)> + Clone,
        now: UnixMillis,
        booked_at: UnixMillis,
    ) -> Verdict {
        let horizon = now - self.period.millis();
        let used = used(admitted.clone(), self.period, now);
        let live = admitted.filter(move |&(time, cost)| time > horizon && cost > 0);
        let time_until_used_is = |most: i64| {
            let mut left = used;
            let last_to_expire = live.clone().find(|&(_, cost)| {
                left = left.saturating_sub(cost);
                left <= most
            });
            last_to_expire.map(|(time, _)| time.since(horizon))
        };

        let reset = time_until_used_is(used.min(self.limit) - 1);
        let most_used = self.limit - self.cost;
        if used > most_used {
            // A cost over the limit never passes.
            let wait = time_until_used_is(most_used).unwrap_or(self.period.millis());
            let remaining = (self.limit - used).max(0);
            return Verdict::refuse(self.limit, remaining, wait)
                .resetting_in(reset.unwrap_or(Millis::ZERO));
        }
        let own_expiry = (!self.is_peek).then(|| booked_at.since(horizon));
        let reset = reset.into_iter().chain(own_expiry).min();
        Verdict::allow(self.limit, self.limit - used - self.spent_if_allowed())
            .resetting_in(reset.unwrap_or(Millis::ZERO))
    }
}
