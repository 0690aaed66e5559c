//! Totals and series of hits, flushed and not.

use super::days::{Days, Question};
use super::record::{MOST_KEY_BYTES, Minute, SiteKey, count, day_of};
use super::sql::{DAYS_OF_SITE, HITS, MINUTES, RECENT, SITE_HIT_DELTAS, deltas_of};
use super::{kind, sums};
use crate::db::{Db, Patience, Row, cells};
use crate::error::{Result, require};
use crate::flush::read::Read;
use crate::site::{FiledDay, Site};
use crate::store::Entry;
use crate::time::{Day, Seconds, UnixTime};
use crate::values;
use std::collections::BTreeMap;

/// One key's counts over some days. It hides that the site total has a kind and a table of its own.
struct Counter<'a> {
    site: &'a Site,
    key: &'a [u8],
    days: Days,
}

impl Counter<'_> {
    fn is_site_total(&self) -> bool {
        self.key.is_empty()
    }

    fn day_of(&self, entry: &Entry) -> FiledDay {
        if self.is_site_total() {
            SiteKey::of(entry).day
        } else {
            day_of(entry)
        }
    }

    fn deltas(&self) -> Result<Vec<Entry>> {
        let store = &self.site.store;
        let mut entries = if self.is_site_total() {
            store.entries(kind::SITE_HITS)?
        } else {
            store.entries_of(kind::HITS, self.key)?
        };
        entries.retain(|entry| self.days.contains(self.day_of(entry)));
        Ok(entries)
    }

    fn stored_total(&self, db: &mut Db) -> Result<i64> {
        let sum = db.dialect().sum_of("`count`");
        let row = self.select(db, &sum)?.pop().unwrap_or_default();
        let [total] = cells(row);
        Ok(total.int())
    }

    fn stored_by_day(&self, db: &mut Db) -> Result<Vec<(Day, i64)>> {
        let columns = if self.is_site_total() {
            "`date`, `count`"
        } else {
            "`day`, `count`"
        };
        let mut counts = Vec::new();
        for row in self.select(db, columns)? {
            let [day, count] = cells(row);
            if let Some(day) = Day::parse(&day.bytes()) {
                counts.push((day, count.int()));
            }
        }
        Ok(counts)
    }

    fn select(&self, db: &mut Db, columns: &str) -> Result<Vec<Row>> {
        let days_of_site = db.name(DAYS_OF_SITE);
        let hits = db.name(HITS);
        let Days { first, last } = self.days;
        if self.is_site_total() {
            let sql =
                format!("SELECT {columns} FROM `{days_of_site}` WHERE `date` BETWEEN ? AND ?");
            return db.query(&sql, values![first.compact(), last.compact()]);
        }
        let sql =
            format!("SELECT {columns} FROM `{hits}` WHERE `name` = ? AND `day` BETWEEN ? AND ?");
        db.query(&sql, values![self.key, first.to_string(), last.to_string()])
    }
}

/// A key's total over some days, for a page.
pub fn hits(site: &Site, key: &[u8], days: Days) -> Result<i64> {
    if key.len() > MOST_KEY_BYTES {
        return Ok(0);
    }
    days.note_doubt(site);
    let counter = Counter { site, key, days };
    let read = Read {
        site,
        about: deltas_of(key),
        deltas: &|| counter.deltas(),
        query: &|db, _| counter.stored_total(db),
    };
    read.steady_total(&days.cache_name(Question::Total, key), |view| {
        let unflushed = sums::total(view.unflushed.iter().map(count));
        view.stored.saturating_add(unflushed)
    })
}

/// A key's hits on each of the days that have any.
pub fn by_day(
    site: &Site,
    patience: Patience,
    key: &[u8],
    days: Days,
) -> Result<BTreeMap<Day, i64>> {
    days.note_doubt(site);
    let counter = Counter { site, key, days };
    let read = Read {
        site,
        about: deltas_of(key),
        deltas: &|| counter.deltas(),
        query: &|db, _| counter.stored_by_day(db),
    };
    let name = days.cache_name(Question::ByDay, key);
    let view = read.cached(patience, &name, |_, _| true)?;

    let mut counts = BTreeMap::new();
    for (day, count) in view.stored {
        sums::add(&mut counts, day, count);
    }
    for entry in &view.unflushed {
        sums::add(&mut counts, counter.day_of(entry).roughly(), count(entry));
    }
    Ok(counts)
}

/// The site's hits in each minute that overlaps the last `seconds`, by the time at which the minute starts.
pub fn by_minute(site: &Site, seconds: i64) -> Result<BTreeMap<UnixTime, i64>> {
    let period = Seconds(seconds);
    require(
        Seconds::ZERO < period && period <= RECENT,
        "$seconds must be from 1 to 172800 (48 hours)",
    )?;
    // The current second is one of them.
    let first = Minute::containing(site.now() - period + Seconds(1));
    let last = Minute::containing(site.now());
    let read = Read {
        site,
        about: &SITE_HIT_DELTAS,
        deltas: &|| site.store.entries(kind::SITE_HITS),
        // The cached rows start where the window then did, so they serve as it moves on.
        query: &|db, _| stored_minutes_from(db, first),
    };
    let name = [&[Question::ByMinute as u8][..], &seconds.to_le_bytes()].concat();
    let view = read.cached(Patience::Page, &name, |_, _| true)?;

    let mut minutes = view.stored;
    for entry in &view.unflushed {
        minutes.push((SiteKey::of(entry).minute, count(entry)));
    }
    let mut counts = BTreeMap::new();
    for (minute, count) in minutes {
        if (first..=last).contains(&minute) {
            sums::add(&mut counts, minute.start(), count);
        }
    }
    Ok(counts)
}

fn stored_minutes_from(db: &mut Db, first: Minute) -> Result<Vec<(Minute, i64)>> {
    let table = db.name(MINUTES);
    let sql = format!("SELECT `minute`, `count` FROM `{table}` WHERE `minute` >= ?");
    let mut counts = Vec::new();
    for row in db.query(&sql, values![first.0])? {
        let [minute, count] = cells(row);
        counts.push((Minute(minute.int()), count.int()));
    }
    Ok(counts)
}

pub fn recent_hits(site: &Site, seconds: i64) -> Result<i64> {
    Ok(sums::total(by_minute(site, seconds)?.into_values()))
}
