//! The reads that pages have left for after their responses.

use super::others;
use crate::db::WaitBudget;
use crate::error::Result;
use crate::flush::{Deltas, slot};
use crate::site::{Site, last_start};
use std::time::Duration;

#[inline]
pub fn is_due(site: &Site) -> bool {
    site.has_postponed() || site.store.get(slot::HAS_WANTED_ANSWERS)
}

/// Does this request's own, and then those that any has wanted, unless another process is at them.
pub fn run(site: &Site, kinds: &[&Deltas], budget: WaitBudget) -> Result<()> {
    let postponed: Vec<_> = kinds
        .iter()
        .map(|deltas| site.take_postponed(deltas.kind))
        .collect();
    if site.is_backing_off() {
        return Ok(());
    }
    for (deltas, postponed) in kinds.iter().zip(postponed) {
        if !postponed.is_empty() {
            others::look_if_due(site, budget, deltas.kind)?;
            (deltas.following.catch_up)(site, budget, &postponed)?;
        }
    }
    if site.store.get(slot::HAS_WANTED_ANSWERS) {
        read_wanted(site, kinds, budget)?;
    }
    Ok(())
}

pub fn read_wanted(site: &Site, kinds: &[&Deltas], budget: WaitBudget) -> Result<()> {
    let Some(_turn) = site.store.hold(slot::READING, Duration::ZERO) else {
        return Ok(());
    };
    let were_wanted = site.store.swap(slot::HAS_WANTED_ANSWERS, false);
    let last_start = last_start(budget);
    for deltas in kinds {
        for follower in deltas.following.questions {
            if were_wanted {
                others::look_if_due(site, budget, deltas.kind)?;
            }
            (follower.read_wanted)(site, last_start)?;
        }
    }
    Ok(())
}
