//! A key's visitors on each day, for the dashboard.

use super::deltas::DELTAS;
use super::stored::Sketches;
use crate::db::WaitBudget;
use crate::error::Result;
use crate::features::counters::{self, Days, day_of, sums};
use crate::features::views::{kind, tables};
use crate::flush::read::Read;
use crate::site::Site;
use crate::time::Day;
use std::collections::BTreeMap;

/// The days that have any.
pub fn visitors_by_day(site: &Site, key: &[u8], days: Days) -> Result<BTreeMap<Day, i64>> {
    days.note_doubt(site);
    let read = Read {
        site,
        about: &DELTAS,
        deltas: &|| site.store.entries_of(kind::VISITORS, key),
        query: &|db, deltas| {
            let counts = counters::days_of_key(db, tables::VISITORS, key, days)?;
            let sketches = Sketches::read(site, db, &[key], days, deltas)?.pop();
            Ok((counts, sketches.unwrap_or_default()))
        },
    };
    let name = postcard::to_stdvec(&(days, key)).unwrap_or_default();
    let view = read.cached(WaitBudget::Page, &name)?;

    let (counts, mut sketches) = view.stored;
    let mut counts = BTreeMap::from_iter(counts);
    for delta in view
        .unflushed
        .iter()
        .filter(|delta| days.contains(day_of(delta)))
    {
        sums::add(&mut counts, day_of(delta).roughly(), sketches.merge(delta));
    }
    Ok(counts)
}
