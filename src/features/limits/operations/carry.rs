//! Carrying limits to another store, for `tally move`. Carrying the same records again changes nothing.

use super::inspect::{self, Usage};
use super::selection::Selection;
use crate::error::Result;
use crate::features::limits::algorithms::Mode;
use crate::features::limits::algorithms::log::{self, Log};
use crate::features::limits::tag::Tag;
use crate::features::limits::window::Attempt;
use crate::site::Site;
use crate::store::{Key, Step};
use crate::time::Seconds;
use std::collections::HashSet;

/// Adds all that is in use in one store to another, and returns the number of records.
pub fn carry_all(from: &Site, to: &Site) -> Result<u64> {
    let mut count = 0;
    inspect::each(from, &Selection::default(), |usage| {
        count += 1;
        let key = to.store.key(&usage.copy.key);
        to.store.step(key.shard(), |step| match usage.tag() {
            Tag::Log(period) => merge_log(step, key, period, &usage),
            _ => insert_if_missing(step, key, &usage),
        })
    })?;
    Ok(count)
}

fn insert_if_missing(step: &mut Step, key: Key, usage: &Usage) -> Result<()> {
    let copy = &usage.copy;
    if step.find(usage.kind, key, copy.tag)?.is_none() {
        step.insert(usage.kind, key, copy.tag, copy.lifetime, &copy.value)?;
    }
    Ok(())
}

/// An admission is taken to have been carried already if the log has one of the same millisecond.
fn merge_log(step: &mut Step, key: Key, period: Seconds, usage: &Usage) -> Result<()> {
    let kind = usage.kind;
    let existing = step.find(kind, key, usage.copy.tag)?;
    let mut admissions = match existing {
        Some(record) => log::admissions(step, kind, record, period)?,
        None => Vec::new(),
    };
    let known_times: HashSet<_> = admissions.iter().map(|known| known.time).collect();
    let mut new = usage.admissions.clone();
    new.retain(|admission| !known_times.contains(&admission.time));
    if new.is_empty() {
        return Ok(());
    }
    admissions.append(&mut new);
    admissions.sort_unstable();

    // A log grows only at its end, so it is written anew.
    if let Some(record) = existing {
        log::remove(step, kind, record, period)?;
    }
    let last_limit = log::last_limit(&usage.copy);
    for admission in admissions {
        let limit = last_limit.max(admission.cost).max(1);
        let attempt = Attempt::new(limit, period, admission.cost);
        Log { kind, key, attempt }.admit(step, admission.time, Mode::Force)?;
        step.commit()?;
    }
    Ok(())
}
