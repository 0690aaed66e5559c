//! Who is refused or banned now, for the dashboard.

use super::Foremost;
use crate::data;
use crate::data::Data;
use crate::error::Result;
use crate::features::counters::Search;
use crate::features::limits::inspect::{self, Usage};
use crate::features::limits::named::statistics;
use crate::features::limits::selection::{Selection, name_and_key};
use crate::site::Site;
use crate::time::{Seconds, UnixTime};
use std::cmp::Reverse;
use std::collections::HashSet;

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
    fn of(usage: &Usage) -> Self {
        let (name, key) = name_and_key(usage.kind, &usage.entry.key);
        Self {
            until: Reverse(usage.refused_until()),
            name: name.map(Vec::from),
            key: key.into(),
            kind: usage.name(),
            period: usage.period(),
            limit: usage.limit(),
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

/// A stretch of the list, and how long the whole is. A key that is banned is listed once, for its ban. A limit in shadow
/// mode refuses nobody.
pub fn refused(site: &Site, search: Vec<u8>, skip: i64, count: i64) -> Result<Data> {
    let search = Search::of(&search);
    let shadows = statistics::in_shadow(site)?;
    let mut found = Vec::new();
    let mut banned = HashSet::new();
    inspect::each(site, &Selection::default(), |usage| {
        let is_banned = usage.banned_until().is_some();
        let has_none_left = usage.limit().is_some_and(|limit| usage.used() >= limit);
        let (name, key) = name_and_key(usage.kind, &usage.entry.key);
        let is_found = || search.finds(key) || name.is_some_and(|name| search.finds(name));
        let is_shadow = |name: &[u8]| {
            shadows.contains(&(site.store.key(&usage.entry.key).shard(), name.into()))
        };
        if (is_banned || has_none_left) && is_found() && !name.is_some_and(is_shadow) {
            let identity = site.store.fingerprint(&usage.entry.key);
            if is_banned {
                banned.insert(identity);
            }
            found.push((identity, is_banned, Line::of(&usage)));
        }
        Ok(())
    })?;
    found.retain(|(identity, is_banned, _)| *is_banned || !banned.contains(identity));

    let total = found.len();
    let mut lines = Foremost::new(skip.saturating_add(count) as usize);
    for (_, _, line) in found {
        lines.push(line);
    }
    let stretch = lines.sorted().into_iter().skip(skip as usize);
    Ok(data! { "count" => total, "rows" => Data::list(stretch) })
}
