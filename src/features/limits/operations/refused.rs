//! Who is refused or banned now, for the dashboard.

use super::foremost::Foremost;
use super::inspect::{self, Usage};
use super::selection::{Selection, aliases_of};
use crate::data;
use crate::data::Data;
use crate::error::Result;
use crate::features::counters::Search;
use crate::features::limits::fixed::label::without_tokens;
use crate::features::limits::statistics;
use crate::site::Site;
use crate::time::{Seconds, UnixTime};
use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

/// Lines sort by their fields, so those that have longest to wait come first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Line {
    until: Reverse<Option<UnixTime>>,
    name: Option<Vec<u8>>,
    key: Vec<u8>,
    kind: &'static str,
    period: Option<Seconds>,
    limit: Option<i64>,
}

impl Line {
    fn of(usage: &Usage, until: Option<UnixTime>) -> Self {
        let (name, key) = usage.name_and_key();
        Self {
            until: Reverse(until),
            name: name.map(Vec::from),
            key: key.into(),
            kind: usage.name(),
            period: usage.period,
            limit: usage.limit,
        }
    }
}

impl From<Line> for Data {
    fn from(line: Line) -> Self {
        data! {
            "name" => line.name.map(Data::Bytes),
            "key" => Data::Bytes(line.key),
            "kind" => line.kind,
            "period" => line.period,
            "limit" => line.limit,
            "until" => line.until.0,
        }
    }
}

fn has_none_left(usage: &Usage) -> bool {
    usage.limit.is_some_and(|limit| usage.used >= limit)
}

/// When each key that has none left gets some, by the key of its records.
fn times_of_room(batch: &[Usage]) -> HashMap<&[u8], UnixTime> {
    let used_up = batch.iter().filter(|usage| has_none_left(usage));
    used_up
        .filter_map(|usage| Some((&usage.copy.key[..], usage.refused_until()?)))
        .collect()
}

/// A page of the list, and how long the whole is. A key that is banned is listed once, for its ban. A limit in shadow
/// mode refuses nobody.
pub fn refused(site: &Site, search: Vec<u8>, skip: i64, count: i64) -> Result<Data> {
    let mut spellings = aliases_of(&search);
    spellings.extend([without_tokens(&search), search]);
    let searches = Vec::from_iter(spellings.iter().map(|text| Search::of(text)));
    let is_found = |text: &[u8]| searches.iter().any(|search| search.finds(text));
    let shadows = statistics::in_shadow(site)?;
    let is_in_shadow = |name: &[u8], record_key: &[u8]| {
        !shadows.is_empty() && shadows.contains(&(site.store.key(record_key).shard(), name.into()))
    };

    let mut total = 0_u64;
    let mut lines = Foremost::new(skip.saturating_add(count) as usize);
    inspect::each_batch(site, &Selection::default(), |batch| {
        let bans = batch.iter().filter(|usage| usage.banned_until().is_some());
        let banned: HashSet<_> = bans.map(|usage| &usage.copy.key).collect();
        let times_of_room = times_of_room(&batch);
        for usage in &batch {
            let record_key = &usage.copy.key;
            let (name, key) = usage.name_and_key();
            let is_a_ban = usage.banned_until().is_some();
            let is_refused = is_a_ban || (has_none_left(usage) && !banned.contains(record_key));
            if is_refused
                && (is_found(key) || name.is_some_and(is_found))
                && !name.is_some_and(|name| is_in_shadow(name, record_key))
            {
                total += 1;
                // A ban may be over before the limit has room.
                let room_at = times_of_room.get(&record_key[..]).filter(|_| is_a_ban);
                lines.push(Line::of(usage, usage.refused_until().max(room_at.copied())));
            }
        }
        Ok(())
    })?;
    let page = lines.sorted().into_iter().skip(skip as usize);
    Ok(data! { "count" => total, "rows" => Data::list(page) })
}
