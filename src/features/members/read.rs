//! Members as the database and the store together know them.

use super::change::Change;
use super::kind;
use super::table::MembersTable;
use super::write::DELTAS;
use super::{FIELD, Id, SEEN, seen};
use crate::db::{Db, Patience, Row, Value};
use crate::error::{Result, require};
use crate::flush::read::Read;
use crate::site::Site;
use crate::store::Entry;
use crate::store::HasFields;
use std::collections::BTreeMap;

const MOST_ONLINE: usize = 10_000;
/// In seconds. Hosts' clocks differ a little, but somebody who is seen further ahead than this is not online.
const CLOCK_SKEW: i64 = 300;

pub struct Member {
    pub hits: i64,
    /// 0 for never.
    pub seen: i64,
    pub fields: Vec<(String, Value)>,
}

/// None if there is no row and nothing unflushed.
pub fn member(site: &Site, id: &Id) -> Result<Option<Member>> {
    let names = &site.settings.members;
    let deltas = || {
        let mut entries = site.store.entries_of(kind::MEMBER, id.key())?;
        entries.retain(|entry| entry.tag & 1 == id.tag());
        entries.sort_by_key(|entry| entry.batch().is_none()); // The live value of a field is the latest.
        Ok(entries)
    };
    let query = |db: &mut Db, _: &[Entry]| -> Result<Option<Row>> {
        let table = MembersTable::inspect(&site.settings, db)?;
        let Some(id) = table.id.bind(id).filter(|id| table.id.can_hold(id)) else {
            return Ok(None);
        };
        let mut parameters = Vec::new();
        let sql = format!(
            "SELECT {} FROM `{}` WHERE {} LIMIT 1",
            table.figures(),
            names.table,
            table.id.is_any_of([&id], &mut parameters)
        );
        let row = db.query(&sql, parameters)?.pop();
        Ok(row.map(|mut row| {
            row[SEEN] = table.seen.time_of(&row[SEEN]).into();
            row
        }))
    };
    let name = [
        &[id.tag() as u8],
        id.key(),
        names.fields.join(",").as_bytes(),
        &[id.key().len() as u8],
    ]
    .concat();
    let view = Read {
        site,
        feature: &DELTAS,
        deltas: &deltas,
        query: &query,
    }
    .cached(Patience::Page, &name, |_, _| true)?;
    if view.stored.is_none() && view.unflushed.is_empty() {
        return Ok(None);
    }
    let mut stored = view
        .stored
        .unwrap_or_default()
        .into_iter()
        .chain(std::iter::repeat(Value::Null));
    let stored_hits = stored.next().map_or(0, |value| value.int());
    let stored_seen = stored.next().map_or(0, |value| value.int());
    let mut change = Change::default();
    for entry in &view.unflushed {
        change.add(entry, site.now().0);
    }
    let fields = names.fields.iter().zip(stored).map(|(name, value)| {
        let fresh = change.fields.remove(name);
        let fresh = fresh.filter(|field| !field.is_outdated(stored_seen, site.now().0));
        (name.clone(), fresh.map_or(value, |field| field.value))
    });
    Ok(Some(Member {
        fields: fields.collect(),
        hits: match names.hits_column {
            Some(_) => stored_hits.saturating_add(change.hits),
            None => 0,
        },
        seen: seen::latest(stored_seen, change.seen, site.now().0),
    }))
}

/// Those seen in the last `seconds`, each with the time, most recent first.
pub fn online(site: &Site, seconds: i64) -> Result<Vec<(Id<'static>, i64)>> {
    require(seconds >= 1, "$seconds must be 1 or more")?;
    let since = site.now().0.saturating_sub(seconds).max(2);
    let period = since..=site.now().0 + CLOCK_SKEW;
    let query = |db: &mut Db, _: &[Entry]| {
        let table = MembersTable::inspect(&site.settings, db)?;
        let mut parameters = Vec::new();
        let sql = format!(
            "SELECT {}, {} FROM `{}` WHERE {} ORDER BY {} DESC LIMIT {MOST_ONLINE}",
            table.id.compared(),
            table.seen.reading(),
            table.names.table,
            table.seen.is_within(&period, &mut parameters),
            table.seen.compared()
        );
        let rows = db.query(&sql, parameters)?;
        let member = |row: &Row| (row[0].bytes(), table.seen.time_of(&row[1]));
        Ok(rows.iter().map(member).collect::<Vec<_>>())
    };
    let read = Read {
        site,
        feature: &DELTAS,
        deltas: &|| site.store.entries(kind::MEMBER),
        query: &query,
    };
    let view = read.cached(
        Patience::Page,
        &[b"o", &seconds.to_le_bytes()[..]].concat(),
        |_, _| true,
    )?;
    let unflushed = view.unflushed.iter().filter(|entry| entry.tag & FIELD == 0);
    let unflushed =
        unflushed.map(|entry| (Id::of_entry(entry).value().bytes(), entry.word(SEEN) as i64));
    let mut latest = BTreeMap::new();
    for (id, seen) in view
        .stored
        .into_iter()
        .chain(unflushed)
        .filter(|member| period.contains(&member.1))
    {
        let time = latest.entry(Id::of(id.into())).or_insert(seen);
        *time = seen.max(*time);
    }
    let mut members: Vec<_> = latest.into_iter().collect();
    members.sort_by_key(|member| std::cmp::Reverse(member.1));
    members.truncate(MOST_ONLINE);
    Ok(members)
}
