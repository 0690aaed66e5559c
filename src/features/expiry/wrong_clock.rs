//! Keeps a wrong clock from starting the week's stages, and resets the state if one has done so.

use super::state::State;
use super::week::Week;
use crate::db::Db;
use crate::error::{Error, Result};
use crate::site::Site;
use crate::sys::clock::Clock;
use crate::time::Seconds;
use crate::trusted_time;

/// A shorter leap is far more often a host that was switched off, whose reminders must go on.
const MAX_BELIEVED_LEAP: Seconds = Seconds::days(365);

/// Fails after the clock has leapt years ahead, when every page would look expired. Only housekeeping checks this.
pub fn refuse_a_leap(site: &Site) -> Result<()> {
    if trusted_time::leap(site) > MAX_BELIEVED_LEAP {
        return Err(Error::Setting(
            "the expiry checker waits, since this host's clock has leapt over a year ahead; set the clock right or, \
             if it is right, run `tally flush --trust-clock`"
                .into(),
        ));
    }
    Ok(())
}

/// Fails if the host's and the database's clocks are over a day apart. Resets a state whose week is in the future.
pub fn guard(site: &Site, db: &mut Db) -> Result<()> {
    let database_time = trusted_time::of_database(site, db)?;
    let database_is_ahead_by = database_time.since(site.clock().now());
    if database_is_ahead_by.abs() > Seconds::DAY && site.clock() == Clock::REAL {
        return Err(Error::Setting(
            "the expiry checker waits, since this host's clock and the database's are over a day apart; \
             set the wrong one right"
                .into(),
        ));
    }
    let by_the_later_clock = site.local_now() + database_is_ahead_by.max(Seconds::ZERO);
    // A host in another time zone may have begun the next week already.
    let last_possible = Week::of(by_the_later_clock).next();
    restart_if_past(site, db, last_possible)
}

fn restart_if_past(site: &Site, db: &mut Db, last_possible: Week) -> Result<()> {
    let is_in_the_future = |state: State| state.week > last_possible;
    if !State::read(db)?.is_some_and(is_in_the_future) {
        return Ok(());
    }
    db.transaction(|db| {
        let afresh = State::first(site.local_now());
        let locked = State::lock(db, afresh)?;
        if is_in_the_future(locked) {
            afresh.save(db)?;
        }
        Ok(())
    })?;
    site.log("the expiry checker's week lay in the future, as a wrong clock leaves it, and starts afresh");
    Ok(())
}
