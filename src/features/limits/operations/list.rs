//! `tally limits show`.

use super::foremost::Foremost;
use super::inspect::{self, Usage};
use super::selection::Selection;
use crate::cluster::{self, BackEnd};
use crate::data::Data;
use crate::error::Result;
use crate::features::limits::fixed::Terms;
use crate::features::limits::shared;
use crate::features::limits::tag::Tag;
use crate::site::Site;
use crate::time::{Seconds, UnixTime};
use std::cmp::Reverse;

/// Lines sort by their fields, so those that are reached come first, and then those that have used most.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Line {
    has_some_left: bool,
    used: Reverse<i64>,
    name: Option<Vec<u8>>,
    key: Vec<u8>,
    kind: &'static str,
    period: Option<Seconds>,
    limit: Option<i64>,
    banned_until: Option<UnixTime>,
}

impl Line {
    /// None for an offender that is not banned.
    fn of(usage: &Usage) -> Option<Self> {
        let banned_until = usage.banned_until();
        if usage.tag() == Tag::Offender && banned_until.is_none() {
            return None;
        }
        let (name, key) = usage.name_and_key();
        let Usage { used, limit, .. } = *usage;
        Some(Self {
            has_some_left: banned_until.is_none() && limit.is_none_or(|limit| used < limit),
            used: Reverse(used),
            name: name.map(Vec::from),
            key: key.into(),
            kind: usage.name(),
            period: usage.period,
            limit,
            banned_until,
        })
    }
}

impl From<Line> for Data {
    fn from(line: Line) -> Self {
        let mut fields = vec![
            ("key", Data::Bytes(line.key)),
            ("kind", line.kind.into()),
            ("period", line.period.map(|period| period.0).into()),
            ("used", line.used.0.into()),
            ("limit", line.limit.into()),
        ];
        if let Some(name) = line.name {
            fields.push(("name", Data::Bytes(name)));
            fields.push(("banned_until", line.banned_until.into()));
        }
        Data::map(fields)
    }
}

pub fn list(
    site: &Site,
    key: Option<&[u8]>,
    only_reached: bool,
    most: Option<i64>,
    name: Option<Vec<u8>>,
    prefix: Vec<u8>,
) -> Result<Data> {
    let selection = Selection::new(key, name, prefix);
    let mut lines = Foremost::new(most.map_or(usize::MAX, |most| most as usize));
    inspect::each(site, &selection, |usage| {
        if let Some(line) = Line::of(&usage).filter(|line| !(only_reached && line.has_some_left)) {
            lines.push(line);
        }
        Ok(())
    })?;
    let mut lines = lines.sorted();
    if !only_reached {
        for back_end in cluster::back_ends_in_use(site) {
            lines.extend(of_the_cluster(site, back_end, &selection)?);
        }
    }
    Ok(Data::list(lines))
}

/// What all hosts have used. The selection must name a key, since a back end holds only hashes of keys.
fn of_the_cluster(site: &Site, back_end: BackEnd, selection: &Selection) -> Result<Vec<Line>> {
    let Some(key) = &selection.key else {
        return Ok(Vec::new());
    };
    let name = selection.name.as_deref();
    let line = |key: &[u8], period, used| Line {
        has_some_left: true,
        used: Reverse(used),
        name: selection.name.clone(),
        key: key.into(),
        kind: "cluster",
        period,
        limit: None,
        banned_until: None,
    };
    let mut lines = Vec::new();
    for (period, used) in shared::usage(site, back_end, name, key)? {
        lines.push(line(key, Some(period), used));
    }
    for label in selection.labels() {
        let counts = Terms::of_value(name, label).counts(site, back_end)?;
        lines.extend(counts.into_iter().map(|used| line(label, None, used)));
    }
    Ok(lines)
}
