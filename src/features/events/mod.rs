//! Counted events: the rows of `ceventlog`, each with a limit, a period and its five latest times.
//!
//! The store holds a copy of each row in use, with this host's changes applied, and a delta with the changes
//! alone. Both change in one step.

mod copy;
pub mod fleet;
pub mod kind;
mod name;
mod operations;
mod row;
pub mod sql;

pub use copy::{Copy, outdate_copies, with_copy};
pub use name::Name;
pub use row::Row;
pub use sql::DELTAS;

use crate::cluster;
use crate::declaration::{Feature, Moving};
use crate::error::{Error, Result, quoted};
use crate::site::Site;

pub static FEATURE: Feature = Feature {
    kinds: kind::ALL,
    deltas: &[&DELTAS],
    operations: operations::ALL,
    moving: Moving {
        after: outdate_copies,
        ..Moving::NOTHING
    },
    ..Feature::named("events")
};

/// An existing row stays as it is, limit and period too.
#[inline]
pub fn init(site: &Site, name: &Name, limit: i64, period: i64) -> Result<()> {
    let exists = copy::glance(site, name, |copy| copy.existing().is_some()) == Some(true);
    if exists || (cluster::applies(site, None) && fleet::init(site, name, limit, period).is_some())
    {
        return Ok(());
    }
    with_copy(site, name, |step, copy| copy.init(step, limit, period))
}

pub fn reset(site: &Site, name: &Name) -> Result<()> {
    if cluster::applies(site, None)
        && fleet::change(site, name, |row, _| row.times = [0; 5]).is_some()
    {
        return Ok(());
    }
    with_copy(site, name, |step, copy| copy.reset(step))
}

/// False if there is no such event.
#[inline]
pub fn shift(site: &Site, name: &Name) -> Result<bool> {
    if cluster::applies(site, None)
        && let Some(exists) = fleet::change(site, name, Row::shift)
    {
        return Ok(exists);
    }
    with_copy(site, name, |step, copy| copy.shift(step))
}

/// None for a limit that five times cannot tell.
#[inline]
pub fn is_reached(site: &Site, name: &Name) -> Result<Option<bool>> {
    if cluster::applies(site, None) {
        fleet::refresh_unless_reached(site, name);
    }
    let reached = match copy::glance(site, name, |copy| copy.is_reached()) {
        Some(reached) => reached,
        None => with_copy(site, name, |_, copy| Ok(copy.is_reached()))?,
    };
    if reached.is_none() {
        report_bad_limit(site, name);
    }
    Ok(reached)
}

#[cold]
fn report_bad_limit(site: &Site, name: &Name) {
    site.fault(&Error::Notice(format!(
        "a counted event's limit must be from 1 to 5, and tally_limit() has no such bound; see the event {}",
        quoted(name.spelling)
    )));
}
