//! Makes the waits of one request, or of one housekeeping run, add up to one bound.

use super::Site;
use crate::db::{Wait, WaitBudget};
use crate::error::Result;
use crate::sys::clock::Deadline;
use crate::sys::lock::Held;
use std::cell::Cell;
use std::time::{Duration, Instant};

/// A script has no end of request. Its allowance is whole again after this long without a slow call.
const SCRIPT_RECOVERY: Duration = Duration::from_secs(5);

#[derive(Default)]
pub(super) struct Waiting {
    /// On the database, since the request began.
    spent: Cell<Duration>,
    last_spent_at: Cell<Option<Instant>>,
    time_budget_end: Cell<Option<Deadline>>,
}

/// How long the next call may wait: two thirds of what is left of one and a half timeouts.
///
/// The first call so gets a whole timeout, and after one that used it all, quick calls still succeed.
fn allowance(timeout: Duration, spent: Duration) -> Duration {
    (timeout * 3 / 2).saturating_sub(spent) * 2 / 3
}

/// Until when a part of housekeeping that begins now, such as the flush, goes on starting new work.
pub fn last_start(budget: WaitBudget) -> Deadline {
    Deadline::after(match budget {
        WaitBudget::Page => Duration::from_millis(100),
        WaitBudget::Housekeeping => Duration::from_secs(2),
        WaitBudget::Full => Duration::from_secs(600),
    })
}

/// While one is held, every wait of the site ends when it does.
#[must_use]
pub struct TimeBudget<'a> {
    waiting: &'a Waiting,
    outer_end: Option<Deadline>,
}

impl Drop for TimeBudget<'_> {
    fn drop(&mut self) {
        self.waiting.time_budget_end.set(self.outer_end);
    }
}

impl Site {
    pub fn begin_time_budget(&self, length: Duration) -> TimeBudget<'_> {
        let end = self.deadline_after(length);
        TimeBudget {
            waiting: &self.waiting,
            outer_end: self.waiting.time_budget_end.replace(Some(end)),
        }
    }

    /// The end of `wait`, or of the time budget if that comes first.
    pub fn deadline_after(&self, wait: Duration) -> Deadline {
        match self.waiting.time_budget_end.get() {
            Some(end) => end.within(wait),
            None => Deadline::after(wait),
        }
    }

    /// The `timeout` of `tally.database`.
    pub fn timeout(&self) -> Duration {
        match &self.settings.database {
            Ok(database) => database.timeout(),
            Err(_) => Duration::from_secs(1),
        }
    }

    /// Whether the next call of this request would get most of a timeout.
    pub fn has_time_to_wait(&self) -> bool {
        self.wait(WaitBudget::Page)
            .is_ok_and(|wait| wait.is_fair(wait.deadline().left()))
    }

    /// Waits for a named job lock as for an answer of the database, and out of the same allowance. None if it stays taken.
    pub fn wait_for_job_lock(&self, name: &[u8], budget: WaitBudget) -> Result<Option<Held<'_>>> {
        let started = Instant::now();
        let wait = self.wait(budget)?.deadline().left();
        let held = self.store.hold_named(name, wait);
        self.spend(budget, started.elapsed());
        Ok(held)
    }

    /// Fails at once if the time is used up.
    pub fn wait(&self, budget: WaitBudget) -> Result<Wait> {
        self.wait_with(budget, self.timeout())
    }

    /// Like [`Self::wait`], for a server with another `timeout`. What the request has spent counts for both.
    pub fn wait_with(&self, budget: WaitBudget, timeout: Duration) -> Result<Wait> {
        let answer = budget.timeout(timeout);
        let end = match self.waiting.time_budget_end.get() {
            None if budget == WaitBudget::Page => {
                Some(Deadline::after(allowance(answer, self.spent())))
            }
            end => end,
        };
        if end.is_some_and(|end| end.left() < timeout / 100) {
            return Err(Wait::used_up());
        }
        let retries_locks = self.waiting.time_budget_end.get().is_none();
        Ok(Wait {
            answer,
            end,
            retries_locks,
        })
    }

    fn spent(&self) -> Duration {
        let is_long_ago = |time: Instant| time.elapsed() > SCRIPT_RECOVERY;
        if !self.runtime.is_web && self.waiting.last_spent_at.get().is_some_and(is_long_ago) {
            self.restart_waiting();
        }
        self.waiting.spent.get()
    }

    /// A script may make any number of quick calls, since no visitor waits for it.
    pub fn spend(&self, budget: WaitBudget, waited: Duration) {
        let has_time_budget = self.waiting.time_budget_end.get().is_some();
        let counts = self.runtime.is_web || waited > self.timeout() / 10;
        if budget == WaitBudget::Page && !has_time_budget && counts {
            self.waiting.spent.set(self.waiting.spent.get() + waited);
            self.waiting.last_spent_at.set(Some(Instant::now()));
        }
    }

    #[inline]
    pub(crate) fn restart_waiting(&self) {
        self.waiting.spent.set(Duration::ZERO);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn calls_that_use_all_their_time_add_up_to_one_and_a_half_timeouts() {
        let timeout = Duration::from_secs(2);
        assert_eq!(allowance(timeout, Duration::ZERO), timeout);
        let mut spent = Duration::ZERO;
        for _ in 0..1000 {
            spent += allowance(timeout, spent);
        }
        assert!(spent > Duration::from_millis(2990) && spent <= Duration::from_secs(3));
    }
}
