//! What the `tally` command asks of counted events.

use super::deltas::{self, DELTAS};
use super::event::Event;
use super::name::{Name, uid_of};
use super::refresh::refresh;
use super::{kind, layout, sql};
use crate::cache::Read;
use crate::data::Data;
use crate::db::{Db, WaitBudget};
use crate::declaration::Operation;
use crate::error::Result;
use crate::flush::Flusher;
use crate::site::Site;
use crate::store::RecordCopy;
use crate::time::Seconds;
use crate::{data, operation};
use std::collections::BTreeMap;

pub const ALL: &[Operation] = &[
    operation!("events", list()),
    operation!("events_edit", edit(uid, event, limit, period, reset)),
];

fn list(site: &Site) -> Result<Data> {
    let mut shown = Vec::new();
    for (key, event) in all_by_key(site)? {
        shown.push(data! {
            "uid" => uid_of(&key),
            "event" => &event.spelling[..],
            "limit" => event.limit,
            "period" => event.period.0,
            "reached" => event.is_reached(site.now()).if_known(),
            "times" => Data::list(event.times.map(|time| time.0)),
        });
    }
    Ok(Data::List(shown))
}

/// Every event, with this host's unflushed changes applied.
fn all_by_key(site: &Site) -> Result<BTreeMap<Vec<u8>, Event>> {
    let read = Read {
        site,
        kind: kind::EVENT_DELTA,
        tables: DELTAS.tables,
        deltas: &|| site.store.copies(kind::EVENT_DELTA),
        query: &|db: &mut Db, _: &[RecordCopy]| sql::all(db),
    };
    let mut snapshot = read.snapshot(WaitBudget::Housekeeping)?;
    let mut events = BTreeMap::new();
    for owned in snapshot.in_database {
        events.insert(owned.key()?, owned.event);
    }
    deltas::put_sealed_first(&mut snapshot.unflushed);
    for delta in snapshot.unflushed {
        let stored = events.remove(&delta.key);
        let merged = Event::merged(stored, &layout::changes_in(&delta), site.now());
        events.insert(delta.key, merged);
    }
    Ok(events)
}

/// Edits an event's row, which this host sees at once. Returns whether there is such an event.
fn edit(
    site: &Site,
    uid: i64,
    event: Vec<u8>,
    limit: Option<i64>,
    period: Option<i64>,
    reset: bool,
) -> Result<bool> {
    let name = Name::new(uid, &event)?;
    let edit_row = |db: &mut Db| {
        let Some(mut event) = sql::lock(db, &name)? else {
            return Ok(false);
        };
        if let Some(limit) = limit {
            event.limit = limit;
        }
        if let Some(period) = period {
            event.period = Seconds(period);
        }
        if reset {
            event.reset();
        }
        sql::update(db, uid, &event)?;
        Ok(true)
    };

    // The event may so far exist only here. The flusher is held to the end, so that no other flush comes between.
    let flusher = Flusher::new(site, WaitBudget::Full)?;
    flusher.flush_only(&DELTAS)?;
    let exists = site.database(WaitBudget::Full, |db| {
        db.with_tables(|| vec![sql::table()], |db| db.transaction(edit_row))
    })?;
    // A process that read the row before the edit must not install what it read.
    site.store.invalidate_cache(kind::EVENT_DELTA);
    refresh(site, &name, WaitBudget::Full)?;
    Ok(exists)
}
