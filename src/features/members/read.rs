//! One member, as the database and the store together know them.

use super::change::Change;
use super::deltas::DELTAS;
use super::id::Id;
use super::table::MembersTable;
use super::{kind, record, seen};
use crate::db::{Db, Row, Value, WaitBudget};
use crate::error::Result;
use crate::flush::read::Read;
use crate::site::Site;
use crate::store::Entry;
use crate::time::UnixTime;

pub struct Member {
    pub hits: i64,
    pub seen: Option<UnixTime>,
    /// Each of `tally.members_fields`.
    pub fields: Vec<(String, Value)>,
}

/// None if there is no row and nothing unflushed.
pub fn member(site: &Site, id: &Id) -> Result<Option<Member>> {
    let read = Read {
        site,
        about: &DELTAS,
        deltas: &|| deltas_of(site, id),
        query: &|db, _| stored_figures(site, db, id),
    };
    let view = read.cached(WaitBudget::Page, &cache_name(site, id))?;
    if view.stored.is_none() && view.unflushed.is_empty() {
        return Ok(None);
    }
    let mut change = Change::default();
    for entry in &view.unflushed {
        change.add(entry, site.now());
    }
    Ok(Some(changed(site, view.stored.unwrap_or_default(), change)))
}

/// The live ones come last, since the live value of a field is the latest.
fn deltas_of(site: &Site, id: &Id) -> Result<Vec<Entry>> {
    let mut entries = site.store.entries_of(kind::MEMBER, id.key())?;
    entries.retain(|entry| record::member_of(entry) == *id);
    entries.sort_by_key(|entry| entry.batch().is_none());
    Ok(entries)
}

/// The member's hits, Unix time of last-seen and fields, in that order. None if there is no row.
fn stored_figures(site: &Site, db: &mut Db, id: &Id) -> Result<Option<Row>> {
    let table = MembersTable::inspect(&site.settings, db)?;
    let Some(id) = table.id.bind(id).filter(|id| table.id.can_hold(id)) else {
        return Ok(None);
    };
    let mut parameters = Vec::new();
    let sql = format!(
        "SELECT {} FROM `{}` WHERE {} LIMIT 1",
        table.figures(),
        table.names.table,
        table.id.is_any_of([&id], &mut parameters)
    );
    let mut row = db.query(&sql, parameters)?.pop();
    if let Some([_hits, seen, ..]) = row.as_deref_mut() {
        *seen = Value::Int(table.seen.time_of(seen).0);
    }
    Ok(row)
}

/// The fields are part of it, since two pools on one store may list different ones.
fn cache_name(site: &Site, id: &Id) -> Vec<u8> {
    let mut name = vec![record::visits_tag(id) as u8];
    name.extend(id.key());
    name.extend(site.settings.members.fields.join(",").as_bytes());
    name.push(id.key().len() as u8);
    name
}

/// The member as a flush of `change` would leave them. `stored` is empty if there is no row.
fn changed(site: &Site, stored: Row, mut change: Change) -> Member {
    let names = &site.settings.members;
    let mut cells = stored.into_iter();
    let mut next_cell = || cells.next().unwrap_or(Value::Null);
    let stored_hits = next_cell().int();
    let stored_seen = UnixTime(next_cell().int());

    let mut fields = Vec::new();
    for name in &names.fields {
        let stored_value = next_cell();
        let value = match change.fields.remove(name) {
            Some(fresh) if !fresh.is_outdated(stored_seen, site.now()) => fresh.value,
            _ => stored_value,
        };
        fields.push((name.clone(), value));
    }
    let hits = match names.hits_column {
        Some(_) => stored_hits.saturating_add(change.hits),
        None => 0,
    };
    Member {
        hits,
        seen: seen::latest(stored_seen, change.seen, site.now()).if_set(),
        fields,
    }
}
