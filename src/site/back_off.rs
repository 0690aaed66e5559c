//! A locked table, or a database too far away for a page, costs one worker one wait every few seconds.
//!
//! Each lane of work has its own back-off, so that a lock on the members does not degrade the cluster's limits.

use super::Site;
use super::connection::BACK_OFF;
use crate::db::Patience;
use crate::error::{Error, Failure, Result};
use crate::store::{Lane, Slot, Text};
use crate::sys::clock::Clock;

impl Site {
    /// Whether the last work of this lane found the database away or locked.
    #[cold]
    pub fn is_blocked(&self, lane: Lane) -> bool {
        self.store.get(Slot::DatabaseFailures) != 0 || self.store.lane_retry_at(lane) != 0
    }

    /// Whether a page would leave the database alone just now.
    pub fn is_backing_off(&self) -> bool {
        self.store.get(Slot::DatabaseFailures) != 0
            && !self
                .store
                .is_due(Slot::DatabaseRetryAt, Clock::REAL.seconds(), BACK_OFF + 1)
    }

    /// Whether pages have met a lock within the last two back-offs, and not got through since.
    pub fn is_any_lane_blocked(&self) -> bool {
        let now = Clock::REAL.seconds();
        let lately = now - BACK_OFF..=now + BACK_OFF + 1;
        Lane::all().any(|lane| lately.contains(&self.store.lane_retry_at(lane)))
    }

    /// Runs `work`, which uses the database, unless this is a page and the lane was found blocked a moment ago.
    pub fn in_lane<T>(
        &self,
        lane: Lane,
        patience: Patience,
        work: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let store = &self.store;
        let was_blocked = store.lane_retry_at(lane) != 0;
        if was_blocked
            && patience == Patience::Page
            && !store.claim_lane(lane, Clock::REAL.seconds(), BACK_OFF)
        {
            let cause = store.text(Text::DatabaseError);
            return Err(Error::database(
                Failure::Locked,
                format!("the database is not asked for a moment: {cause}"),
            ));
        }
        let had_time = self.has_time_to_wait();
        let outcome = work();
        let is_blocked = |error: &Error| match error.failure() {
            Some(Failure::Locked) => true,
            Some(Failure::OutOfTime) => had_time,
            _ => false,
        };
        match &outcome {
            Err(error) if is_blocked(error) => {
                store.set_text(Text::DatabaseError, &error.to_string());
                store.set_lane_retry_at(lane, Clock::REAL.seconds() + BACK_OFF);
            }
            Ok(_) if was_blocked => store.set_lane_retry_at(lane, 0),
            _ => {}
        }
        outcome
    }
}
