//! A locked table, or a database too far away for a page, costs one worker one wait every few seconds.
//!
//! The calls of one scope, such as the reads of one kind, back off together. So a lock on one table does not degrade
//! the calls that use another.

use super::connection::BACK_OFF;
use super::{Site, slot};
use crate::db::WaitBudget;
use crate::error::{Error, Failure, Result};
use crate::store::BackOffScope;
use crate::sys::clock::Clock;
use crate::time::Seconds;

impl Site {
    /// Whether the last caller, in any process, found the database away.
    pub fn was_database_away(&self) -> bool {
        self.store.get(slot::DATABASE_FAILURES) != 0
    }

    /// Whether the last call of this scope found the database away or locked.
    #[cold]
    pub fn is_blocked(&self, scope: BackOffScope) -> bool {
        self.was_database_away() || self.was_held_up(scope)
    }

    fn was_held_up(&self, scope: BackOffScope) -> bool {
        self.store.get(scope.retry_at()).if_set().is_some()
    }

    /// Whether a page would leave the database alone just now.
    pub fn is_backing_off(&self) -> bool {
        let now = Clock::REAL.now();
        self.was_database_away() && !self.store.is_due(slot::DATABASE_RETRY_AT, now, BACK_OFF)
    }

    /// Whether pages have met a lock within the last two back-offs, and not got through since.
    pub fn is_any_scope_blocked(&self) -> bool {
        let now = Clock::REAL.now();
        let lately = now - BACK_OFF..=now + BACK_OFF + Seconds(1);
        BackOffScope::all().any(|scope| lately.contains(&self.store.get(scope.retry_at())))
    }

    /// Runs `work`, which uses the database, unless this is a page and the scope was found blocked a moment ago.
    pub fn with_back_off<T>(
        &self,
        scope: BackOffScope,
        budget: WaitBudget,
        work: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let store = &self.store;
        let was_held_up = self.was_held_up(scope);
        let must_take_turns = was_held_up && budget == WaitBudget::Page;
        if must_take_turns && !store.claim(scope.retry_at(), Clock::REAL.now(), BACK_OFF) {
            let cause = store.text(slot::DATABASE_ERROR);
            let message = format!("the database is not asked for a moment: {cause}");
            return Err(Error::database(Failure::Locked, message));
        }

        let had_time = self.has_time_to_wait();
        let is_held_up = |error: &Error| match error.failure() {
            Some(Failure::Locked) => true,
            Some(Failure::OutOfTime) => had_time,
            _ => false,
        };
        let outcome = work();
        match &outcome {
            Err(error) if is_held_up(error) => {
                store.set_text(slot::DATABASE_ERROR, &error.to_string());
                store.set(scope.retry_at(), Clock::REAL.now() + BACK_OFF);
            }
            Ok(_) if was_held_up => store.make_due(scope.retry_at()),
            _ => {}
        }
        outcome
    }
}
