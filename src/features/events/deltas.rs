//! How this host's changes to events reach `ceventlog`.

use super::event::Event;
use super::layout::{self, TAG};
use super::name::{Name, uid_of};
use super::{kind, sql};
use crate::db::Db;
use crate::error::{Result, quoted};
use crate::flush::{Deltas, prune_nothing};
use crate::site::Site;
use crate::store::RecordCopy;
use crate::time::UnixTime;
use crate::trusted_time;

pub static DELTAS: Deltas = Deltas {
    name: "events",
    kind: kind::EVENT_DELTA,
    hits: None,
    tables: |_| vec![sql::table()],
    write,
    describe,
    export: |_, db, offset| export(db, offset),
    prune: prune_nothing,
    write_through: &[],
};

fn write(site: &Site, db: &mut Db, deltas: &[RecordCopy]) -> Result<u64> {
    // A time leaves its row for lying in the future only if both clocks say so.
    let now = trusted_time::of_database(site, db)?.max(site.clock().now());
    for delta in deltas {
        merge_into_row(db, delta, now)?;
    }
    Ok(0)
}

fn merge_into_row(db: &mut Db, delta: &RecordCopy, now: UnixTime) -> Result<()> {
    let changes = layout::changes_in(delta);
    let changed = &changes.event;
    let name = Name::new(uid_of(&delta.key), &changed.spelling)?;
    let stored = sql::lock_or_insert(db, &name, changed.limit, changed.period)?;
    let merged = Event::merged(Some(stored.clone()), &changes, now);
    if merged != stored {
        sql::update(db, name.uid, &merged)?;
    }
    Ok(())
}

fn describe(delta: &RecordCopy) -> String {
    let event = quoted(&layout::event_in(delta).spelling);
    let uid = uid_of(&delta.key);
    format!("changes to the event {event} of user {uid}")
}

/// Some of the rows, each as a delta that would recreate it.
fn export(db: &mut Db, offset: usize) -> Result<Vec<RecordCopy>> {
    let mut deltas = Vec::new();
    for owned in sql::some_from(db, offset)? {
        let value = layout::delta_value(&owned.event);
        deltas.push(RecordCopy::new(owned.key()?, TAG, value));
    }
    Ok(deltas)
}

/// A sealed delta is older than the live one of its key, and so is applied before it.
pub fn put_sealed_first(deltas: &mut [RecordCopy]) {
    deltas.sort_by_key(|delta| delta.batch().is_none());
}

/// An event with these deltas applied, in order.
pub fn applied(mut event: Option<Event>, deltas: &[RecordCopy], now: UnixTime) -> Option<Event> {
    for delta in deltas {
        event = Some(Event::merged(event, &layout::changes_in(delta), now));
    }
    event
}
