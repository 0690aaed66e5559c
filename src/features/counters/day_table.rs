//! The SQL for any table of `name`, `day` and `count`. Its deltas have a name as their key, a day as their tag, and a count.

use super::days::Days;
use super::key_range::KeyRange;
use super::record::{count, day_of, tag_of, value_of};
use super::search::Search;
use super::top::Leader;
use crate::db::{Db, Row, TableName, Value, cells, placeholders};
use crate::error::Result;
use crate::flush::export_rows;
use crate::site::{FiledDay, Site};
use crate::store::{Entry, Kind};
use crate::sys::clock::Clock;
use crate::time::{Day, Seconds};
use crate::values;
use std::collections::BTreeMap;

/// A hit that was filed under a bad zone gets its day only now, and cached answers may have taken it for another.
pub fn place(site: &Site, kind: Kind, filed: FiledDay) -> Result<Day> {
    let day = site.place(filed)?;
    if filed.if_placed().is_none() {
        site.store.invalidate_cache(kind);
    }
    Ok(day)
}

pub fn add_to_days(
    site: &Site,
    db: &mut Db,
    kind: Kind,
    table: TableName,
    entries: &[Entry],
) -> Result<()> {
    // A batch has many deltas and few days, so each day is spelled once.
    let mut spellings = BTreeMap::new();
    let mut rows = Vec::with_capacity(entries.len());
    for entry in entries {
        let day = place(site, kind, day_of(entry))?;
        let spelling = spellings
            .entry(day)
            .or_insert_with(|| Value::from(day.to_string()));
        rows.push([
            Value::from(&entry.key[..]),
            spelling.clone(),
            Value::from(count(entry)),
        ]);
    }
    db.add_counts(&db.name(table), &["name", "day", "count"], rows.into_iter())
}

pub fn export_days(db: &mut Db, table: TableName, offset: usize) -> Result<Vec<Entry>> {
    let mut entries = Vec::new();
    for row in export_rows(db, &db.name(table), "`name`, `day`, `count`", offset)? {
        let [key, day, count] = cells(row);
        if let Some(day) = Day::parse(&day.bytes()) {
            let value = value_of(count.int()).to_vec();
            entries.push(Entry::new(key.bytes(), tag_of(day.into()), value));
        }
    }
    Ok(entries)
}

/// A key with no rows on these days is left out.
pub fn sums_of_keys(
    db: &mut Db,
    table: TableName,
    keys: &[&[u8]],
    days: Days,
) -> Result<BTreeMap<Vec<u8>, i64>> {
    let sql = format!(
        "SELECT {}, `name` FROM `{}` WHERE `name` IN ({}) AND `day` BETWEEN ? AND ? GROUP BY `name`",
        db.dialect().sum_of("`count`"),
        db.name(table),
        placeholders(keys.len()),
    );
    let mut parameters: Vec<_> = keys.iter().copied().map(Value::from).collect();
    parameters.extend(days.parameters());
    let mut totals = BTreeMap::new();
    for row in db.query(&sql, parameters)? {
        let [total, key] = cells(row);
        totals.insert(key.bytes(), total.int());
    }
    Ok(totals)
}

pub fn days_of_key(
    db: &mut Db,
    table: TableName,
    key: &[u8],
    days: Days,
) -> Result<Vec<(Day, i64)>> {
    let table = db.name(table);
    let sql =
        format!("SELECT `day`, `count` FROM `{table}` WHERE `name` = ? AND `day` BETWEEN ? AND ?");
    Ok(days_in(
        db.query(&sql, [values![key], days.parameters()].concat())?,
    ))
}

/// For rows of a day and a count.
pub fn days_in(rows: Vec<Row>) -> Vec<(Day, i64)> {
    let day_and_count = |row| {
        let [day, count] = cells(row);
        Some((Day::parse(&day.bytes())?, count.int()))
    };
    rows.into_iter().filter_map(day_and_count).collect()
}

/// The `most` keys with the highest sums, in order.
pub fn leaders_of(
    db: &mut Db,
    table: TableName,
    days: Days,
    prefix: &[u8],
    search: &Search,
    most: usize,
) -> Result<Vec<Leader>> {
    let dialect = db.dialect();
    // With no prefix, the keys' index would lead through all rows of all years, and the days' only through these.
    let name = if prefix.is_empty() && are_few(days) {
        dialect.without_its_index("`name`")
    } else {
        "`name`".into()
    };
    let sql = format!(
        "SELECT {name}, {} FROM `{}` WHERE {name} BETWEEN ? AND ? AND `day` BETWEEN ? AND ?{} \
         GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT {most}",
        dialect.sum_of("`count`"),
        db.name(table),
        search.condition(dialect),
    );
    let parameters = [
        KeyRange::beginning_with(prefix).parameters(),
        days.parameters(),
        search.parameters(),
    ];
    Ok(leaders_in(db.query(&sql, parameters.concat())?))
}

/// A row that is reached by the days' index costs several times as much, so that pays only for a part of a long history.
fn are_few(days: Days) -> bool {
    const MOST: i32 = 2 * 366;
    let today = Clock::REAL.now().in_zone(Seconds::ZERO).day();
    days.last.min(today).0 - days.first.0 < MOST
}

/// For rows of a name and a count.
pub fn leaders_in(rows: Vec<Row>) -> Vec<Leader> {
    let leader = |row| {
        let [key, hits] = cells(row);
        Leader {
            key: key.bytes(),
            hits: hits.int(),
        }
    };
    rows.into_iter().map(leader).collect()
}
