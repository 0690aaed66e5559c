//! Reading or removing a log as a whole, given its own record.

use super::layout::{Item, OLDEST, SPAN, STATE, inline_items};
use super::segments::Segments;
use crate::cluster::Admission;
use crate::error::Result;
use crate::store::{HasFields, Kind, Record, Step};
use crate::time::Seconds;

/// What a log holds, oldest first, with times on the wall clock. Some of it may have expired.
pub fn admissions(step: &Step, kind: Kind, log: Record, period: Seconds) -> Result<Vec<Admission>> {
    let state = log.get(STATE);
    let segments = Segments {
        kind,
        log_key: &log.key(),
        period,
    };
    let mut items = vec![log.get(OLDEST)];
    segments.seek(step, log, |item| {
        items.push(item);
        false
    })?;
    items.extend(inline_items(log, state));
    items.retain(|&item| item != Item::NONE);
    // An item that a power cut caught on the move is there twice.
    items.dedup_by(|item, earlier| item.time() <= earlier.time());

    let mut admissions = Vec::with_capacity(items.len());
    for (position, item) in items.iter().enumerate() {
        let total_after = match items.get(position + 1) {
            Some(next) => next.total_before(),
            None => state.total,
        };
        admissions.push(Admission {
            time: item.time() - state.skew,
            cost: total_after.wrapping_sub(item.total_before()).into(),
        });
    }
    Ok(admissions)
}

/// The limit of the last attempt that was logged.
pub fn last_limit(log: &impl HasFields) -> i64 {
    log.get(STATE).last_limit.into()
}

/// Removes a log and its segments. It commits after each, since there may be more than an undo list holds.
pub fn remove(step: &mut Step, kind: Kind, log: Record, period: Seconds) -> Result<()> {
    let segments = Segments {
        kind,
        log_key: &log.key(),
        period,
    };
    let span = log.get(SPAN);
    step.remove(log);
    step.commit()?;
    segments.remove_all(step, span)
}
