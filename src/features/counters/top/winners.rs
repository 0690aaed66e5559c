//! A page's list: the keys that the last ranking put on it, and any that the page's own request has hit, with their
//! counts of this moment.

use super::leader::{Leader, bar, sort_and_cut};
use super::query::{Ranked, Top};
use super::ranking::{admit, rank};
use crate::cache::{self, Memo};
use crate::db::WaitBudget;
use crate::error::Result;
use crate::features::counters::counts::{Total, total_of};
use crate::site::Site;
use serde::{Deserialize, Serialize};
use std::cmp::Reverse;

const TOPIC: u8 = b'w';

/// A ranking, which all workers reuse for a second.
#[derive(Serialize, Deserialize)]
struct Winners {
    leaders: Vec<Leader>,
    /// The most that any other key can have in the database, while the flush sequence is `sequence`.
    ceiling: i64,
    sequence: u64,
    is_degraded: bool,
}

pub fn list<R: Ranked>(site: &Site, query: &Top<R>) -> Result<Vec<Leader>> {
    let memo = Memo::new(site, R::DELTAS, TOPIC, query);
    let sequence = site.store.flush_sequence(R::DELTAS);
    let mut winners = match memo.get::<Winners>()? {
        Some(last) if last.is_fresh() && last.value.sequence == sequence => {
            with_current_counts(site, query, last.value)?
        }
        _ => memo.renew(|| rank_anew(site, query, sequence))?,
    };
    admit_own_keys(site, query, &mut winners)?;
    Ok(winners.leaders)
}

fn rank_anew<R: Ranked>(site: &Site, query: &Top<R>, sequence: u64) -> Result<Winners> {
    let (ranking, is_degraded) = site.noting_degradation(|| rank(site, WaitBudget::Page, query));
    let ranking = ranking?;
    Ok(Winners {
        leaders: ranking.leaders,
        ceiling: ranking.ceiling,
        sequence,
        is_degraded,
    })
}

fn with_current_counts<R: Ranked>(
    site: &Site,
    query: &Top<R>,
    mut winners: Winners,
) -> Result<Winners> {
    if winners.is_degraded {
        site.is_degraded.set(true);
    }
    let keys = Vec::from_iter(winners.leaders.iter().map(|leader| &leader.key[..]));
    let totals = Total::<R>::on(query.scope.days).of_each(site, WaitBudget::Page, &keys)?;
    for (leader, hits) in winners.leaders.iter_mut().zip(totals) {
        leader.hits = hits;
    }
    sort_and_cut(&mut winners.leaders, query.length);
    Ok(winners)
}

/// Most pages that show a list have just counted a view. Decoding the cached bounds would take longer than all the rest
/// of such a page's calls, so that is left for a key that neither its cached count nor the ceiling can decide.
fn admit_own_keys<R: Ranked>(site: &Site, query: &Top<R>, winners: &mut Winners) -> Result<()> {
    let leaders = &mut winners.leaders;
    let is_listed = |key: &[u8]| leaders.iter().any(|leader| leader.key == key);
    let keys = site.own_keys(R::DELTAS, |key| query.scope.covers(key) && !is_listed(key));
    if keys.is_empty() {
        return Ok(());
    }

    // The deltas come first: one that is flushed meanwhile is then in the bounds, or has changed the flush sequence.
    let days = query.scope.days;
    let total = Total::<R>::on(days);
    let mut candidates = Vec::new();
    for key in keys {
        match total.if_fresh(site, &key) {
            Some(hits) => leaders.push(Leader { key, hits }),
            None => {
                let hits = total_of::<R>(&site.store.copies_of(R::DELTAS, &key)?, days);
                candidates.push(Leader { key, hits });
            }
        }
    }
    sort_and_cut(leaders, query.length);
    if !winners.is_degraded && winners.sequence == site.store.flush_sequence(R::DELTAS) {
        let (Reverse(to_reach), _) = bar(leaders, query.length);
        candidates.retain(|Leader { key, hits }| {
            hits.saturating_add(winners.ceiling) >= to_reach
                || total.last_known(site, key) >= to_reach
        });
    }
    if candidates.is_empty() {
        return Ok(());
    }

    let in_database = cache::list::get(site, WaitBudget::Page, query)?;
    for candidate in &mut candidates {
        candidate.hits = candidate
            .hits
            .saturating_add(in_database.of(&candidate.key));
    }
    admit(site, WaitBudget::Page, query, candidates, leaders)
}
