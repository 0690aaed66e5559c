//! A key's total over some days: from its figure if that can be believed, and otherwise from the database.

use super::day_table::sums_of_keys;
use super::days::Days;
use super::deltas::HIT_DELTAS;
use super::figure::{Counter, Figure};
use super::kind::HITS;
use super::postponed::{KEYS_A_QUERY, postpone, read_postponed};
use super::record::MAX_KEY_BYTES;
use super::{site_total, tables};
use crate::crash_point;
use crate::db::WaitBudget;
use crate::error::Result;
use crate::flush::read::{Advice, Freshness, Provenance, Read, Snapshot, Standing};
use crate::site::Site;
use std::collections::{BTreeMap, BTreeSet};

/// For one call of `tally_hits_many`.
pub const MAX_KEYS: usize = 10_000;

/// What the store knows of a counter.
#[derive(Clone, Copy)]
struct Known {
    figure: Figure,
    unflushed: i64,
}

impl Known {
    fn of(site: &Site, counter: &Counter) -> Result<Self> {
        site.store.step(counter.key.shard(), |step| {
            Ok(Self {
                figure: counter.figure(step)?.unwrap_or_default(),
                unflushed: counter.in_store(step, |_| true)?,
            })
        })
    }

    fn total(self) -> i64 {
        self.figure.flushed.saturating_add(self.unflushed)
    }
}

/// None if that takes more than a glance at the store. The caller then uses [`hits`].
#[inline(always)]
pub fn hits_if_fresh(site: &Site, key: &[u8], days: Days) -> Option<i64> {
    if !(1..=MAX_KEY_BYTES).contains(&key.len()) {
        return None;
    }
    days.note_doubt(site);
    let (total, provenance) = Counter::new(site, key, days).at_a_glance(site)?;
    (provenance.freshness(site, HITS) == Freshness::Fresh).then_some(total)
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
    days.note_doubt(site);
    let mut totals = Vec::with_capacity(keys.len());
    let mut unknown = BTreeSet::new();
    for &key in keys {
        if budget == WaitBudget::Page
            && let Some(total) = hits_if_fresh(site, key, days)
        {
            totals.push(total);
            continue;
        }
        let total = match key.len() {
            0 => Some(site_total::hits(site, budget, days)?),
            1..=MAX_KEY_BYTES if budget == WaitBudget::Page => without_a_query(site, key, days)?,
            1..=MAX_KEY_BYTES => None,
            _ => Some(0),
        };
        if total.is_none() {
            unknown.insert(key);
        }
        totals.push(total.unwrap_or(0));
    }
    if !unknown.is_empty() {
        let read = read_or_degrade(site, budget, &Vec::from_iter(unknown), days)?;
        for (total, key) in totals.iter_mut().zip(keys) {
            *total = read.get(key).copied().unwrap_or(*total);
        }
    }
    Ok(totals)
}

/// None if the page has to read the key's rows.
#[cold]
fn without_a_query(site: &Site, key: &[u8], days: Days) -> Result<Option<i64>> {
    let counter = &Counter::new(site, key, days);
    let known = Known::of(site, counter)?;
    match known.figure.provenance.advice(site, HITS) {
        Advice::Show => {}
        Advice::ShowAndReadAfterTheResponse => undertake(site, counter)?,
        Advice::ReadNow => return Ok(None),
    }
    Ok(Some(known.total()))
}

/// Has this request read the figure again after its response, unless another has just undertaken to.
fn undertake(site: &Site, counter: &Counter) -> Result<()> {
    let is_ours = site
        .store
        .step(counter.key.shard(), |step| match counter.figure(step)? {
            Some(mut figure) if !figure.provenance.is_undertaken(site) => {
                figure.provenance.undertaken_at = site.now();
                counter.save(site, step, figure)?;
                Ok(true)
            }
            _ => Ok(false),
        })?;
    if is_ours {
        postpone(site, HITS, counter.key.bytes, counter.days);
    }
    Ok(())
}

