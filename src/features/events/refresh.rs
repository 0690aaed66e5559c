//! Keeping replicas fresh: reading an event's row, and applying this host's changes that the row lacks.

use super::deltas::{self, DELTAS};
use super::event::Event;
use super::layout::READ_AT;
use super::name::Name;
use super::replica::Replica;
use super::{kind, sql};
use crate::cache::{Read, Snapshot};
use crate::db::{Db, WaitBudget};
use crate::error::Result;
use crate::flush::rejected;
use crate::site::Site;
use crate::store::{Key, RecordCopy, Step};
use crate::time::UnixTime;

/// Runs `act` in one step, on a replica that is fresh or, if the database cannot be read, on what there is.
#[inline(always)]
pub fn with_replica<'a, T>(
    site: &'a Site,
    name: &'a Name,
    mut act: impl FnMut(&mut Step<'a>, &mut Replica<'a>) -> Result<T>,
) -> Result<T> {
    let key = site.store.key(name.key());
    let mut has_asked = false;
    // It goes round twice at most. As a loop, it has `act` compiled in only once.
    loop {
        let answer = site.store.step(key.shard(), |step| {
            let mut replica = Replica::find(site, step, name, key)?;
            if has_asked || replica.is_fresh() {
                return act(step, &mut replica).map(Some);
            }
            replica.lease(step)?;
            Ok(None)
        })?;
        if let Some(answer) = answer {
            return Ok(answer);
        }
        if let Err(error) = refresh(site, name, WaitBudget::Page) {
            site.degrade(&error);
        }
        has_asked = true;
    }
}

/// Reads the row and applies what it lacks: deltas that were set aside, then sealed ones, then the live one.
#[cold]
pub(super) fn refresh(site: &Site, name: &Name, budget: WaitBudget) -> Result<()> {
    let key = site.store.key(name.key());
    let query = |db: &mut Db, _: &[RecordCopy]| {
        let event = sql::find(db, name)?;
        let set_aside = rejected::of_key(db, &DELTAS, key.bytes)?;
        Ok(deltas::applied(event, &set_aside, site.now()))
    };
    let read = Read {
        site,
        kind: kind::EVENT_DELTA,
        tables: DELTAS.tables,
        deltas: &|| site.store.copies_of(kind::EVENT_DELTA, key.bytes),
        query: &query,
    };
    read.until_accepted(budget, |snapshot| {
        // The deltas are read again, in the step that installs the replica, so that no shift can come between.
        site.store.step(key.shard(), |step| {
            if site.store.flush_sequence(kind::EVENT_DELTA) != snapshot.sequence {
                return Ok(None);
            }
            let unflushed = deltas_missing_from(&snapshot, step, key)?;
            let event = deltas::applied(snapshot.in_database.clone(), &unflushed, site.now());
            let mut replica = Replica::find(site, step, name, key)?;
            replica.install(step, event.as_ref(), site.now())?;
            Ok(Some(()))
        })
    })
}

fn deltas_missing_from(
    snapshot: &Snapshot<Option<Event>>,
    step: &Step,
    key: Key,
) -> Result<Vec<RecordCopy>> {
    let mut missing = Vec::new();
    for record in step.with_key(key)? {
        if record.is(kind::EVENT_DELTA) {
            missing.push(record.copy());
        }
    }
    missing.retain(|delta| snapshot.lacks(delta));
    deltas::put_sealed_first(&mut missing);
    Ok(missing)
}

/// Has every replica read again on its next use.
pub(super) fn outdate_replicas(site: &Site) -> Result<()> {
    for shard in site.store.shards_with(kind::EVENT) {
        site.store.step(shard, |step| {
            for record in step.all(kind::EVENT)? {
                step.set(record, READ_AT, UnixTime::EPOCH);
                step.commit()?;
            }
            Ok(())
        })?;
    }
    Ok(())
}
