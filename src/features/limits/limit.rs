//! A limit, with or without a name, and one key of it.

use super::bans::MAX_BANS;
use super::key::{MAX_NAME_BYTES, NamedKey, stored_key};
use super::kind;
use super::rule::{MAX_EXACT_LIMIT, MAX_PERIOD};
use super::verdict::Verdict;
use super::window::Attempt;
use crate::error::Error;
use crate::site::Site;
use crate::store::{Key, Kind};
use crate::time::{Millis, Seconds, UnixMillis};

/// Allows each key a cost of `limit` in any window of `period`.
#[derive(Clone, Copy)]
pub struct Limit<'a> {
    /// `Tally\Limit` has one, and `tally_allow()` has none. Only a name brings bans, reservations and statistics.
    pub name: Option<&'a [u8]>,
    pub limit: i64,
    pub period: Seconds,
    /// The lengths of a key's first ban, its second and so on, in seconds.
    pub bans: &'a [i64],
    /// It allows everything, and counts what it would have refused.
    pub is_shadow: bool,
    /// Whether all hosts share it. None leaves that to `tally.cluster`.
    pub cluster: Option<bool>,
}

/// One key of a limit, on one site.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub site: &'a Site,
    pub limit: &'a Limit<'a>,
    /// The kind and the key of all its records in the store.
    pub kind: Kind,
    pub key: Key<'a>,
}

impl Limit<'_> {
    /// The limit without a name that `attempt` is made on.
    #[inline(always)]
    pub fn unnamed(attempt: Attempt, cluster: Option<bool>) -> Self {
        Self {
            name: None,
            limit: attempt.limit,
            period: attempt.period,
            bans: &[],
            is_shadow: false,
            cluster,
        }
    }

    /// Checks the arguments of `new Tally\Limit()`. The other methods rely on that.
    #[inline(always)]
    pub fn check(&self) -> Result<(), &'static str> {
        let is_a_name = |name: &[u8]| (1..=MAX_NAME_BYTES).contains(&name.len());
        let is_a_period = |seconds: &i64| (1..=MAX_PERIOD.0).contains(seconds);
        if !self.name.is_none_or(is_a_name) {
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

    /// Whether it is small enough for each attempt to be kept with its own time. A larger one counts in time buckets.
    #[inline(always)]
    pub fn is_exact(&self) -> bool {
        self.limit <= MAX_EXACT_LIMIT.into()
    }

    /// A cost of 0 is a peek at a cost of 1.
    #[inline(always)]
    pub fn attempt_of(&self, cost: i64) -> Attempt {
        Attempt::new(self.limit, self.period, cost)
    }

    /// Runs `work` on one of the caller's keys. The key of its records is built on the stack, so it cannot be returned.
    #[inline(always)]
    pub fn with_key<T>(&self, site: &Site, key: &[u8], work: impl FnOnce(Subject) -> T) -> T {
        let key = stored_key(key);
        let mut named_key;
        let (kind, record_key) = match self.name {
            None => (kind::LIMIT, &key[..]),
            Some(name) => {
                named_key = NamedKey::EMPTY;
                named_key.fill(name, self.period, &key);
                (kind::NAMED, named_key.bytes())
            }
        };
        work(Subject {
            site,
            limit: self,
            kind,
            key: site.store.key(record_key),
        })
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

    /// The verdict that the caller gets, which in shadow mode always allows.
    #[inline(always)]
    pub(super) fn as_shown(&self, verdict: Verdict) -> Verdict {
        if !self.is_shadow {
            return verdict;
        }
        Verdict {
            allowed: true,
            wait: Millis::ZERO,
            ..verdict
        }
    }
}

impl<'a> Subject<'a> {
    /// The caller's key as it is stored, without the name and the period that a named limit puts before it.
    pub fn callers_key(self) -> &'a [u8] {
        &self.key.bytes[self.key_prefix().len()..]
    }

    /// What the keys of all this limit's records begin with. It is empty for a limit without a name.
    pub fn key_prefix(self) -> &'a [u8] {
        &self.key.bytes[..self.limit.name.map_or(0, NamedKey::prefix_length)]
    }

    #[inline(always)]
    pub fn now(self) -> UnixMillis {
        self.site.clock().now_millis()
    }
}
