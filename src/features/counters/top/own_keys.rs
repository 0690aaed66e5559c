//! Lets the keys that a request has hit onto a list that may have been reviewed before it did.
//!
//! Most pages that show a list have just counted a view. Reading the bounds would take longer than all the rest of such a
//! page's calls, so that is left for a key that nothing else can decide.

use super::leader::{Leader, bar, sort_and_cut};
use super::review::{admit, unflushed_of};
use super::shown::List;
use super::survey::Survey;
use crate::db::WaitBudget;
use crate::error::Result;
use crate::features::counters::kind::HITS;
use crate::features::counters::total::hits_if_fresh;
use crate::flush::read::ask;
use crate::site::Site;

pub fn admit_own_keys(
    site: &Site,
    survey: &Survey,
    mut keys: Vec<Vec<u8>>,
    list: List,
) -> Result<Vec<Leader>> {
    let mut leaders = list.leaders;
    keys.sort_unstable();
    keys.dedup();
    keys.retain(|key| leaders.iter().all(|leader| leader.key != *key));

    // The store comes first: a delta that is flushed meanwhile is then in the bounds, or has changed the mark.
    let mut candidates = Vec::new();
    for key in keys {
        match hits_if_fresh(site, &key, survey.days) {
            Some(hits) => leaders.push(Leader { key, hits }),
            None => {
                let hits = unflushed_of(site, survey, &key)?;
                candidates.push(Leader { key, hits });
            }
        }
    }
    sort_and_cut(&mut leaders, survey.length);
    if let Some(ceiling) = list.ceiling
        && list.mark == site.store.flush_sequence(HITS)
    {
        let to_reach = bar(&leaders, survey.length).0.0;
        candidates.retain(|candidate| candidate.hits.saturating_add(ceiling) >= to_reach);
    }
    if candidates.is_empty() {
        return Ok(leaders);
    }

    let bounds = ask(site, WaitBudget::Page, survey)?.stored;
    for candidate in &mut candidates {
        candidate.hits = candidate.hits.saturating_add(bounds.of(&candidate.key));
    }
    admit(site, WaitBudget::Page, survey, candidates, &mut leaders)?;
    Ok(leaders)
}
