//! The keys with most hits, counting unflushed ones.
//!
//! The database gives its leaders, somewhat more than were asked for. Any other key has at most the last
//! leader's total there, so only those whose unflushed hits could lift them into the list are looked up.

use super::count;
use super::kind;
use super::read::{Days, summed};
use super::sql::HIT_DELTAS;
use crate::data::Data;
use crate::day::Day;
use crate::db::{Db, Patience, Row, Value, marks};
use crate::error::{Result, require};
use crate::flush::read::Read;
use crate::site::Site;
use crate::store::Entry;
use crate::{data, values};
use std::collections::BTreeMap;

const SPARE_LEADERS: usize = 100;

#[derive(Default, serde::Serialize, serde::Deserialize)]
struct Stored {
    totals: BTreeMap<Vec<u8>, i64>,
    /// No key outside `totals` has more than this in the database.
    others: i64,
}

impl Stored {
    /// Most hits first, then by key.
    fn ranking<'a>(&'a self, deltas: &'a [Entry], length: usize) -> Vec<(&'a [u8], i64)> {
        let stored = self.totals.iter().map(|(key, total)| (&key[..], *total));
        let mut all: Vec<_> =
            summed(stored.chain(deltas.iter().map(|entry| (&entry.key[..], count(entry)))))
                .into_iter()
                .collect();
        all.retain(|item| item.1 > 0);
        all.sort_by_key(|item| std::cmp::Reverse(item.1));
        all.truncate(length);
        all
    }

    /// The keys whose totals are unknown and might matter. Deltas that have landed are left out of the bar
    /// to clear, since they would raise it twice.
    fn in_doubt<'a>(&self, deltas: &'a [Entry], length: usize) -> Vec<&'a [u8]> {
        if self.others == 0 {
            return Vec::new();
        }
        let live: Vec<_> = deltas
            .iter()
            .filter(|entry| entry.batch().is_none())
            .cloned()
            .collect();
        let bar = self
            .ranking(&live, length)
            .get(length - 1)
            .map_or(0, |last| last.1);
        let unflushed = summed(deltas.iter().map(|entry| (&entry.key[..], count(entry))));
        let matters = |(key, hits): &(&[u8], i64)| {
            !self.totals.contains_key(*key) && self.others.saturating_add(*hits) >= bar
        };
        unflushed
            .into_iter()
            .filter(matters)
            .map(|item| item.0)
            .collect()
    }
}

pub fn top(
    site: &Site,
    patience: Patience,
    length: i64,
    days: Days,
    prefix: &[u8],
) -> Result<Data> {
    require((0..=10_000).contains(&length), "$n must be from 0 to 10000")?;
    let length = length as usize;
    if length == 0 || prefix.len() > super::MOST_KEY_BYTES {
        return Ok(Data::List(Vec::new()));
    }
    let deltas = || {
        let mut entries = site.store.entries(kind::HITS)?;
        entries
            .retain(|entry| entry.key.starts_with(prefix) && days.contains(Day(entry.tag as i32)));
        Ok(entries)
    };
    let query = |db: &mut Db, deltas: &[Entry]| {
        let most = length + SPARE_LEADERS;
        let end = [prefix, &[0xff; super::MOST_KEY_BYTES][prefix.len()..]].concat();
        let order = format!("ORDER BY 2 DESC, 1 LIMIT {most}");
        let leaders = totals(
            db,
            days,
            "BETWEEN ? AND ?",
            values![prefix, &end[..]],
            &order,
        )?;
        let mut stored = Stored {
            others: leaders.get(most - 1).map_or(0, |last| last.1),
            totals: leaders.into_iter().collect(),
        };
        for keys in stored.in_doubt(deltas, length).chunks(1000) {
            stored
                .totals
                .extend(keys.iter().map(|key| (key.to_vec(), 0)));
            let parameters = keys.iter().map(|&key| Value::from(key)).collect();
            stored.totals.extend(totals(
                db,
                days,
                &format!("IN ({})", marks(keys.len())),
                parameters,
                "",
            )?);
        }
        Ok(stored)
    };
    let name = days.name(b'p', &[&length.to_le_bytes(), prefix].concat());
    let read = Read {
        site,
        feature: &HIT_DELTAS,
        deltas: &deltas,
        query: &query,
    };
    let view = read.cached(patience, &name, |stored, deltas| {
        stored.in_doubt(deltas, length).is_empty()
    })?;
    let leaders = view.stored.ranking(&view.unflushed, length);
    Ok(Data::list(
        leaders
            .into_iter()
            .map(|(key, hits)| data! { "key" => key, "hits" => hits }),
    ))
}

fn totals(
    db: &mut Db,
    days: Days,
    names: &str,
    mut parameters: Row,
    order: &str,
) -> Result<Vec<(Vec<u8>, i64)>> {
    parameters.extend(values![days.first.to_string(), days.last.to_string()]);
    let sql = format!(
        "SELECT `name`, {}(`count`) FROM `tally_hits` WHERE `name` {names} AND `day` BETWEEN ? AND ? \
         GROUP BY `name` {order}",
        db.sum()
    );
    Ok(db
        .query(&sql, parameters)?
        .iter()
        .map(|row| (row[0].bytes(), row[1].int()))
        .collect())
}
