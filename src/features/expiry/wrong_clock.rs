//! Keeps a wrong clock from running the checker's week, and recovers once one has.

use super::run::first_state;
use super::tables::State;
use super::week::Week;
use crate::day::DAY;
use crate::db::Db;
use crate::error::{Error, Result};
use crate::site::Site;
use crate::sys::clock::Clock;
use crate::trusted_time;

/// A shorter leap is far more often a host that was switched off, whose reminders must go on.
const LONGEST_BELIEVED_LEAP: i64 = 365 * DAY;

/// For a run that nobody has asked for. After a leap of years, every page would look expired to it.
pub fn refuse_a_leap(site: &Site) -> Result<()> {
    if trusted_time::leap(site).0 > LONGEST_BELIEVED_LEAP {
        return Err(Error::Setting(
            "the expiry checker waits, since this host's clock has leapt over a year ahead; set the clock right or, \
             if it is right, run `tally flush --trust-clock`"
                .into(),
        ));
    }
    Ok(())
}

/// Fails if the host and the database disagree about the day. Starts a week that lies in the future afresh.
pub fn guard(site: &Site, db: &mut Db) -> Result<()> {
    let database_is_ahead_by = trusted_time::of_database(site, db)?.0 - site.clock().now().0;
    if database_is_ahead_by.abs() > DAY && site.clock() == Clock::REAL {
        return Err(Error::Setting(
            "the expiry checker waits, since this host's clock and the database's are over a day apart; \
             set the wrong one right"
                .into(),
        ));
    }
    let this_week = Week::of(site.local_now().0 + database_is_ahead_by.max(0));
    // A host in another time zone may have begun the next week already.
    let is_in_the_future = |state: State| state.week.0 > this_week.0 + 1;
    if !State::read(db)?.is_some_and(is_in_the_future) {
        return Ok(());
    }
    db.transaction(|db| {
        let afresh = first_state(site.local_now().0);
        if is_in_the_future(State::lock(db, afresh)?) {
            afresh.save(db)?;
        }
        Ok(())
    })?;
    site.log("the expiry checker's week lay in the future, as a wrong clock leaves it, and starts afresh");
    Ok(())
}
