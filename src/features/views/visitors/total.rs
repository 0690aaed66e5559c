//! A key's visitors over some days: from its figure if that can be believed, and otherwise from the database.

use super::deltas::DELTAS;
use super::figure::{Figure, Flushed, Known};
use super::sketch::MAX_HASHES;
use super::stored::Sketches;
use crate::db::{Db, WaitBudget};
use crate::error::Result;
use crate::features::counters::{self, Days, KEYS_A_QUERY, MAX_KEY_BYTES};
use crate::features::views::kind::VISITORS;
use crate::features::views::tables;
use crate::flush::read::{Advice, Freshness, Provenance, Read, Standing};
use crate::site::Site;
use crate::store::Entry;
use std::collections::{BTreeMap, BTreeSet};

/// None unless the store alone can tell. The caller then uses [`visitors_of_many`].
#[inline(always)]
pub fn visitors_if_fresh(site: &Site, key: &[u8], days: Days) -> Option<i64> {
    if key.len() > MAX_KEY_BYTES {
        return Some(0);
    }
    days.note_doubt(site);
    let known = known(site, key, days).ok()?;
    (is_fresh(site, &known) && at_most_views(known.total, known.views) == known.total)
        .then_some(known.total)
}

#[inline(always)]
fn is_fresh(site: &Site, known: &Known) -> bool {
    known.provenance.freshness(site, VISITORS) == Freshness::Fresh
}

/// An estimate can be too high, and nobody has visited without a view. An exact count needs no such check.
#[inline(always)]
pub fn at_most_views(visitors: i64, views: i64) -> i64 {
    visitors.min(views.max(MAX_HASHES as i64))
}

#[inline(always)]
fn known(site: &Site, key: &[u8], days: Days) -> Result<Known> {
    let figure = Figure::new(site, key, days);
    site.store.step(
        figure.key.shard(),
        #[inline(always)]
        |step| figure.known(step),
    )
}

/// One total for each key. If the database cannot answer, they are what is known, and the site is degraded.
pub fn visitors_of_many(site: &Site, keys: &[&[u8]], days: Days) -> Result<Vec<i64>> {
    let mut totals = BTreeMap::new();
    let mut unknown = BTreeSet::new();
    for &key in keys {
        match without_a_query(site, key, days)? {
            Some(total) => _ = totals.insert(key, total),
            None => _ = unknown.insert(key),
        }
    }
    for keys in Vec::from_iter(unknown).chunks(KEYS_A_QUERY) {
        totals.extend(keys.iter().copied().zip(read_or_degrade(site, keys, days)?));
    }
    cap_estimates(site, &mut totals, days)?;
    Ok(keys.iter().map(|key| totals[key]).collect())
}

/// Views only grow, so they are read again only once the visitors have passed them.
fn cap_estimates(site: &Site, totals: &mut BTreeMap<&[u8], i64>, days: Days) -> Result<()> {
    let mut in_doubt = Vec::new();
    for (&key, &total) in &*totals {
        if total > MAX_HASHES as i64 && total > known(site, key, days)?.views {
            in_doubt.push(key);
        }
    }
    if in_doubt.is_empty() {
        return Ok(());
    }
    let read = || counters::hits_of_many(site, WaitBudget::Page, &in_doubt, days);
    let (all_views, false) = site.noting_degradation(read) else {
        return Ok(());
    };
    for (key, views) in in_doubt.into_iter().zip(all_views?) {
        totals
            .entry(key)
            .and_modify(|total| *total = at_most_views(*total, views));
        let figure = Figure::new(site, key, days);
        site.store
            .step(figure.key.shard(), |step| figure.save_views(step, views))?;
    }
    Ok(())
}

