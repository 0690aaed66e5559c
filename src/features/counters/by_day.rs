//! A key's hits on each day, for the command and the dashboard.

use super::day_table::{days_in, days_of_key};
use super::days::Days;
use super::deltas::deltas_of;
use super::record::{SiteKey, count, day_of};
use super::tables::{DAYS_OF_SITE, HITS};
use super::{kind, sums};
use crate::db::{Db, WaitBudget};
use crate::error::Result;
use crate::flush::read::Read;
use crate::site::{FiledDay, Site};
use crate::store::Entry;
use crate::time::Day;
use crate::values;
use std::collections::BTreeMap;

/// The days that have any hits.
pub fn by_day(
    site: &Site,
    budget: WaitBudget,
    key: &[u8],
    days: Days,
) -> Result<BTreeMap<Day, i64>> {
    days.note_doubt(site);
    let read = Read {
        site,
        about: deltas_of(key),
        deltas: &|| match key {
            [] => site.store.entries(kind::SITE_HITS),
            _ => site.store.entries_of(kind::HITS, key),
        },
        query: &|db, _| stored(db, key, days),
    };
    let name = postcard::to_stdvec(&("by day", days, key)).unwrap_or_default();
    let view = read.cached(budget, &name)?;

    let mut counts = BTreeMap::new();
    for (day, count) in view.stored {
        sums::add(&mut counts, day, count);
    }
    for delta in &view.unflushed {
        let day = filed_day(key, delta);
        if days.contains(day) {
            sums::add(&mut counts, day.roughly(), count(delta));
        }
    }
    Ok(counts)
}

fn filed_day(key: &[u8], delta: &Entry) -> FiledDay {
    match key {
        [] => SiteKey::of(delta).day,
        _ => day_of(delta),
    }
}

pub fn stored(db: &mut Db, key: &[u8], days: Days) -> Result<Vec<(Day, i64)>> {
    if !key.is_empty() {
        return days_of_key(db, HITS, key, days);
    }
    let table = db.name(DAYS_OF_SITE);
    let sql = format!(
        "SELECT `date`, `count` FROM `{table}` WHERE `date` BETWEEN ? AND ? ORDER BY `date`"
    );
    Ok(days_in(db.query(
        &sql,
        values![days.first.compact(), days.last.compact()],
    )?))
}
