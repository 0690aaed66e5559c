//! What the flush is told about the counters' two kinds of delta, and how it writes them.

use super::counts::{ByDay, Counts, Total};
use super::day_table::{add_to_days, export_days, place};
use super::minutes::RecentMinutes;
use super::read::KeyHits;
use super::record::{COUNT, Minute, SITE_TAG, SiteKey, count, day_of, value_of};
use super::site_hits::SiteHits;
use super::tables::{DAYS_OF_SITE, HITS, MINUTES};
use super::top::Top;
use super::{kind, prune, slot, sums, totals_table};
use crate::cache::{list, per_key};
use crate::db::{Db, cells};
use crate::error::{Result, quoted};
use crate::flush::{Deltas, export_rows};
use crate::site::{FiledDay, Site};
use crate::store::RecordCopy;
use crate::time::Day;
use crate::values;
use std::collections::BTreeMap;

/// A missing row is created, so every delta has one to go to.
const NONE_DROPPED: u64 = 0;

pub static SITE_HIT_DELTAS: Deltas = Deltas {
    name: "site_hits",
    kind: kind::SITE_HITS,
    hits: Some(COUNT),
    tables: SiteHits::tables,
    write: write_site_hits,
    describe: describe_site_hits,
    export: export_site_hits,
    prune: prune::minutes,
    write_through: &[
        per_key::write_through::<Total<SiteHits>>,
        per_key::write_through::<ByDay<SiteHits>>,
        per_key::write_through::<RecentMinutes>,
    ],
};

pub static HIT_DELTAS: Deltas = Deltas {
    name: "hits",
    kind: kind::HITS,
    hits: Some(COUNT),
    tables: KeyHits::tables,
    write: write_hits,
    describe: describe_hits,
    export: |_, db, offset| export_days(db, HITS, offset),
    prune: prune::hits,
    write_through: &[
        per_key::write_through::<Total<KeyHits>>,
        per_key::write_through::<ByDay<KeyHits>>,
        list::write_through::<Top<KeyHits>>,
    ],
};

fn write_site_hits(site: &Site, db: &mut Db, deltas: &[RecordCopy]) -> Result<u64> {
    let mut days = BTreeMap::new();
    let mut minutes = Vec::new();
    for delta in deltas {
        let SiteKey { minute, day } = SiteKey::of(delta);
        if day != SiteKey::NO_DAY {
            sums::add(&mut days, place(site, kind::SITE_HITS, day)?, count(delta));
        }
        if minute != SiteKey::NO_MINUTE {
            minutes.push(values![minute.0, count(delta)]);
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

fn describe_site_hits(delta: &RecordCopy) -> String {
    format!(
        "{} site hits on {}",
        count(delta),
        SiteKey::of(delta).day.roughly()
    )
}

/// The two tables are copied apart: days with no minute, and minutes with no day.
fn export_site_hits(_: &Site, db: &mut Db, offset: usize) -> Result<Vec<RecordCopy>> {
    let mut deltas = Vec::new();
    for row in export_rows(db, &db.name(DAYS_OF_SITE), "`date`, `count`", offset)? {
        let [date, count] = cells(row);
        if let Some(day) = Day::parse(&date.bytes()) {
            deltas.push(site_entry(SiteKey::NO_MINUTE, day.into(), count.int()));
        }
    }
    for row in export_rows(db, &db.name(MINUTES), "`minute`, `count`", offset)? {
        let [minute, count] = cells(row);
        let minute = Minute(minute.int());
        deltas.push(site_entry(minute, SiteKey::NO_DAY, count.int()));
    }
    Ok(deltas)
}

pub fn site_entry(minute: Minute, day: FiledDay, count: i64) -> RecordCopy {
    let key = SiteKey { minute, day };
    RecordCopy::new(key.to_bytes().into(), SITE_TAG, value_of(count).to_vec())
}

fn write_hits(site: &Site, db: &mut Db, deltas: &[RecordCopy]) -> Result<u64> {
    add_to_days(site, db, kind::HITS, HITS, deltas)?;
    site.store.set(slot::USES_KEYS, true);
    totals_table::add(db, sums::by_key(deltas))?;
    Ok(NONE_DROPPED)
}

fn describe_hits(delta: &RecordCopy) -> String {
    let key = quoted(&delta.key);
    format!(
        "{} hits of {key} on {}",
        count(delta),
        day_of(delta).roughly()
    )
}
