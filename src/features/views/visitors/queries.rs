//! The two cached queries about a key's visitors: their total over some days, and their number on each day.
//!
//! An answer has the sketches of the days that can still gain visitors, which tell the new ones in a delta from the known.

use super::stored::Sketches;
use crate::cache::KeyQuery;
use crate::db::{Db, Table};
use crate::error::Result;
use crate::features::counters::{self, Days, day_of, sums};
use crate::features::views::{kind, tables};
use crate::settings::Settings;
use crate::site::Site;
use crate::store::{Kind, RecordCopy};
use crate::time::Day;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

#[derive(PartialEq, Serialize, Deserialize)]
pub struct Total(pub Days);

impl KeyQuery for Total {
    type Answer = (i64, Sketches);

    const DELTAS: Kind = kind::VISITORS;
    const TOPIC: u8 = b't';

    fn tables(_: &Settings) -> Vec<Table> {
        tables::of_visitors()
    }

    fn load(
        &self,
        site: &Site,
        db: &mut Db,
        keys: &[&[u8]],
        deltas: &[RecordCopy],
    ) -> Result<Vec<Self::Answer>> {
        let totals = counters::sums_of_keys(db, tables::VISITORS, keys, self.0)?;
        let sketches = Sketches::read(site, db, keys, self.0, deltas)?;
        Ok(totals.into_iter().zip(sketches).collect())
    }

    fn apply(&self, _: &Site, (total, sketches): &mut Self::Answer, deltas: &[RecordCopy]) {
        for delta in on_the_days(deltas, self.0) {
            *total = total.saturating_add(sketches.merge(delta));
        }
    }

    fn can_apply(&self, (_, sketches): &Self::Answer, deltas: &[RecordCopy]) -> bool {
        on_the_days(deltas, self.0).all(|delta| sketches.cover(delta))
    }
}

#[derive(PartialEq, Serialize, Deserialize)]
pub struct ByDay(pub Days);

impl KeyQuery for ByDay {
    type Answer = (BTreeMap<Day, i64>, Sketches);

    const DELTAS: Kind = kind::VISITORS;
    const TOPIC: u8 = b'd';

    fn tables(_: &Settings) -> Vec<Table> {
        tables::of_visitors()
    }

    fn load(
        &self,
        site: &Site,
        db: &mut Db,
        keys: &[&[u8]],
        deltas: &[RecordCopy],
    ) -> Result<Vec<Self::Answer>> {
        let mut counts = Vec::new();
        for key in keys {
            let days = counters::days_of_key(db, tables::VISITORS, key, self.0)?;
            counts.push(BTreeMap::from_iter(days));
        }
        let sketches = Sketches::read(site, db, keys, self.0, deltas)?;
        Ok(counts.into_iter().zip(sketches).collect())
    }

    fn apply(&self, _: &Site, (counts, sketches): &mut Self::Answer, deltas: &[RecordCopy]) {
        for delta in on_the_days(deltas, self.0) {
            sums::add(counts, day_of(delta).roughly(), sketches.merge(delta));
        }
    }

    fn can_apply(&self, (_, sketches): &Self::Answer, deltas: &[RecordCopy]) -> bool {
        on_the_days(deltas, self.0).all(|delta| sketches.cover(delta))
    }
}

fn on_the_days(deltas: &[RecordCopy], days: Days) -> impl Iterator<Item = &RecordCopy> {
    deltas
        .iter()
        .filter(move |delta| days.contains(day_of(delta)))
}
