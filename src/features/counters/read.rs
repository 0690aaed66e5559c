//! Reading hits. The empty key means the site total.

use super::counts::{ByDay, Counts, Total};
use super::days::Days;
use super::record::MAX_KEY_BYTES;
use super::search::Search;
use super::site_hits::{self, SiteHits};
use super::top::{self, Bounds, Leader, Ranked, Scope};
use super::{kind, slot, tables, totals_table};
use crate::cache::per_key;
use crate::db::{Db, Table, TableName, WaitBudget};
use crate::error::Result;
use crate::settings::Settings;
use crate::site::Site;
use crate::store::Kind;
use crate::time::Day;
use std::collections::BTreeMap;

/// For one call of `tally_hits_many`.
pub const MAX_KEYS: usize = 10_000;

#[derive(Clone, PartialEq)]
pub struct KeyHits;

impl Counts for KeyHits {
    const DELTAS: Kind = kind::HITS;
    const TABLE: TableName = tables::HITS;

    fn tables(_: &Settings) -> Vec<Table> {
        vec![tables::hits()]
    }
}

impl Ranked for KeyHits {
    fn leaders(site: &Site, db: &mut Db, scope: &Scope, count: usize) -> Result<Bounds> {
        site.store.set(slot::USES_KEYS, true);
        if scope.days == Days::ALL && totals_table::is_to_be_used(site, db, &scope.keys())? {
            return top::leaders_in_totals(db, scope, count);
        }
        top::leaders_in_rows(db, Self::TABLE, scope, count)
    }
}

/// The fast path. After None, the caller uses [`hits`].
#[inline(always)]
pub fn hits_if_fresh(site: &Site, key: &[u8], days: Days) -> Option<i64> {
    days.degrade_if_in_doubt(site);
    match key.len() {
        0 => site_hits::total_if_fresh(site, days),
        1..=MAX_KEY_BYTES => Total::<KeyHits>::on(days).if_fresh(site, key),
        _ => Some(0),
    }
}

/// For a page.
pub fn hits(site: &Site, key: &[u8], days: Days) -> Result<i64> {
    Ok(hits_of_many(site, WaitBudget::Page, &[key], days)?[0])
}

/// One total for each key. A page gets what is known, and is degraded, if the database cannot answer. Others get fresh
/// totals, or the error.
pub fn hits_of_many(
    site: &Site,
    budget: WaitBudget,
    keys: &[&[u8]],
    days: Days,
) -> Result<Vec<i64>> {
    days.degrade_if_in_doubt(site);
    let is_a_key = |key: &&[u8]| (1..=MAX_KEY_BYTES).contains(&key.len());
    let total = Total::<KeyHits>::on(days);
    if keys.iter().all(is_a_key) {
        return total.of_each(site, budget, keys);
    }
    let proper_keys = Vec::from_iter(keys.iter().copied().filter(is_a_key));
    let mut totals = total.of_each(site, budget, &proper_keys)?;
    for (position, key) in keys.iter().enumerate() {
        match key.len() {
            0 => totals.insert(position, site_hits::total(site, budget, days)?),
            1..=MAX_KEY_BYTES => {}
            _ => totals.insert(position, 0),
        }
    }
    Ok(totals)
}

/// The days that have any hits.
pub fn by_day(
    site: &Site,
    budget: WaitBudget,
    key: &[u8],
    days: Days,
) -> Result<BTreeMap<Day, i64>> {
    days.degrade_if_in_doubt(site);
    match key {
        [] => per_key::get(site, budget, &ByDay::<SiteHits>::on(days), key),
        _ => per_key::get(site, budget, &ByDay::<KeyHits>::on(days), key),
    }
}

/// The `length` keys with most hits on these days, among those that begin with `prefix`.
pub fn top(
    site: &Site,
    budget: WaitBudget,
    length: i64,
    days: Days,
    prefix: &[u8],
) -> Result<Vec<Leader>> {
    let scope = Scope {
        days,
        // One byte too many is enough to match no key.
        prefix: prefix[..prefix.len().min(MAX_KEY_BYTES + 1)].into(),
        search: Search::default(),
    };
    top::list::<KeyHits>(site, budget, length, scope)
}
