//! Taking back a log's latest admissions.
//!
//! That is lowering the running total, and dropping the items that are left with no cost. It commits after each item, and
//! the log is sound at each commit, so a kill leaves part of the refund undone and no more.

use super::layout::{INLINE_ITEMS, Item, OLDEST, STATE};
use super::segments::Segments;
use crate::error::Result;
use crate::store::{HasFields, Kind, Record, Step};
use crate::time::Seconds;

/// `log` is the log's own record.
pub fn refund(
    step: &mut Step,
    kind: Kind,
    log: Record,
    period: Seconds,
    mut cost: i64,
) -> Result<()> {
    while cost > 0 {
        let mut state = log.get(STATE);
        match state.inline_count.checked_sub(1) {
            Some(last_place) => {
                let held = state.used_from(log.get(INLINE_ITEMS.nth(last_place)));
                let taken = cost.min(held);
                state.total = state.total.wrapping_sub(taken as u16);
                state.inline_count -= usize::from(taken == held);
                step.set(log, STATE, state);
                cost -= taken;
            }
            None if log.get(OLDEST) == Item::NONE => break,
            None => {
                let segments = Segments {
                    kind,
                    log_key: &log.key(),
                    period,
                };
                segments.take_back_newest(step, log)?;
            }
        }
        step.commit()?;
    }
    Ok(())
}
