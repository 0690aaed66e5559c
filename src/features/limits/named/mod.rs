//! Named limits, which PHP knows as `Tally\Limit`.
//!
//! A key's use is kept in a log or, for a limit that is too large for one, in `time_buckets`. A key that is refused becomes an
//! `offender`, which may have a `ban`. Each outcome goes into the name's `statistics`. All of that is one step.

pub mod key;
pub mod on_host;
#[cfg(test)]
mod tests;

use super::bans::MAX_BANS;
use super::{fast_path, offender, shared};
pub use key::NamedKey;

use super::algorithms::log::Log;
use super::overflow::{Group, Members};
use super::rule::{LARGEST_LIMIT, MAX_PERIOD, Rule};
use super::verdict::Verdict;
use super::window::Attempt;
use super::{kind, reset};
use crate::cluster;
use crate::error::{Error, Result, require};
use crate::site::Site;
use crate::store::Key;
use crate::time::{Millis, Seconds, UnixMillis};

/// The cost of an attempt on a log that is answered as a cost of 1 would be, and uses nothing up.
pub const PEEK: i64 = 0;

/// The arguments of the constructor. Call [`Limit::check`] before any other method.
#[derive(Clone, Copy)]
pub struct Limit<'a> {
    pub name: &'a [u8],
    pub limit: i64,
    pub period: Seconds,
    /// The lengths of a key's first ban, its second and so on, in seconds.
    pub bans: &'a [i64],
    /// It allows everything, and counts what it would have refused.
    pub is_shadow: bool,
    /// None leaves it to `tally.cluster`.
    pub cluster: Option<bool>,
}

/// One key of a limit, on one site.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub site: &'a Site,
    pub limit: &'a Limit<'a>,
    pub named_key: &'a NamedKey,
    pub key: Key<'a>,
}

impl Limit<'_> {
    #[inline(always)]
    pub fn check(&self) -> std::result::Result<(), &'static str> {
        let is_a_period = |seconds: &i64| (1..=MAX_PERIOD.0).contains(seconds);
        if !(1..=key::MAX_NAME_BYTES).contains(&self.name.len()) {
            return Err("$name must be from 1 to 100 bytes long");
        }
        if self.limit < 0 {
            return Err("$limit must be 0 or more");
        }
        if !is_a_period(&self.period.0) {
            return Err("$period must be from 1 second to 50 years");
        }
        if self.bans.len() > MAX_BANS || !self.bans.iter().all(is_a_period) {
            return Err(
                "$ban must be a list of up to 16 whole numbers of seconds, each from 1 to 50 years",
            );
        }
        Ok(())
    }

    pub fn attempt(&self, site: &Site, key: &[u8], cost: i64) -> Result<Verdict> {
        require_cost(cost)?;
        self.decide(site, key, Attempt::new(self.limit, self.period, cost))
    }

    /// The fast path. If it returns None it has changed nothing, and the caller uses `attempt`.
    #[inline(always)]
    pub fn attempt_fast(&self, site: &Site, key: &[u8], cost: i64) -> Option<Verdict> {
        if !(1..=self.limit).contains(&cost) {
            return None;
        }
        let mut named_key = NamedKey::EMPTY;
        named_key.fill(self.name, self.period, key);
        let subject = self.subject(site, &named_key);
        let attempt = Attempt::new(self.limit, self.period, cost);
        let verdict = if cluster::applies(site, self.cluster) {
            fast_path::by_the_cached_verdict(subject, attempt)
        } else {
            fast_path::by_the_log(subject, attempt)
        };
        Some(self.as_shown(verdict?))
    }

    pub fn peek(&self, site: &Site, key: &[u8], cost: i64) -> Result<Verdict> {
        require_cost(cost)?;
        let attempt = Attempt {
            is_peek: true,
            ..Attempt::new(self.limit, self.period, cost)
        };
        self.decide(site, key, attempt)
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
        let attempt = Attempt::new(self.limit, self.period, cost);
        let named_key = NamedKey::new(self.name, self.period, key);
        let subject = self.subject(site, &named_key);
        if cluster::applies(site, self.cluster)
            && let Some(answer) = shared::reserve(subject, attempt, max_wait)
        {
            return Ok(answer);
        }
        on_host::reserve(subject, attempt, max_wait, || site.clock().now_millis())
    }

    /// Takes back the key's latest attempts. It lifts no ban, and does nothing while a reservation is still to come.
    pub fn refund(&self, site: &Site, key: &[u8], cost: i64) -> Result<()> {
        require_cost(cost)?;
        let named_key = NamedKey::new(self.name, self.period, key);
        let subject = self.subject(site, &named_key);
        if cost > 0 && cluster::applies(site, self.cluster) {
            shared::refund(subject, cost);
        }
        site.store.step(subject.key.shard(), |step| {
            let now = site.clock().now_millis();
            if offender::ban_in(offender::find(subject, step)?).next_turn(now) > now {
                return Ok(());
            }
            on_host::refund(subject, step, cost)
        })
    }

    /// Clears what the key has used, its ban and its record of bans.
    pub fn reset(&self, site: &Site, key: &[u8]) -> Result<()> {
        let named_key = NamedKey::new(self.name, self.period, key);
        if cluster::applies(site, self.cluster) {
            shared::reset(self.subject(site, &named_key));
        }
        reset::remove_all(site, named_key.bytes(), &[kind::NAMED])
    }

    /// The answer when the store could not give one. `fail_open` is the setting of that name.
    #[cold]
    pub fn without_store(&self, cost: i64, error: &Error, fail_open: bool) -> Verdict {
        let verdict = if cost.max(1) > self.limit {
            Verdict::refuse(self.limit, 0, self.period.millis()).as_degraded()
        } else {
            Verdict::without_store(self.limit, cost, error, fail_open)
        };
        self.as_shown(verdict)
    }

    fn decide(&self, site: &Site, key: &[u8], attempt: Attempt) -> Result<Verdict> {
        let named_key = NamedKey::new(self.name, self.period, key);
        let subject = self.subject(site, &named_key);
        let verdict = if cluster::applies(site, self.cluster) {
            shared::attempt(subject, attempt)?
        } else {
            on_host::attempt(subject, attempt, || site.clock().now_millis())?
        };
        Ok(self.as_shown(verdict))
    }

    #[inline(always)]
    fn subject<'a>(&'a self, site: &'a Site, named_key: &'a NamedKey) -> Subject<'a> {
        Subject {
            site,
            limit: self,
            named_key,
            key: site.store.key(named_key.bytes()),
        }
    }

    #[inline(always)]
    fn as_shown(&self, verdict: Verdict) -> Verdict {
        if !self.is_shadow {
            return verdict;
        }
        Verdict {
            allowed: true,
            wait: Millis::ZERO,
            ..verdict
        }
    }

    /// Whether it is small enough for a log.
    #[inline(always)]
    pub fn is_exact(&self) -> bool {
        self.limit <= LARGEST_LIMIT.into()
    }
}

fn require_cost(cost: i64) -> Result<()> {
    require(cost >= 0, "$cost must be 0 or more")
}

impl<'a> Subject<'a> {
    pub fn group(self) -> Group<'a> {
        Group {
            members: Members::Named(self.named_key),
            period: self.limit.period,
        }
    }

    /// For a limit that is exact, and a cost within it.
    #[inline(always)]
    pub fn log(self, limit: i64, cost: i64) -> Log<'a> {
        Log {
            kind: kind::NAMED,
            key: self.key,
            rule: Rule {
                limit: limit as u32,
                period: self.limit.period,
                cost: cost as u32,
            },
        }
    }
}
