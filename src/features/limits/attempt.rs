//! What a caller can do with a key of a limit. Each method chooses between this host and the cluster.

use super::algorithms::Mode;
use super::limit::Limit;
use super::rule::MAX_PERIOD;
use super::verdict::Verdict;
use super::window::Attempt;
use super::{fast_path, on_host, reset, shared};
use crate::cluster::{self, BackEnd};
use crate::error::{Result, require};
use crate::site::Site;
use crate::time::{Millis, Seconds, UnixMillis};

impl Limit<'_> {
    /// The full path, which can answer any attempt. If a cluster's back end does not answer, this host decides.
    ///
    /// It is inlined down to the key's record, so that a limit without a name pays nothing for bans and statistics.
    #[inline(always)]
    pub fn decide(&self, site: &Site, key: &[u8], attempt: Attempt, mode: Mode) -> Result<Verdict> {
        let verdict = self.with_key(
            site,
            key,
            #[inline(always)]
            |subject| {
                let back_end = self.back_end(site);
                if let Some(back_end) = back_end
                    && let Some(verdict) = shared::attempt(subject, back_end, attempt)
                {
                    return Ok(verdict);
                }
                let on_host = on_host::attempt(subject, attempt, mode, || subject.now());
                on_host.map(|verdict| match back_end {
                    Some(_) => verdict.as_degraded(),
                    None => verdict,
                })
            },
        )?;
        Ok(self.as_shown(verdict))
    }

    /// The fast path. If it returns None it has changed nothing, and the caller uses [`Self::decide`].
    ///
    /// `answer` picks what is wanted of the verdict where that is made, so that the rest is never worked out.
    #[inline(always)]
    pub fn decide_fast<T>(
        &self,
        site: &Site,
        key: &[u8],
        attempt: Attempt,
        mode: Mode,
        answer: impl Fn(Verdict) -> T,
    ) -> Option<T> {
        self.with_key(
            site,
            key,
            #[inline(always)]
            |subject| {
                let answer = |verdict| answer(self.as_shown(verdict));
                if !cluster::is_on_host(site, self.cluster, || self.span()) {
                    return fast_path::by_the_cached_verdict(subject, attempt).map(answer);
                }
                fast_path::by_the_log(
                    subject,
                    attempt,
                    mode,
                    #[inline(always)]
                    || subject.now(),
                    answer,
                )
            },
        )
    }

    pub fn attempt(&self, site: &Site, key: &[u8], cost: i64) -> Result<Verdict> {
        require_cost(cost)?;
        self.decide(site, key, self.attempt_of(cost), Mode::Verdict)
    }

    /// [`Self::attempt`] by the fast path, for `Tally\Limit`.
    #[inline(always)]
    pub fn attempt_fast(&self, site: &Site, key: &[u8], cost: i64) -> Option<Verdict> {
        // Ruling out peeks and limits without a name here lets the compiler leave out their branches.
        if cost < 1 || self.name.is_none() {
            return None;
        }
        let attempt = self.attempt_of(cost);
        self.decide_fast(site, key, attempt, Mode::Verdict, |verdict| verdict)
    }

    pub fn peek(&self, site: &Site, key: &[u8], cost: i64) -> Result<Verdict> {
        require_cost(cost)?;
        self.decide(site, key, self.attempt_of(cost).as_peek(), Mode::Verdict)
    }

    /// Counts an attempt as made at the first moment at which it passes, and returns that moment. If that is more than
    /// `max_wait` seconds away, it counts nothing.
    pub fn reserve(
        &self,
        site: &Site,
        key: &[u8],
        cost: i64,
        max_wait: Option<f64>,
    ) -> Result<Option<UnixMillis>> {
        require(
            self.bans.is_empty() && !self.is_shadow,
            "a limit with $ban or $shadow takes no reservations",
        )?;
        require(
            (1..=self.limit).contains(&cost),
            "$cost must be from 1 to $limit",
        )?;
        let longest = MAX_PERIOD.0 as f64;
        let max_wait = Millis((max_wait.unwrap_or(longest).min(longest) * 1000.0) as i64);
        let attempt = self.attempt_of(cost);
        self.with_key(site, key, |subject| {
            if let Some(back_end) = self.back_end(site)
                && let Some(turn) = shared::reserve(subject, back_end, attempt, max_wait)
            {
                return Ok(turn);
            }
            on_host::reserve(subject, attempt, max_wait, || subject.now())
        })
    }

    /// Takes back the key's latest attempts. It lifts no ban, and does nothing while a reservation is still to come.
    pub fn refund(&self, site: &Site, key: &[u8], cost: i64) -> Result<()> {
        require_cost(cost)?;
        self.with_key(site, key, |subject| {
            if cost > 0
                && let Some(back_end) = self.back_end(site)
            {
                shared::refund(subject, back_end, cost);
            }
            on_host::refund(subject, cost)
        })
    }

    /// Clears what the key has used, its ban and its record of bans.
    pub fn reset(&self, site: &Site, key: &[u8]) -> Result<()> {
        self.with_key(site, key, |subject| {
            if let Some(back_end) = self.back_end(site) {
                shared::reset(subject, back_end);
            }
            reset::remove_all(site, subject.key.bytes, &[subject.kind])
        })
    }

    /// None if this host decides.
    #[inline(always)]
    fn back_end(&self, site: &Site) -> Option<BackEnd> {
        cluster::back_end(site, self.cluster, || self.span())
    }

    /// How long an attempt or a ban can count.
    #[inline(always)]
    fn span(&self) -> Seconds {
        let longest_ban = self.bans.iter().copied().max().unwrap_or(0);
        self.period.max(Seconds(longest_ban))
    }
}

fn require_cost(cost: i64) -> Result<()> {
    require(cost >= 0, "$cost must be 0 or more")
}
