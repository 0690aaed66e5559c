//! Working out a list from the survey, the unflushed keys, and the exact totals of those that could be on it.

use super::bounds::Bounds;
use super::leader::{Leader, Rank, bar, rank, sort_and_cut};
use super::survey::Survey;
use crate::db::WaitBudget;
use crate::error::Result;
use crate::features::counters::days::Days;
use crate::features::counters::figure::hits_in_store;
use crate::features::counters::kind::HITS;
use crate::features::counters::total::hits_of_many;
use crate::features::counters::totals_table;
use crate::flush::read::{ask, outdate};
use crate::site::Site;
use std::collections::{BTreeSet, BinaryHeap};

/// How many keys beyond the list's length one pass through the store picks. Each further pass picks four times as many.
const SPARE_CANDIDATES: usize = 500;
/// A page makes no further pass after one that has picked more than this.
const MAX_FOR_A_PAGE: usize = 1000;
const MAX_TRIES: u32 = 4;

pub struct Review {
    pub leaders: Vec<Leader>,
    /// The flush's mark as it began.
    pub mark: u64,
    /// The most that a key can have in the database, if it is not on the list.
    pub ceiling: i64,
    /// A key may be missing, or a figure too low.
    pub is_degraded: bool,
}

pub fn review(site: &Site, budget: WaitBudget, survey: &Survey) -> Result<Review> {
    let (outcome, is_degraded) =
        site.noting_degradation(|| review_until_sure(site, budget, survey));
    Ok(Review {
        is_degraded,
        ..outcome?
    })
}

fn review_until_sure(site: &Site, budget: WaitBudget, survey: &Survey) -> Result<Review> {
    let mut tries = 0;
    let mut has_outdated = false;
    let mut bounds = ask(site, budget, survey)?.stored;
    loop {
        tries += 1;
        let mark = site.store.flush_sequence(HITS);
        // Flushes may have landed while the survey was read. The cached one has absorbed them.
        if budget == WaitBudget::Page || tries > 1 {
            bounds = ask(site, WaitBudget::Page, survey)?.stored;
        }
        let leaders = leaders_within(site, budget, survey, &bounds)?;
        // Otherwise a batch may have left the store before the pass came to it, and be missing from these bounds.
        let has_mark_stood = site.store.flush_sequence(HITS) == mark;
        let floor = bounds.floor();
        let to_beat = bar(&leaders, survey.length);
        let is_floor_too_high = floor.hits > 0 && floor.rank() < to_beat;
        let have_hits_vanished = to_beat.0.0 < bounds.assured() && !site.is_degraded.get();

        if is_floor_too_high && !has_outdated {
            outdate(site, survey)?;
            has_outdated = true;
            // A page goes on with this list, and the survey is repeated after some response.
            if !site.runtime.is_web {
                continue;
            }
        } else if is_floor_too_high && !site.runtime.is_web {
            site.is_degraded.set(true);
        }
        if have_hits_vanished {
            site.is_degraded.set(true);
            if survey.days == Days::ALL {
                totals_table::doubt(site);
            }
        }
        if has_mark_stood || tries >= MAX_TRIES {
            return Ok(Review {
                ceiling: bounds.of_any_but(&leaders),
                leaders,
                mark,
                is_degraded: false,
            });
        }
    }
}

/// The list, if no key has more in the database than its bound, and the floor hides none.
fn leaders_within(
    site: &Site,
    budget: WaitBudget,
    survey: &Survey,
    bounds: &Bounds,
) -> Result<Vec<Leader>> {
    let mut leaders = Vec::new();
    let mut looked_up = BTreeSet::new();
    let mut most = survey.length + SPARE_CANDIDATES;
    let mut candidates = named_candidates(site, survey, bounds)?;
    loop {
        let unflushed =
            unflushed_candidates(site, survey, bounds, bar(&leaders, survey.length), most)?;
        let last_picked = unflushed.get(most - 1).cloned();
        candidates.extend(unflushed);
        candidates.sort_unstable();
        candidates.retain(|candidate| looked_up.insert(candidate.key.clone()));

        // The likeliest come first. Their totals raise the bar, which mostly rules out all the rest.
        let rest = candidates.split_off(survey.length.min(candidates.len()));
        for candidates in [std::mem::take(&mut candidates), rest] {
            admit(site, budget, survey, candidates, &mut leaders)?;
        }
        let may_be_more =
            last_picked.is_some_and(|last| last.rank() < bar(&leaders, survey.length));
        if !may_be_more || site.is_degraded.get() {
            return Ok(leaders);
        }
        let has_a_visitor = site.runtime.is_web && budget == WaitBudget::Page;
        if has_a_visitor && most > survey.length + MAX_FOR_A_PAGE {
            site.is_degraded.set(true);
            return Ok(leaders);
        }
        most *= 4;
    }
}

/// Looks up each candidate whose bound could put it on the list, and puts it there if its total does.
pub fn admit(
    site: &Site,
    budget: WaitBudget,
    survey: &Survey,
    mut candidates: Vec<Leader>,
    leaders: &mut Vec<Leader>,
) -> Result<()> {
    candidates.retain(|candidate| candidate.rank() < bar(leaders, survey.length));
    let keys: Vec<_> = candidates
        .iter()
        .map(|candidate| &candidate.key[..])
        .collect();
    let totals = hits_of_many(site, budget, &keys, survey.days)?;
    for (candidate, hits) in candidates.into_iter().zip(totals) {
        leaders.push(Leader { hits, ..candidate });
    }
    sort_and_cut(leaders, survey.length);
    Ok(())
}

pub fn unflushed_of(site: &Site, survey: &Survey, key: &[u8]) -> Result<i64> {
    let key = site.store.key(key);
    site.store.step(key.shard(), |step| {
        hits_in_store(step, key, survey.days, |_| true)
    })
}

/// The keys that the bounds name, each with the most that it can have, flushed and not.
fn named_candidates(site: &Site, survey: &Survey, bounds: &Bounds) -> Result<Vec<Leader>> {
    let mut candidates = bounds.named().to_vec();
    for candidate in &mut candidates {
        let unflushed = unflushed_of(site, survey, &candidate.key)?;
        candidate.hits = candidate.hits.saturating_add(unflushed);
    }
    Ok(candidates)
}

/// The `most` unflushed keys that could come furthest before `bar`, were they not named. They are in order.
fn unflushed_candidates(
    site: &Site,
    survey: &Survey,
    bounds: &Bounds,
    bar: Rank,
    most: usize,
) -> Result<Vec<Leader>> {
    // The one on top is the one that comes last.
    let mut picked = BinaryHeap::<Leader>::new();
    let mut key = Vec::new();
    for shard in site.store.shards_with(HITS) {
        site.store.step(shard, |step| {
            for record in step.all(HITS)? {
                record.read_key(&mut key);
                if !survey.covers(&key) {
                    continue;
                }
                let unflushed = hits_in_store(step, step.key(&key), survey.days, |_| true)?;
                let hits = unflushed.saturating_add(bounds.if_unnamed(&key));
                let to_beat = match picked.peek() {
                    Some(last) if picked.len() == most => last.rank(),
                    _ => bar,
                };
                if unflushed > 0 && rank(&key, hits) < to_beat {
                    if picked.len() == most {
                        picked.pop();
                    }
                    let key = key.clone();
                    picked.push(Leader { key, hits });
                }
            }
            Ok(())
        })?;
    }
    Ok(picked.into_sorted_vec())
}
