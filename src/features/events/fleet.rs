//! Counted events decided in the database, for all hosts. Each function returns None if the database could
//! not decide, and the caller then goes on with this host's copy.

use super::copy::{Copy, glance};
use super::kind;
use super::{Name, Row, sql};
use crate::cluster::{self, REMEMBER_MILLIS};
use crate::db::{Db, Patience};
use crate::error::Result;
use crate::flush::Flusher;
use crate::site::Site;
use crate::store::Lane;

/// Runs `work` with the database's time, and keeps the row that it returns as this host's copy.
pub fn decide<T>(
    site: &Site,
    name: &Name,
    mut work: impl FnMut(&mut Db, i64) -> Result<(Option<Row>, T)>,
) -> Option<T> {
    // What this host decided alone, in an outage, has to be in the row before the row decides.
    if !site
        .store
        .entries_of(kind::EVENT_DELTA, name.key())
        .ok()?
        .is_empty()
    {
        let flush = || Flusher::new(site, Patience::Page)?.flush_only(&sql::DELTAS);
        site.in_lane(Lane::Decisions, Patience::Page, flush)
            .inspect_err(|error| site.degrade(error))
            .ok()?;
    }
    let (now, (mut row, value)) = cluster::decide(site, &[sql::table()], |db| {
        let now = db.number("SELECT UNIX_TIMESTAMP()", Vec::new())?;
        Ok((now, work(db, now)?))
    })?;
    // The copy is judged by this host's clock. A second's difference may only be the two ticking apart.
    let offset = Some(site.clock().now().0 - now)
        .filter(|offset| offset.abs() > 1)
        .unwrap_or(0);
    row.iter_mut()
        .flat_map(|row| &mut row.times)
        .filter(|time| **time != 0)
        .for_each(|time| *time += offset);
    let key = site.store.key(name.key());
    let installed = site.store.step(key.shard(), |step| {
        let mut copy = Copy::find(site, step, name, key)?;
        // An event that exists only here, unflushed or set aside, goes on limiting here.
        if row.is_some() || copy.existing().is_none() {
            copy.install(step, row.as_ref(), site.now().0)
        } else {
            Ok(())
        }
    });
    installed.unwrap_or_else(|error| site.fault(&error));
    Some(value)
}

/// Whether the database said so a moment ago.
pub fn is_known_reached(site: &Site, name: &Name) -> bool {
    glance(site, name, |copy| {
        copy.is_younger_than(REMEMBER_MILLIS / 1000) && copy.is_reached() == Some(true)
    }) == Some(true)
}

pub fn init(site: &Site, name: &Name, limit: i64, period: i64) -> Option<()> {
    decide(site, name, |db, _| {
        Ok((Some(sql::lock_or_insert(db, name, limit, period)?), ()))
    })
}

/// None also if the database has no such row, since this host may.
pub fn change(site: &Site, name: &Name, change: impl Fn(&mut Row, i64)) -> Option<bool> {
    decide(site, name, |db, now| {
        let Some(mut row) = sql::find(db, name, true)? else {
            return Ok((None, None));
        };
        change(&mut row, now);
        sql::update(db, name.uid, &row).map(|()| (Some(row), Some(true)))
    })?
}

pub fn refresh_unless_reached(site: &Site, name: &Name) {
    if !is_known_reached(site, name) {
        decide(site, name, |db, _| Ok((sql::find(db, name, false)?, ())));
    }
}
