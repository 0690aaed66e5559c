//! The counters' tables, and the writing of their deltas.

use super::kind;
use super::{count, minute_and_day};
use crate::day::Day;
use crate::db::{Db, Row, Table, Value};
use crate::error::{Result, quoted};
use crate::flush::{Deltas, Pruning, export_rows, rejected};
use crate::site::Site;
use crate::store::Entry;
use crate::store::Field;
use crate::values;
use std::collections::BTreeMap;

/// How far back hits are kept by the minute.
pub const RECENT_SECONDS: i64 = 48 * 3600;
/// SQLite would turn a sum that overflows into a float.
const COUNT: &str = "`count` BIGINT NOT NULL{| CHECK (typeof(`count`) = 'integer')}";

const NO_DAY: Day = Day(i32::MIN);

pub static SITE_HIT_DELTAS: Deltas = Deltas {
    name: "site_hits",
    kind: kind::SITE_HITS,
    hits: Some(Field::at(0)),
    tables: |_| {
        vec![
            Table::new(
                "site_hits",
                &format!("`date` {{DATE|INTEGER}} NOT NULL PRIMARY KEY, {COUNT}"),
            )
            .kept_unless_asked(),
            Table::new(
                "tally_minutes",
                &format!("`minute` BIGINT NOT NULL PRIMARY KEY, {COUNT}"),
            ),
        ]
    },
    write: write_site_hits,
    export: export_site_hits,
    describe: |entry| format!("{} site hits on {}", count(entry), minute_and_day(entry).1),
    prune: |_, db, Pruning { now, deadline }| {
        db.prune(
            "tally_minutes",
            "`minute` < ?",
            values![(now.0 - RECENT_SECONDS) / 60 - 60],
            deadline,
        )
    },
};

pub static HIT_DELTAS: Deltas = Deltas {
    name: "hits",
    kind: kind::HITS,
    hits: Some(Field::at(0)),
    tables: |_| {
        let columns = format!(
            "`name` {{VARBINARY(512)|BLOB}} NOT NULL, `day` {{DATE|TEXT}} NOT NULL, {COUNT}, PRIMARY KEY (`name`, `day`)"
        );
        vec![
            Table::new("tally_hits", &columns)
                .indexed("day")
                .kept_unless_asked(),
        ]
    },
    write: write_hits,
    export: |_, db, offset| {
        let rows = export_rows(db, "tally_hits", "`name`, `day`, `count`", offset)?;
        let delta = |row: &Row| {
            Some(Entry::new(
                row[0].bytes(),
                Day::parse(&row[1].bytes())?.0 as u32,
                vec![row[2].int() as u64],
            ))
        };
        Ok(rows.iter().filter_map(delta).collect())
    },
    describe: |entry| {
        format!(
            "{} hits of {} on {}",
            count(entry),
            quoted(&entry.key),
            Day(entry.tag as i32)
        )
    },
    prune: prune_hits,
};

/// The date goes as the text `Ymd`, which a DATE, an INT and a CHAR(8) column all take.
fn write_site_hits(_: &Site, db: &mut Db, entries: &[Entry]) -> Result<u64> {
    let mut days = super::read::summed(
        entries
            .iter()
            .map(|entry| (minute_and_day(entry).1, count(entry))),
    );
    days.remove(&NO_DAY);
    db.add_counts(
        "site_hits",
        &["date", "count"],
        days.into_iter()
            .map(|(day, sum)| values![day.compact(), sum]),
    )?;
    let minutes = entries
        .iter()
        .map(|entry| values![minute_and_day(entry).0, count(entry)])
        .filter(|row| row[0].int() != 0);
    db.add_counts("tally_minutes", &["minute", "count"], minutes)
        .map(|()| 0)
}

/// The two tables are copied apart: days with no minute, and minutes with no day.
fn export_site_hits(_: &Site, db: &mut Db, offset: usize) -> Result<Vec<Entry>> {
    let delta = |minute, day, row: &Row| {
        Entry::new(
            super::site_key(minute, day).into(),
            0,
            vec![row[1].int() as u64],
        )
    };
    let (days, minutes) = (
        export_rows(db, "site_hits", "`date`, `count`", offset)?,
        export_rows(db, "tally_minutes", "`minute`, `count`", offset)?,
    );
    let days = days
        .iter()
        .filter_map(|row| Some(delta(0, Day::parse(&row[0].bytes())?, row)));
    Ok(days
        .chain(minutes.iter().map(|row| delta(row[0].int(), NO_DAY, row)))
        .collect())
}

fn write_hits(_: &Site, db: &mut Db, entries: &[Entry]) -> Result<u64> {
    let mut days = BTreeMap::new();
    let rows = entries.iter().map(|entry| {
        let day = days
            .entry(entry.tag)
            .or_insert_with(|| Value::from(Day(entry.tag as i32).to_string()));
        [
            Value::from(&entry.key[..]),
            day.clone(),
            count(entry).into(),
        ]
    });
    db.add_counts("tally_hits", &["name", "day", "count"], rows)
        .map(|()| 0)
}

/// Today counts as one of the days to keep.
fn prune_hits(site: &Site, db: &mut Db, pruning: Pruning) -> Result<()> {
    let today = site.runtime.local_time(pruning.now).day();
    let first = i64::from(today.0) - site.settings.keep_days + 1;
    if site.settings.keep_days == 0 || first < 0 {
        return Ok(());
    }
    db.prune(
        "tally_hits",
        "`day` < ?",
        values![Day(first as i32).to_string()],
        pruning.deadline,
    )
}

pub fn delete(db: &mut Db, key: &[u8]) -> Result<()> {
    let aside = format!("DELETE FROM `{}` WHERE `feature` = ?", rejected::TABLE);
    if key.is_empty() {
        db.execute("DELETE FROM `site_hits`", Vec::new())?;
        db.execute("DELETE FROM `tally_minutes`", Vec::new())?;
        return db.execute(&aside, values![SITE_HIT_DELTAS.name]).map(drop);
    }
    db.execute("DELETE FROM `tally_hits` WHERE `name` = ?", values![key])?;
    db.execute(
        &format!("{aside} AND `name` = ?"),
        values![HIT_DELTAS.name, key],
    )
    .map(drop)
}
