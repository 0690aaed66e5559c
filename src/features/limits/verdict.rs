//! What a limit answers.

use crate::error::Error;
use crate::site::Site;
use crate::time::{Millis, Seconds};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Verdict {
    pub allowed: bool,
    pub limit: i64,
    /// What is left of the limit after this attempt.
    pub remaining: i64,
    /// How long it is until this attempt would pass.
    pub wait: Millis,
    /// How long it is until `remaining` next rises. 0 if it is at the limit.
    pub reset: Millis,
    /// The store or the database was not there to give the exact answer, or had no room for it.
    pub degraded: bool,
}

impl Verdict {
    #[inline(always)]
    pub fn allow(limit: i64, remaining: i64) -> Self {
        Self {
            allowed: true,
            limit,
            remaining,
            wait: Millis::ZERO,
            reset: Millis::ZERO,
            degraded: false,
        }
    }

    #[inline(always)]
    pub fn refuse(limit: i64, remaining: i64, wait: Millis) -> Self {
        Self {
            allowed: false,
            limit,
            remaining,
            wait,
            reset: wait,
            degraded: false,
        }
    }

    #[inline(always)]
    pub fn resetting_in(self, reset: Millis) -> Self {
        Self { reset, ..self }
    }

    pub fn as_degraded(self) -> Self {
        Self {
            degraded: true,
            ..self
        }
    }

    /// A stand-in or an interim store knows only some of the attempts, so its verdicts are degraded.
    #[inline]
    pub fn degraded_on_a_partial_store(self, site: &Site) -> Self {
        if site.has_own_store() {
            return self;
        }
        site.is_degraded.set(true);
        self.as_degraded()
    }

    /// The answer when the store could not give one. `fail_open` is the setting of that name.
    #[cold]
    pub fn without_store(limit: i64, cost: i64, error: &Error, fail_open: bool) -> Self {
        // A lack of room always refuses, since a client could cause it.
        let lacks_room = matches!(error, Error::Full(_));
        let verdict = if fail_open && !lacks_room {
            Self::allow(limit, limit - cost)
        } else {
            Self::refuse(limit, 0, Seconds(1).millis())
        };
        verdict.as_degraded()
    }

    /// The wait as PHP is given it: in whole seconds, rounded up.
    pub fn retry_after(self) -> i64 {
        self.wait.seconds_rounded_up().0
    }

    pub fn reset_after(self) -> i64 {
        self.reset.seconds_rounded_up().0
    }
}
