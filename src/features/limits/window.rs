//! The rule of a sliding window, over a plain list of what has been admitted.

use super::verdict::Verdict;
use crate::cluster::Admission;
use crate::time::{Millis, Seconds, UnixMillis};
use serde::{Deserialize, Serialize};

/// Of these admissions, the cost that still counts at `now`.
pub fn used(admitted: impl Iterator<Item = Admission>, period: Seconds, now: UnixMillis) -> i64 {
    let horizon = now - period.millis();
    let live = admitted.filter(|admission| admission.time > horizon && admission.cost > 0);
    live.fold(0, |sum, admission| sum.saturating_add(admission.cost))
}

/// One attempt, on a limit of any size.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Attempt {
    pub limit: i64,
    pub period: Seconds,
    /// At least 1. It may be over the limit.
    pub cost: i64,
    /// A peek gets the verdict that the attempt would, and uses nothing up.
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

    #[inline(always)]
    pub fn as_peek(self) -> Self {
        Self {
            is_peek: true,
            ..self
        }
    }

    /// The most that may be in use for it to pass. It is negative if the cost is over the limit.
    #[inline(always)]
    pub fn max_used(self) -> i64 {
        self.limit - self.cost
    }

    /// The verdict that allows it. `used` is what was in use before it.
    #[inline(always)]
    pub fn allowed(self, used: i64) -> Verdict {
        Verdict::allow(self.limit, self.limit - used - self.spent_if_allowed())
    }

    /// The verdict that refuses it. `used` can be over the limit, if that was higher before.
    #[inline(always)]
    pub fn refused(self, used: i64, wait: Millis) -> Verdict {
        Verdict::refuse(self.limit, (self.limit - used).max(0), wait)
    }

    /// Decides it for a key that has nothing in use.
    #[inline(always)]
    pub fn decide_first(self, now: UnixMillis) -> Verdict {
        self.decide(std::iter::empty(), now, now)
    }

    /// `admitted` has the oldest first, and some may have expired. If the attempt passes, the caller adds
    /// it under the time `booked_at`.
    #[inline]
    pub fn decide(
        self,
        admitted: impl Iterator<Item = Admission> + Clone,
        now: UnixMillis,
        booked_at: UnixMillis,
    ) -> Verdict {
        let horizon = now - self.period.millis();
        let used = used(admitted.clone(), self.period, now);
        let live = admitted.filter(move |admission| admission.time > horizon && admission.cost > 0);
        let time_until_used_is = |most: i64| {
            let mut left = used;
            let last_to_expire = live.clone().find(|admission| {
                left = left.saturating_sub(admission.cost);
                left <= most
            });
            last_to_expire.map(|admission| admission.time.since(horizon))
        };

        let reset = time_until_used_is(used.min(self.limit) - 1);
        if used > self.max_used() {
            // A cost over the limit never passes.
            let wait = time_until_used_is(self.max_used()).unwrap_or(self.period.millis());
            return self
                .refused(used, wait)
                .resetting_in(reset.unwrap_or(Millis::ZERO));
        }
        let own_expiry = (!self.is_peek).then(|| booked_at.since(horizon));
        let reset = reset.into_iter().chain(own_expiry).min();
        self.allowed(used)
            .resetting_in(reset.unwrap_or(Millis::ZERO))
    }
}
