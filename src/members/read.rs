//! Members as the database and the store together know them.

use super::table::MembersTable;
use super::write::{Change, MEMBERS};
use super::{FIELD, Id, SEEN};
use crate::db::{Db, Patience, Row, Value};
use crate::error::{Result, require};
use crate::flush::read::Read;
use crate::site::Site;
use crate::store::{Entry, Kind};
use crate::values;
use std::collections::BTreeMap;

const MOST_ONLINE: usize = 10_000;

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
        let mut entries = site.store.entries_of(Kind::Member, id.key())?;
        entries.retain(|entry| entry.tag & 1 == id.tag());
        entries.sort_by_key(|entry| entry.batch().is_none()); // The live value of a field is the latest.
        Ok(entries)
    };
    let query = |db: &mut Db, _: &[Entry]| -> Result<Option<Row>> {
        let table = MembersTable::inspect(&site.settings, db)?;
        let Some(id) = table
            .bind(id)
            .filter(|id| str::from_utf8(&id.bytes()).is_ok())
        else {
            return Ok(None);
        };
        let sql = format!(
            "SELECT {} FROM `{}` WHERE `{}` = ?",
            table.figures(),
            names.table,
            names.id_column
        );
        Ok(db.query(&sql, vec![id])?.pop())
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
        feature: &MEMBERS,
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
    let mut number = || stored.next().map_or(0, |value| value.int());
    let mut change = Change {
        hits: number(),
        seen: number(),
        ..Change::default()
    };
    view.unflushed.iter().for_each(|entry| change.add(entry));
    let fields = names
        .fields
        .iter()
        .zip(stored)
        .map(|(name, value)| (name.clone(), change.fields.remove(name).unwrap_or(value)));
    Ok(Some(Member {
        fields: fields.collect(),
        hits: change.hits,
        seen: change.seen,
    }))
}

/// Those seen in the last `seconds`, each with the time, most recent first.
pub fn online(site: &Site, seconds: i64) -> Result<Vec<(Id<'static>, i64)>> {
    require(seconds >= 1, "$seconds must be 1 or more")?;
    let (names, since) = (
        &site.settings.members,
        site.now().saturating_sub(seconds).max(2),
    );
    let query = |db: &mut Db, _: &[Entry]| {
        let table = MembersTable::inspect(&site.settings, db)?;
        let (id, seen, time, first) = (
            &names.id_column,
            &names.seen_column,
            table.seen(),
            table.as_seen("?"),
        );
        let sql = format!(
            "SELECT `{id}`, {time} FROM `{}` WHERE `{seen}` >= {first} ORDER BY `{seen}` DESC LIMIT {MOST_ONLINE}",
            names.table
        );
        Ok(db
            .query(&sql, values![since])?
            .iter()
            .map(|row| (row[0].bytes(), row[1].int()))
            .collect::<Vec<_>>())
    };
    let read = Read {
        site,
        feature: &MEMBERS,
        deltas: &|| site.store.entries(Kind::Member),
        query: &query,
    };
    let view = read.cached(
        Patience::Page,
        &[b"o", &seconds.to_le_bytes()[..]].concat(),
        |_, _| true,
    )?;
    let unflushed = view.unflushed.iter().filter(|entry| entry.tag & FIELD == 0);
    let unflushed =
        unflushed.map(|entry| (Id::of_entry(entry).value().bytes(), entry.get(SEEN) as i64));
    let mut latest = BTreeMap::new();
    for (id, seen) in view
        .stored
        .into_iter()
        .chain(unflushed)
        .filter(|member| member.1 >= since)
    {
        let time = latest.entry(Id::of(id.into())).or_insert(seen);
        *time = seen.max(*time);
    }
    let mut members: Vec<_> = latest.into_iter().collect();
    members.sort_by_key(|member| std::cmp::Reverse(member.1));
    members.truncate(MOST_ONLINE);
    Ok(members)
}
