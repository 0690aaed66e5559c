//! The counters' tables, and how their deltas are written, exported, pruned and deleted.

use super::record::{
    COUNT, MOST_KEY_BYTES, Minute, SITE_TAG, SiteKey, count, day_of, tag_of, value_of,
};
use super::{kind, sums};
use crate::db::{ColumnType, Db, Table, TableName, Value, cells};
use crate::error::{Result, quoted};
use crate::flush::{Deltas, Pruning, export_rows, rejected};
use crate::settings::Settings;
use crate::site::{FiledDay, Site};
use crate::store::Entry;
use crate::time::{Day, Seconds};
use crate::values;
use std::collections::BTreeMap;

pub const DAYS_OF_SITE: TableName = TableName("site_hits");
pub const MINUTES: TableName = TableName("tally_minutes");
pub const HITS: TableName = TableName("tally_hits");

/// How far back hits can be read by the minute.
pub const RECENT: Seconds = Seconds::hours(48);
/// The rows of minutes are kept this much longer.
const RECENT_MARGIN: Seconds = Seconds::HOUR;
/// A missing row is created, so every delta has one to go to.
const NONE_DROPPED: u64 = 0;

pub static SITE_HIT_DELTAS: Deltas = Deltas {
    name: "site_hits",
    kind: kind::SITE_HITS,
    hits: Some(COUNT),
    tables: site_hit_tables,
    write: write_site_hits,
    describe: describe_site_hits,
    export: export_site_hits,
    prune: prune_minutes,
};

pub static HIT_DELTAS: Deltas = Deltas {
    name: "hits",
    kind: kind::HITS,
    hits: Some(COUNT),
    tables: hit_tables,
    write: write_hits,
    describe: describe_hits,
    export: export_hits,
    prune: prune_hits,
};

pub fn deltas_of(key: &[u8]) -> &'static Deltas {
    if key.is_empty() {
        &SITE_HIT_DELTAS
    } else {
        &HIT_DELTAS
    }
}

fn site_hit_tables(_: &Settings) -> Vec<Table> {
    let days = Table::of(DAYS_OF_SITE)
        .key("date", ColumnType::CompactDate)
        .column("count", ColumnType::Count)
        .kept_unless_asked();
    let minutes = Table::of(MINUTES)
        .key("minute", ColumnType::BigInt)
        .column("count", ColumnType::Count);
    vec![days, minutes]
}

fn write_site_hits(site: &Site, db: &mut Db, entries: &[Entry]) -> Result<u64> {
    let mut days = BTreeMap::new();
    let mut minutes = Vec::new();
    for entry in entries {
        let SiteKey { minute, day } = SiteKey::of(entry);
        if day != SiteKey::NO_DAY {
            sums::add(&mut days, site.place(day)?, count(entry));
        }
        if minute != SiteKey::NO_MINUTE {
            minutes.push(values![minute.0, count(entry)]);
        }
    }
    // The date goes as the text `Ymd`, which a DATE, an INT and a CHAR(8) column all take.
    let days = days
        .into_iter()
        .map(|(day, sum)| values![day.compact(), sum]);
    db.add_counts(&db.name(DAYS_OF_SITE), &["date", "count"], days)?;
    db.add_counts(&db.name(MINUTES), &["minute", "count"], minutes.into_iter())?;
    Ok(NONE_DROPPED)
}

fn describe_site_hits(entry: &Entry) -> String {
    format!(
        "{} site hits on {}",
        count(entry),
        SiteKey::of(entry).day.roughly()
    )
}

/// The two tables are copied apart: days with no minute, and minutes with no day.
fn export_site_hits(_: &Site, db: &mut Db, offset: usize) -> Result<Vec<Entry>> {
    let mut entries = Vec::new();
    for row in export_rows(db, &db.name(DAYS_OF_SITE), "`date`, `count`", offset)? {
        let [date, count] = cells(row);
        if let Some(day) = Day::parse(&date.bytes()) {
            entries.push(site_entry(SiteKey::NO_MINUTE, day.into(), count.int()));
        }
    }
    for row in export_rows(db, &db.name(MINUTES), "`minute`, `count`", offset)? {
        let [minute, count] = cells(row);
        let minute = Minute(minute.int());
        entries.push(site_entry(minute, SiteKey::NO_DAY, count.int()));
    }
    Ok(entries)
}

