//! `tally limits stats`.

use super::foremost::Foremost;
use super::selection::{Selection, listed_key};
use crate::data;
use crate::data::Data;
use crate::error::Result;
use crate::features::limits::fixed;
use crate::features::limits::key::Parts;
use crate::features::limits::tag::Tag;
use crate::features::limits::{offender, statistics};
use crate::site::Site;
use crate::store::{HasFields, Record, Step};
use std::cmp::Reverse;
use std::collections::BTreeMap;

/// A key's refusals, and the key.
type Offender = (Reverse<u64>, Vec<u8>);

/// For each name, its statistics and the keys that it has refused most. With no keys asked for, it reads only the statistics.
pub fn stats(site: &Site, max_keys: i64) -> Result<Data> {
    let mut offenders = match usize::try_from(max_keys) {
        Ok(most @ 1..) => most_refused(site, most)?,
        _ => BTreeMap::new(),
    };
    let mut names = Vec::new();
    for (name, totals) in statistics::by_name(site)? {
        let keys = offenders
            .remove(&name)
            .map(Foremost::sorted)
            .unwrap_or_default();
        let to_data = |(refusals, key): Offender| data! { "key" => Data::Bytes(key), "refused" => refusals.0 };
        names.push(data! {
            "name" => Data::Bytes(name),
            "allowed" => totals.allowed,
            "refused" => totals.refused,
            "would_have_refused" => totals.would_have_refused,
            "bans" => totals.bans,
            "most_refused" => Data::list(keys.into_iter().map(to_data)),
        });
    }
    Ok(Data::List(names))
}

fn most_refused(site: &Site, most: usize) -> Result<BTreeMap<Vec<u8>, Foremost<Offender>>> {
    let now = site.now();
    let read = |_: &Step, kind, record: Record| {
        let refusals = match Tag::numbered(record.tag()) {
            _ if record.lifetime().has_expired(now) => 0,
            Tag::Offender => record.get(offender::REFUSALS),
            Tag::Fixed => record.get(fixed::record::REFUSALS),
            _ => 0,
        };
        Ok((refusals > 0).then(|| (refusals, listed_key(kind, record))))
    };
    let mut by_name = BTreeMap::new();
    let count = |(refusals, listed_key): (u64, Vec<u8>)| {
        if let Some(parts) = Parts::of(&listed_key) {
            let keys = by_name
                .entry(parts.name.into())
                .or_insert_with(|| Foremost::new(most));
            keys.push((Reverse(refusals), parts.key.into()));
        }
        Ok(())
    };
    Selection::default().each(site, read, count)?;
    Ok(by_name)
}
