//! The keys with most hits, counting unflushed ones.
//!
//! The database gives its leaders, somewhat more than were asked for. Any other key has at most the last
//! leader's total there, so only those whose unflushed hits could lift them into the list are looked up.

use super::days::{Days, Question};
use super::record::{MOST_KEY_BYTES, count, day_of};
use super::sql::{HIT_DELTAS, HITS};
use super::{kind, sums};
use crate::data::Data;
use crate::db::{Db, Patience, Value, cells, placeholders};
use crate::error::{Result, require};
use crate::flush::read::Read;
use crate::site::Site;
use crate::store::Entry;
use crate::{data, values};
use std::cmp::Reverse;
use std::collections::BTreeMap;

const LONGEST_LIST: i64 = 10_000;
const SPARE_LEADERS: usize = 100;
const MOST_KEYS_A_QUERY: usize = 1000;

/// The `length` keys with most hits on these days, among those that begin with `prefix`.
pub fn top(
    site: &Site,
    patience: Patience,
    length: i64,
    days: Days,
    prefix: &[u8],
) -> Result<Data> {
    require(
        (0..=LONGEST_LIST).contains(&length),
        "$n must be from 0 to 10000",
    )?;
    let length = length as usize;
    if length == 0 || prefix.len() > MOST_KEY_BYTES {
        return Ok(Data::List(Vec::new()));
    }
    days.note_doubt(site);
    let list = List {
        length,
        days,
        prefix,
    };
    let read = Read {
        site,
        about: &HIT_DELTAS,
        deltas: &|| list.deltas(site),
        query: &|db, deltas| list.stored(db, deltas),
    };
    let view = read.cached(patience, &list.cache_name(), |stored, deltas| {
        stored.in_doubt(deltas, length).is_empty()
    })?;

    let mut shown = Vec::new();
    for Leader { key, hits } in view.stored.ranking(&view.unflushed, length) {
        shown.push(data! { "key" => key, "hits" => hits });
    }
    Ok(Data::List(shown))
}

/// The list that was asked for.
struct List<'a> {
    /// At least 1.
    length: usize,
    days: Days,
    prefix: &'a [u8],
}

impl List<'_> {
    fn cache_name(&self) -> Vec<u8> {
        let subject = [&self.length.to_le_bytes(), self.prefix].concat();
        self.days.cache_name(Question::Top, &subject)
    }

    fn deltas(&self, site: &Site) -> Result<Vec<Entry>> {
        let mut entries = site.store.entries(kind::HITS)?;
        entries.retain(|entry| {
            entry.key.starts_with(self.prefix) && self.days.contains(day_of(entry))
        });
        Ok(entries)
    }

    /// As much of the database as it takes to rank the keys, given these deltas.
    fn stored(&self, db: &mut Db, deltas: &[Entry]) -> Result<Stored> {
        let mut stored = self.leaders(db)?;
        let in_doubt = stored.in_doubt(deltas, self.length);
        for keys in in_doubt.chunks(MOST_KEYS_A_QUERY) {
            let mut parameters = Vec::new();
            for &key in keys {
                stored.totals.insert(key.to_vec(), 0); // It stays so if the key has no row.
                parameters.push(Value::from(key));
            }
            let names = format!("IN ({})", placeholders(keys.len()));
            let totals = self.totals(db, &names, parameters, "")?;
            stored.totals.extend(totals);
        }
        Ok(stored)
    }

    fn leaders(&self, db: &mut Db) -> Result<Stored> {
        let most = self.length + SPARE_LEADERS;
        let mut last_key = self.prefix.to_vec();
        last_key.resize(MOST_KEY_BYTES, u8::MAX);
        let leaders = self.totals(
            db,
            "BETWEEN ? AND ?",
            values![self.prefix, &last_key[..]],
            &format!("ORDER BY 2 DESC, 1 LIMIT {most}"),
        )?;
        let most_of_others = match leaders.get(most - 1) {
            Some(&(_, total)) => total,
            None => 0, // There are no others.
        };
        Ok(Stored {
            totals: leaders.into_iter().collect(),
            most_of_others,
        })
    }

    /// Keys and their totals. `names` is a condition on the key, with a placeholder for each of `parameters`.
    fn totals(
        &self,
        db: &mut Db,
        names: &str,
        mut parameters: Vec<Value>,
        order: &str,
    ) -> Result<Vec<(Vec<u8>, i64)>> {
        let table = db.name(HITS);
        let Days { first, last } = self.days;
        parameters.extend(values![first.to_string(), last.to_string()]);
        let sum = db.dialect().sum_of("`count`");
        let sql = format!(
            "SELECT `name`, {sum} FROM `{table}` WHERE `name` {names} AND `day` BETWEEN ? AND ? \
             GROUP BY `name` {order}"
        );
        let mut totals = Vec::new();
        for row in db.query(&sql, parameters)? {
            let [key, total] = cells(row);
            totals.push((key.bytes(), total.int()));
        }
        Ok(totals)
    }
}

/// What is known of the database. It is cached with postcard, so its fields are part of the file format.
#[derive(Default, serde::Serialize, serde::Deserialize)]
struct Stored {
    totals: BTreeMap<Vec<u8>, i64>,
    /// No key outside `totals` has more than this in the database.
    most_of_others: i64,
}

struct Leader<'a> {
    key: &'a [u8],
    hits: i64,
}

impl Stored {
    /// Most hits first, then by key.
    fn ranking<'a>(
        &'a self,
        deltas: impl IntoIterator<Item = &'a Entry>,
        length: usize,
    ) -> Vec<Leader<'a>> {
        let mut totals = hits_by_key(deltas);
        for (key, &total) in &self.totals {
            sums::add(&mut totals, key, total);
        }
        let mut ranking = Vec::new();
        for (key, hits) in totals {
            if hits > 0 {
                ranking.push(Leader { key, hits });
            }
        }
        ranking.sort_by_key(|leader| Reverse(leader.hits)); // It is stable, so ties stay in key order.
        ranking.truncate(length);
        ranking
    }

    /// The keys whose totals in the database are unknown, and could put them on the list.
    fn in_doubt<'a>(&self, deltas: &'a [Entry], length: usize) -> Vec<&'a [u8]> {
        if self.most_of_others == 0 {
            return Vec::new();
        }
        // Sealed deltas may have landed, and would then raise the bar twice.
        let live = deltas.iter().filter(|entry| entry.batch().is_none());
        let ranking = self.ranking(live, length);
        let bar = ranking.get(length - 1).map_or(0, |last| last.hits);

        let mut keys = Vec::new();
        for (key, unflushed) in hits_by_key(deltas) {
            let could_reach = self.most_of_others.saturating_add(unflushed);
            if !self.totals.contains_key(key) && could_reach >= bar {
                keys.push(key);
            }
        }
        keys
    }
}

fn hits_by_key<'a>(deltas: impl IntoIterator<Item = &'a Entry>) -> BTreeMap<&'a [u8], i64> {
    let mut hits = BTreeMap::new();
    for entry in deltas {
        sums::add(&mut hits, &entry.key[..], count(entry));
    }
    hits
}