/// Reads what this request has undertaken to, and a look has not vouched for since.
pub fn catch_up(site: &Site, budget: WaitBudget, postponed: &[Vec<u8>]) -> Result<()> {
    read_postponed(
        postponed,
        |key, days| hits_if_fresh(site, key, days).is_some(),
        |keys, days| read(site, budget, keys, days),
    )
}

/// What one query has read stays cached if the next one fails, so a long list gets further with each page.
fn read_or_degrade<'k>(
    site: &Site,
    budget: WaitBudget,
    keys: &[&'k [u8]],
    days: Days,
) -> Result<BTreeMap<&'k [u8], i64>> {
    let mut totals = BTreeMap::new();
    for keys in keys.chunks(KEYS_A_QUERY) {
        let had_time = site.has_time_to_wait();
        let read = match read(site, budget, keys, days) {
            Ok(read) => read,
            Err(error) if budget == WaitBudget::Page => {
                site.degrade(&error);
                // A failure for lack of time is not passed on: a request with all of its time may get the answer.
                as_last_known(site, keys, days, had_time)?
            }
            Err(error) => return Err(error),
        };
        totals.extend(keys.iter().copied().zip(read));
    }
    Ok(totals)
}

fn as_last_known(site: &Site, keys: &[&[u8]], days: Days, notes_failure: bool) -> Result<Vec<i64>> {
    let mut totals = Vec::new();
    for key in keys {
        let counter = Counter::new(site, key, days);
        if notes_failure {
            site.store.step(counter.key.shard(), |step| {
                let mut figure = counter.figure(step)?.unwrap_or_default();
                figure.provenance.failed_at = site.now();
                counter.save(site, step, figure)
            })?;
        }
        totals.push(Known::of(site, &counter)?.total());
    }
    Ok(totals)
}

/// Asks the database, caches the figures, and returns the totals.
fn read(site: &Site, budget: WaitBudget, keys: &[&[u8]], days: Days) -> Result<Vec<i64>> {
    let standing = Standing::before_a_read(site, HITS);
    let read = Read {
        site,
        about: &HIT_DELTAS,
        deltas: &|| site.store.entries_of_all(HITS, keys),
        // The keys' own rows, and not the table of totals, which may lag behind what others write.
        query: &|db, _| sums_of_keys(db, tables::HITS, keys, days),
    };
    read.accepted(budget, |snapshot, _| {
        crash_point!("read-answered");
        let mut totals = Vec::with_capacity(keys.len());
        for key in keys {
            match install(site, &Counter::new(site, key, days), &snapshot, standing)? {
                Some(total) => totals.push(total),
                None => return Ok(None),
            }
        }
        Ok(Some(totals))
    })
}

/// Caches a counter's figure, and returns its total. None if a flush has outdated the snapshot.
fn install(
    site: &Site,
    counter: &Counter,
    snapshot: &Snapshot<BTreeMap<Vec<u8>, i64>>,
    standing: Standing,
) -> Result<Option<i64>> {
    let stored = snapshot.stored.get(counter.key.bytes).copied().unwrap_or(0);
    site.store.step(counter.key.shard(), |step| {
        if site.store.flush_sequence(HITS) != snapshot.mark {
            return Ok(None);
        }
        let landed = counter.in_store(step, |batch| snapshot.has_landed(batch))?;
        let known = Known {
            figure: Figure {
                flushed: stored.saturating_sub(landed),
                provenance: Provenance::read_just_now(standing),
            },
            unflushed: counter.in_store(step, |_| true)?,
        };
        // If not, the key may have been forgotten since it was read.
        let is_of_this_era = standing.is_of_this_era(site, HITS);
        // The flusher that is to remove those deltas may be the first release, which adds them to no figure.
        if is_of_this_era && landed == 0 {
            counter.save(site, step, known.figure)?;
        }
        Ok(Some(known.total()))
    })
}