fn site_entry(minute: Minute, day: FiledDay, count: i64) -> Entry {
    let key = SiteKey { minute, day };
    Entry::new(key.to_bytes().into(), SITE_TAG, value_of(count).to_vec())
}

fn prune_minutes(_: &Site, db: &mut Db, pruning: Pruning) -> Result<()> {
    let first_kept = Minute::containing(pruning.now - RECENT - RECENT_MARGIN);
    db.prune(
        &db.name(MINUTES),
        "`minute` < ?",
        values![first_kept.0],
        pruning.deadline,
    )
}

fn hit_tables(_: &Settings) -> Vec<Table> {
    let hits = Table::of(HITS)
        .column("name", ColumnType::VarBinary(MOST_KEY_BYTES as u16))
        .column("day", ColumnType::Date)
        .column("count", ColumnType::Count)
        .primary_key(&["name", "day"])
        .indexed("day")
        .kept_unless_asked();
    vec![hits]
}

fn write_hits(site: &Site, db: &mut Db, entries: &[Entry]) -> Result<u64> {
    // A batch has many deltas and few days, so each day is spelled once.
    let mut spellings = BTreeMap::new();
    let mut rows = Vec::with_capacity(entries.len());
    for entry in entries {
        let day = site.place(day_of(entry))?;
        let spelling = spellings
            .entry(day)
            .or_insert_with(|| Value::from(day.to_string()));
        rows.push([
            Value::from(&entry.key[..]),
            spelling.clone(),
            Value::from(count(entry)),
        ]);
    }
    let rows = rows.into_iter();
    db.add_counts(&db.name(HITS), &["name", "day", "count"], rows)?;
    Ok(NONE_DROPPED)
}

fn describe_hits(entry: &Entry) -> String {
    let key = quoted(&entry.key);
    format!(
        "{} hits of {key} on {}",
        count(entry),
        day_of(entry).roughly()
    )
}

fn export_hits(_: &Site, db: &mut Db, offset: usize) -> Result<Vec<Entry>> {
    let mut entries = Vec::new();
    for row in export_rows(db, &db.name(HITS), "`name`, `day`, `count`", offset)? {
        let [key, day, count] = cells(row);
        if let Some(day) = Day::parse(&day.bytes()) {
            let value = value_of(count.int()).to_vec();
            entries.push(Entry::new(key.bytes(), tag_of(day.into()), value));
        }
    }
    Ok(entries)
}

fn prune_hits(site: &Site, db: &mut Db, pruning: Pruning) -> Result<()> {
    if site.settings.keep_days == 0 {
        return Ok(());
    }
    let today = site.day_at(pruning.now)?;
    let Some(first_kept) = first_day_kept(today, site.settings.keep_days) else {
        return Ok(());
    };
    db.prune(
        &db.name(HITS),
        "`day` < ?",
        values![first_kept.to_string()],
        pruning.deadline,
    )
}

/// Today counts as one of the days to keep. None if all are kept.
fn first_day_kept(today: Day, keep_days: i64) -> Option<Day> {
    let first = i64::from(today.0) - keep_days + 1;
    if keep_days == 0 || first < 0 {
        return None;
    }
    Some(Day(first as i32))
}

/// Deletes every row of a key, those that are set aside too.
pub fn delete(db: &mut Db, key: &[u8]) -> Result<()> {
    let days_of_site = db.name(DAYS_OF_SITE);
    let minutes = db.name(MINUTES);
    let hits = db.name(HITS);
    let of_kind = format!(
        "DELETE FROM `{}` WHERE `feature` = ?",
        db.name(rejected::TABLE)
    );
    if key.is_empty() {
        db.execute(&format!("DELETE FROM `{days_of_site}`"), Vec::new())?;
        db.execute(&format!("DELETE FROM `{minutes}`"), Vec::new())?;
        db.execute(&of_kind, values![SITE_HIT_DELTAS.name])?;
    } else {
        db.execute(
            &format!("DELETE FROM `{hits}` WHERE `name` = ?"),
            values![key],
        )?;
        let of_key = format!("{of_kind} AND `name` = ?");
        db.execute(&of_key, values![HIT_DELTAS.name, key])?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn today_is_one_of_the_days_that_are_kept() {
        assert_eq!(first_day_kept(Day(100), 1), Some(Day(100)));
        assert_eq!(first_day_kept(Day(100), 30), Some(Day(71)));
        assert_eq!(first_day_kept(Day(100), 0), None);
        assert_eq!(first_day_kept(Day(100), i64::MAX), None);
    }
}
