//! What `InitCEvent`, `ResetCEvent`, `ShiftCEvent` and `CEventLimitReached` do.

use super::event::Event;
use super::in_cluster::{self, Outcome};
use super::name::Name;
use super::refresh::with_replica;
use super::replica::glance;
use super::times::Reached;
use crate::cluster;
use crate::error::{Error, Result, quoted};
use crate::site::Site;
use crate::time::Seconds;

/// Creates an event. One that exists stays as it is, limit and period too. The period is in seconds, as PHP gave it.
#[inline]
pub fn init(site: &Site, name: &Name, limit: i64, period: i64) -> Result<()> {
    if glance(site, name, |replica| replica.exists()) == Some(true) {
        return Ok(());
    }
    let period = Seconds(period);
    if cluster::applies(site, None, Seconds::ZERO)
        && in_cluster::init(site, name, limit, period) == Outcome::Done
    {
        return Ok(());
    }
    with_replica(site, name, |step, replica| {
        replica.init(step, limit, period)
    })
}

/// Forgets an event's times.
pub fn reset(site: &Site, name: &Name) -> Result<()> {
    if cluster::applies(site, None, Seconds::ZERO)
        && in_cluster::change(site, name, |event, _| event.reset()) == Outcome::Done
    {
        return Ok(());
    }
    with_replica(site, name, |step, replica| replica.reset(step))
}

/// Records that an event happens now. Returns whether there is such an event.
#[inline]
pub fn shift(site: &Site, name: &Name) -> Result<bool> {
    if cluster::applies(site, None, Seconds::ZERO)
        && in_cluster::change(site, name, Event::shift) == Outcome::Done
    {
        return Ok(true);
    }
    with_replica(site, name, |step, replica| replica.shift(step))
}

/// The answer that PHP is given. It is None for a limit that five times cannot tell.
#[inline]
pub fn is_reached(site: &Site, name: &Name) -> Result<Option<bool>> {
    if cluster::applies(site, None, Seconds::ZERO) {
        in_cluster::refresh_unless_reached(site, name);
    }
    let reached = match glance(site, name, |replica| replica.is_reached()) {
        Some(reached) => reached,
        None => with_replica(site, name, |_, replica| Ok(replica.is_reached()))?,
    };
    if reached == Reached::CannotTell {
        report_bad_limit(site, name);
    }
    Ok(reached.if_known())
}

#[cold]
fn report_bad_limit(site: &Site, name: &Name) {
    site.fault(&Error::Notice(format!(
        "a counted event's limit must be from 1 to 5, and tally_limit() has no such bound; see the event {}",
        quoted(name.spelling)
    )));
}