fn without_a_query(site: &Site, key: &[u8], days: Days) -> Result<Option<i64>> {
    if key.len() > MAX_KEY_BYTES {
        return Ok(Some(0));
    }
    days.note_doubt(site);
    let Known {
        total, provenance, ..
    } = known(site, key, days)?;
    match provenance.advice(site, VISITORS) {
        Advice::Show => {}
        Advice::ShowAndReadAfterTheResponse => {
            note(site, key, days, |provenance| {
                provenance.undertaken_at = site.now()
            })?;
            counters::postpone(site, VISITORS, key, days);
        }
        Advice::ReadNow => return Ok(None),
    }
    Ok(Some(total))
}

/// Changes a figure's provenance, and returns its total.
fn note(site: &Site, key: &[u8], days: Days, change: impl Fn(&mut Provenance)) -> Result<i64> {
    let figure = Figure::new(site, key, days);
    site.store.step(figure.key.shard(), |step| {
        let mut known = figure.known(step)?;
        change(&mut known.provenance);
        figure.save_provenance(step, known.provenance)?;
        Ok(known.total)
    })
}

/// Reads what this request has undertaken to, and a look has not vouched for since.
pub fn catch_up(site: &Site, budget: WaitBudget, postponed: &[Vec<u8>]) -> Result<()> {
    counters::read_postponed(
        postponed,
        |key, days| known(site, key, days).is_ok_and(|known| is_fresh(site, &known)),
        |keys, days| read(site, budget, keys, days),
    )
}

fn read_or_degrade(site: &Site, keys: &[&[u8]], days: Days) -> Result<Vec<i64>> {
    let had_time = site.has_time_to_wait();
    read(site, WaitBudget::Page, keys, days).or_else(|error| {
        site.degrade(&error);
        let note_failure = |provenance: &mut Provenance| {
            // A failure for lack of time is not passed on: a request with all of its time may get the answer.
            if had_time {
                provenance.failed_at = site.now();
            }
        };
        keys.iter()
            .map(|key| note(site, key, days, note_failure))
            .collect()
    })
}

/// Asks the database, caches the figures, and returns the totals.
fn read(site: &Site, budget: WaitBudget, keys: &[&[u8]], days: Days) -> Result<Vec<i64>> {
    let standing = Standing::before_a_read(site, VISITORS);
    let read = Read {
        site,
        about: &DELTAS,
        deltas: &|| site.store.entries_of_all(VISITORS, keys),
        query: &|db, deltas| stored(site, db, keys, days, deltas),
    };
    read.accepted(budget, |snapshot, _| {
        let install = |(key, flushed): (&&[u8], Flushed)| {
            install(
                site,
                &Figure::new(site, key, days),
                flushed,
                snapshot.mark,
                standing,
            )
        };
        keys.iter().zip(snapshot.stored).map(install).collect()
    })
}

/// Caches a figure, and returns its total. None if a flush has moved the mark since it was read.
fn install(
    site: &Site,
    figure: &Figure,
    flushed: Flushed,
    mark: u64,
    standing: Standing,
) -> Result<Option<i64>> {
    let deltas = site.store.step(figure.key.shard(), |step| {
        if site.store.flush_sequence(VISITORS) != mark {
            return Ok(None);
        }
        // If not, the key may have been forgotten since it was read.
        if standing.is_of_this_era(site, VISITORS) {
            figure.save(step, &flushed, Provenance::read_just_now(standing))?;
        }
        figure.deltas(step).map(Some)
    })?;
    Ok(deltas.map(|deltas| flushed.total_with(&deltas)))
}

fn stored(
    site: &Site,
    db: &mut Db,
    keys: &[&[u8]],
    days: Days,
    deltas: &[Entry],
) -> Result<Vec<Flushed>> {
    let sums = counters::sums_of_keys(db, tables::VISITORS, keys, days)?;
    let sketches = Sketches::read(site, db, keys, days, deltas)?;
    let flushed = |(key, sketches): (&&[u8], Sketches)| Flushed {
        visitors: sums.get(*key).copied().unwrap_or(0),
        sketches,
    };
    Ok(keys.iter().zip(sketches).map(flushed).collect())
}
