//! Reading visitors.
//!
//! Merging sketches takes microseconds. So the total that comes of it is cached too, in an entry that serves the fast
//! path until one of the key's deltas changes, or a flush runs.

use super::queries::{ByDay, Total};
use super::record::CHANGES;
use super::sketch::MAX_HASHES;
use crate::cache::{Address, Freshness, Header, Word, per_key};
use crate::db::WaitBudget;
use crate::error::Result;
use crate::features::counters::{self, Days, MAX_KEY_BYTES};
use crate::features::views::kind::VISITORS;
use crate::site::Site;
use crate::store::{FitsWord, HasFields, Key, Step};
use crate::time::Day;
use std::collections::{BTreeMap, BTreeSet};

const TOPIC_OF_MERGED: u8 = b'm';

/// What a merged total was made from: the days, the flush sequence, and the sum of the deltas' changes.
type Version = [u64; 3];

#[inline(always)]
fn address_of_merged<'a>(site: &'a Site, key: Key, days: Days) -> Address<'a> {
    Address::of_key(site, VISITORS, TOPIC_OF_MERGED, key, days.tag())
}

#[inline(always)]
fn version(site: &Site, step: &Step, key: Key, days: Days) -> Result<Version> {
    let mut changes: i64 = 0;
    step.each_with_key(
        key,
        #[inline(always)]
        |record| {
            if record.is(VISITORS) {
                changes = changes.wrapping_add(record.get(CHANGES));
            }
        },
    )?;
    let sequence = site.store.flush_sequence(VISITORS);
    Ok([days.to_word(), sequence, changes as u64])
}

/// The fast path. After None, the caller uses [`visitors_of_many`].
#[inline(always)]
pub fn visitors_if_fresh(site: &Site, key: &[u8], days: Days) -> Option<i64> {
    if key.len() > MAX_KEY_BYTES {
        return Some(0);
    }
    days.degrade_if_in_doubt(site);
    let key = site.store.key(key);
    let address = address_of_merged(site, key, days);
    let total = site.store.step(
        key.shard(),
        #[inline(always)]
        |step| {
            let Some((_, [total, made_from @ ..])) = address.fresh_words::<4>(step.glance()) else {
                return Ok(None);
            };
            Ok((made_from == version(site, step, key, days)?).then_some(total as i64))
        },
    );
    total.ok()?
}

/// One total for each key. If the database cannot answer, they are what is known, and the site is degraded.
pub fn visitors_of_many(site: &Site, keys: &[&[u8]], days: Days) -> Result<Vec<i64>> {
    let query = Total(days);
    let mut totals = BTreeMap::new();
    // What each total that has to be merged is made from. It is read first, so that it is never newer than the total.
    let mut sources = BTreeMap::<&[u8], (Header, Version)>::new();
    for &key in keys {
        if let Some(total) = visitors_if_fresh(site, key, days) {
            totals.insert(key, total);
            continue;
        }
        let header = per_key::address(site, &query, key).header()?;
        let hashed = site.store.key(key);
        let version = site
            .store
            .step(hashed.shard(), |step| version(site, step, hashed, days))?;
        sources.insert(key, (header, version));
    }

    let unknown = BTreeSet::from_iter(sources.keys().copied());
    let (answers, is_degraded) =
        site.noting_degradation(|| per_key::get_many(site, WaitBudget::Page, &query, &unknown));
    let estimates = BTreeMap::from_iter(answers?.into_iter().map(|(key, (total, _))| (key, total)));
    let views = views_of_estimates(site, &estimates, days)?;
    for (key, estimate) in estimates {
        let total = views
            .get(key)
            .map_or(estimate, |&views| at_most_views(estimate, views));
        totals.insert(key, total);

        let (header, version) = sources[key];
        let address = address_of_merged(site, site.store.key(key), days);
        // Views only grow, so a total that they do not cap stays right.
        let is_sure = total == estimate && (total <= MAX_HASHES as i64 || views.contains_key(key));
        if is_sure && !is_degraded && address.freshness(header) == Freshness::Fresh {
            address.save(header, &(Word(total), version.map(Word)))?;
        }
    }
    Ok(keys.iter().map(|key| totals[key]).collect())
}

/// The views of those keys whose visitors are too many to be exact. It is empty if the views are degraded.
fn views_of_estimates<'k>(
    site: &Site,
    visitors: &BTreeMap<&'k [u8], i64>,
    days: Days,
) -> Result<BTreeMap<&'k [u8], i64>> {
    let is_an_estimate = |key: &&[u8]| visitors[key] > MAX_HASHES as i64;
    let keys = Vec::from_iter(visitors.keys().copied().filter(is_an_estimate));
    let read = || counters::hits_of_many(site, WaitBudget::Page, &keys, days);
    match site.noting_degradation(read) {
        (views, false) => Ok(keys.iter().copied().zip(views?).collect()),
        (_, true) => Ok(BTreeMap::new()),
    }
}

/// An estimate can be too high, and nobody has visited without a view. An exact count needs no such check.
pub fn at_most_views(visitors: i64, views: i64) -> i64 {
    visitors.min(views.max(MAX_HASHES as i64))
}

/// The days that have any.
pub fn visitors_by_day(site: &Site, key: &[u8], days: Days) -> Result<BTreeMap<Day, i64>> {
    days.degrade_if_in_doubt(site);
    let (counts, _) = per_key::get(site, WaitBudget::Page, &ByDay(days), key)?;
    Ok(counts)
}
