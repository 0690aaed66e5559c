//! Working out a list from the bounds, and the exact counts of the keys that could be on it.

use super::bounds::{Bounds, Room};
use super::leader::{self, Leader, bar, sort_and_cut};
use super::query::{Ranked, Top};
use crate::cache::{list, unflushed};
use crate::db::WaitBudget;
use crate::error::{Error, Result};
use crate::features::counters::counts::Total;
use crate::site::Site;

const TOTALS_TOO_HIGH: &str = "the list of all time may lack keys, since tally_totals has hits that \
     tally_hits has lost; after changing tally_hits with SQL of your own, run `tally rebuild`";

pub struct Ranking {
    pub leaders: Vec<Leader>,
    /// The most that a key can have in the database, if it is not on the list.
    pub ceiling: i64,
}

/// What one pass makes of the bounds.
struct Pass {
    leaders: Vec<Leader>,
    in_database: Bounds,
    /// Flushes have raised the floor of the database's bounds to the end of the list.
    is_floor_too_high: bool,
    /// More unflushed keys are within reach of the list than were picked.
    has_too_many_unflushed: bool,
}

pub fn rank<R: Ranked>(site: &Site, budget: WaitBudget, query: &Top<R>) -> Result<Ranking> {
    let mut pass = Pass::over(site, budget, query, &unflushed::get(site, budget, query)?)?;
    if pass.is_floor_too_high {
        list::make_stale(site, query)?;
    }
    // A page shows the stale list, whose query is repeated after its response. Anybody else tries again now.
    let has_a_visitor = site.runtime.is_web && budget == WaitBudget::Page;
    let may_lack_keys = pass.is_floor_too_high || pass.has_too_many_unflushed;
    if may_lack_keys && !has_a_visitor && !site.is_degraded.get() {
        let all_unflushed = query.unflushed_leaders(site, usize::MAX)?;
        pass = Pass::over(site, budget, query, &all_unflushed)?;
    }

    let last_count = pass
        .leaders
        .get(query.length - 1)
        .map_or(0, |last| last.hits);
    if last_count < pass.in_database.assured() && !site.is_degraded.get() {
        site.degrade(&Error::Notice(TOTALS_TOO_HIGH.into()));
    }
    if pass.has_too_many_unflushed || (pass.is_floor_too_high && !has_a_visitor) {
        site.is_degraded.set(true);
    }
    Ok(Ranking {
        ceiling: pass.in_database.of_any_but(&pass.leaders),
        leaders: pass.leaders,
    })
}

impl Pass {
    /// `in_store` has been read first, so a delta that is flushed meanwhile is in it or in the database's bounds.
    fn over<R: Ranked>(
        site: &Site,
        budget: WaitBudget,
        query: &Top<R>,
        in_store: &Bounds,
    ) -> Result<Self> {
        let in_database = list::get(site, budget, query)?;
        let together = in_database.plus(in_store, Room::FOR_ALL);
        let mut candidates = Vec::from_iter(together.named().cloned());
        candidates.sort_unstable();
        // The likeliest come first. Their counts raise the bar, which mostly rules out all the rest.
        let rest = candidates.split_off(query.length.min(candidates.len()));
        let mut leaders = Vec::new();
        for candidates in [candidates, rest] {
            admit(site, budget, query, candidates, &mut leaders)?;
        }
        let to_beat = bar(&leaders, query.length);
        let is_floor_too_high = in_database.may_hide_one_before(to_beat);
        let without_a_high_floor = if is_floor_too_high {
            in_store
        } else {
            &together
        };
        let has_too_many_unflushed = without_a_high_floor.may_hide_one_before(to_beat);
        Ok(Self {
            leaders,
            in_database,
            is_floor_too_high,
            has_too_many_unflushed,
        })
    }
}

/// Looks up each candidate whose bound could put it on the list, and puts it there if its count does.
///
/// A key's cached count may have a flush of another host that the bounds still lack, so that can qualify it too.
pub fn admit<R: Ranked>(
    site: &Site,
    budget: WaitBudget,
    query: &Top<R>,
    mut candidates: Vec<Leader>,
    leaders: &mut Vec<Leader>,
) -> Result<()> {
    let total = Total::<R>::on(query.scope.days);
    let to_beat = bar(leaders, query.length);
    candidates.retain(|Leader { key, hits }| {
        leader::rank(key, *hits) < to_beat
            || leader::rank(key, total.last_known(site, key)) < to_beat
    });
    let keys = Vec::from_iter(candidates.iter().map(|candidate| &candidate.key[..]));
    let totals = total.of_each(site, budget, &keys)?;
    for (candidate, hits) in candidates.into_iter().zip(totals) {
        leaders.push(Leader { hits, ..candidate });
    }
    sort_and_cut(leaders, query.length);
    Ok(())
}
