//! Taking back a log's latest admissions.
//!
//! That is lowering the running total, and dropping the items that are left with no cost. It commits after each item, and
//! the log is sound at each commit, so a kill leaves part of the refund undone and no more.

use super::Log;
use super::layout::{INLINE_ITEMS, Item, OLDEST, STATE};
use crate::error::Result;
use crate::store::{HasFields, Step};

impl Log<'_> {
    pub fn refund(&self, step: &mut Step, mut cost: i64) -> Result<()> {
        let Some(record) = self.find(step)? else {
            return Ok(());
        };
        while cost > 0 {
            let mut state = record.get(STATE);
            match state.inline_count.checked_sub(1) {
                Some(last_place) => {
                    let held = state.used_from(record.get(INLINE_ITEMS.nth(last_place)));
                    let taken = cost.min(held.into());
                    state.total = state.total.wrapping_sub(taken as u16);
                    state.inline_count -= usize::from(taken == i64::from(held));
                    step.set(record, STATE, state);
                    cost -= taken;
                }
                None if record.get(OLDEST) == Item::NONE => break,
                None => self.segments().take_back_newest(step, record)?,
            }
            step.commit()?;
        }
        Ok(())
    }
}
