//! Totals and series of hits, flushed and not.

use super::kind;
use super::sql::{HIT_DELTAS, RECENT_SECONDS, SITE_HIT_DELTAS};
use super::{MOST_KEY_BYTES, count, minute_and_day};
use crate::day::Day;
use crate::db::{Db, Patience, Row};
use crate::error::{Error, Result, require};
use crate::flush::Deltas;
use crate::flush::read::{Read, steady};
use crate::site::Site;
use crate::store::Entry;
use crate::values;
use std::collections::BTreeMap;

/// A range of days, both ends included.
#[derive(Clone, Copy)]
pub struct Days {
    pub first: Day,
    pub last: Day,
}

impl Days {
    pub fn parse(from: Option<&[u8]>, to: Option<&[u8]>) -> Result<Self> {
        let day = |text: Option<&[u8]>, name: &str, open: Day| {
            text.map_or(Some(open), Day::parse)
                .ok_or_else(|| Error::Argument(format!("${name} must be a day such as 2003-06-15")))
        };
        Ok(Self {
            first: day(from, "from", Day::FIRST)?,
            last: day(to, "to", Day::LAST)?,
        })
    }

    pub(super) fn contains(self, day: Day) -> bool {
        (self.first..=self.last).contains(&day)
    }

    /// The name under which a read of these days is cached.
    pub(super) fn name(self, what: u8, key: &[u8]) -> Vec<u8> {
        [
            &[what],
            &self.first.0.to_le_bytes()[..],
            &self.last.0.to_le_bytes(),
            key,
        ]
        .concat()
    }
}

/// One key's counts over some days. The site total has a table of its own.
struct Counter<'a> {
    site: &'a Site,
    key: &'a [u8],
    days: Days,
}

impl Counter<'_> {
    fn feature(&self) -> &'static Deltas {
        if self.key.is_empty() {
            &SITE_HIT_DELTAS
        } else {
            &HIT_DELTAS
        }
    }

    fn day(&self, entry: &Entry) -> Day {
        if self.key.is_empty() {
            minute_and_day(entry).1
        } else {
            Day(entry.tag as i32)
        }
    }

    fn deltas(&self) -> Result<Vec<Entry>> {
        let store = &self.site.store;
        let mut entries = if self.key.is_empty() {
            store.entries(kind::SITE_HITS)
        } else {
            store.entries_of(kind::HITS, self.key)
        }?;
        entries.retain(|entry| self.days.contains(self.day(entry)));
        Ok(entries)
    }

    /// In `columns`, `DAY` stands for the table's column of days.
    fn select(&self, db: &mut Db, columns: &str) -> Result<Vec<Row>> {
        let Days { first, last } = self.days;
        if self.key.is_empty() {
            let sql = format!(
                "SELECT {} FROM `site_hits` WHERE `date` BETWEEN ? AND ?",
                columns.replace("DAY", "`date`")
            );
            return db.query(&sql, values![first.compact(), last.compact()]);
        }
        let sql = format!(
            "SELECT {} FROM `tally_hits` WHERE `name` = ? AND `day` BETWEEN ? AND ?",
            columns.replace("DAY", "`day`")
        );
        db.query(&sql, values![self.key, first.to_string(), last.to_string()])
    }
}

pub fn hits(site: &Site, key: &[u8], days: Days) -> Result<i64> {
    if key.len() > MOST_KEY_BYTES {
        return Ok(0);
    }
    let (counter, name) = (Counter { site, key, days }, days.name(b't', key));
    let query = |db: &mut Db, _: &[Entry]| {
        let sum = format!("{}(`count`)", db.sum());
        Ok(counter
            .select(db, &sum)?
            .first()
            .map_or(0, |row| row[0].int()))
    };
    let view = Read {
        site,
        feature: counter.feature(),
        deltas: &|| counter.deltas(),
        query: &query,
    }
    .cached(Patience::Page, &name, |_, _| true)?;
    let total = view
        .stored
        .saturating_add(super::unflushed(&view.unflushed));
    Ok(steady(site, counter.feature(), &name, total, view.is_stale))
}

/// The days that have hits.
pub fn by_day(
    site: &Site,
    patience: Patience,
    key: &[u8],
    days: Days,
) -> Result<BTreeMap<Day, i64>> {
    let counter = Counter { site, key, days };
    let query = |db: &mut Db, _: &[Entry]| {
        let rows = counter.select(db, "DAY, `count`")?;
        Ok(rows
            .iter()
            .filter_map(|row| Some((Day::parse(&row[0].bytes())?, row[1].int())))
            .collect::<Vec<_>>())
    };
    let read = Read {
        site,
        feature: counter.feature(),
        deltas: &|| counter.deltas(),
        query: &query,
    };
    let view = read.cached(patience, &days.name(b'd', key), |_, _| true)?;
    Ok(summed(
        view.stored.into_iter().chain(
            view.unflushed
                .iter()
                .map(|entry| (counter.day(entry), count(entry))),
        ),
    ))
}

/// The site's hits in each minute that overlaps the last `seconds`, by the minute's Unix time.
pub fn by_minute(site: &Site, seconds: i64) -> Result<BTreeMap<i64, i64>> {
    require(
        (1..=RECENT_SECONDS).contains(&seconds),
        "$seconds must be from 1 to 172800 (48 hours)",
    )?;
    let minutes = (site.now().0 - seconds + 1).div_euclid(60)..=site.now().0 / 60;
    // The cached rows start where the window then did, so they serve as it moves on.
    let query = |db: &mut Db, _: &[Entry]| {
        let rows = db.query(
            "SELECT `minute`, `count` FROM `tally_minutes` WHERE `minute` >= ?",
            values![*minutes.start()],
        )?;
        Ok(rows
            .iter()
            .map(|row| (row[0].int(), row[1].int()))
            .collect::<Vec<_>>())
    };
    let read = Read {
        site,
        feature: &SITE_HIT_DELTAS,
        deltas: &|| site.store.entries(kind::SITE_HITS),
        query: &query,
    };
    let view = read.cached(
        Patience::Page,
        &[b"m", &seconds.to_le_bytes()[..]].concat(),
        |_, _| true,
    )?;
    let all = view.stored.into_iter().chain(
        view.unflushed
            .iter()
            .map(|entry| (minute_and_day(entry).0, count(entry))),
    );
    Ok(summed(
        all.filter(|(minute, _)| minutes.contains(minute))
            .map(|(minute, count)| (minute * 60, count)),
    ))
}

pub fn recent_hits(site: &Site, seconds: i64) -> Result<i64> {
    Ok(by_minute(site, seconds)?
        .into_values()
        .fold(0, i64::saturating_add))
}

pub(super) fn summed<K: Ord>(counts: impl Iterator<Item = (K, i64)>) -> BTreeMap<K, i64> {
    let mut sums = BTreeMap::<K, i64>::new();
    for (key, count) in counts {
        let sum = sums.entry(key).or_default();
        *sum = sum.saturating_add(count);
    }
    sums
}
