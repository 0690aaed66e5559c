//! The sliding log, as the store holds it.
//!
//! An item is a millisecond and the running total of cost before it, so what is in use is the running total
//! less that of the oldest live item, and nothing is ever summed. The newest four items are in the log's own
//! record. Older ones move to segments, which lapse by themselves, so memory follows use.
//!
//! A power cut can stop a change after any word. A new item counts only once `STATE` says so, and an item that was
//! being moved may be there twice, so whoever lists items passes over any that is no later than the one before.

mod segments;
mod words;

pub use segments::remove;
pub use words::{WORDS, last_limit};

use super::verdict::{MOST_LIMIT, Rule, Verdict};
use crate::error::Result;
use crate::store::HasFields;
use crate::store::{Fate, Key, Kind, Record, Step, pair};
use words::{INLINE, ITEMS, Item, OLDEST, SPAN, STATE, State, inline_items, span};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    /// Only whether the attempt passes matters.
    Allow,
    Verdict,
    /// There is no room for a segment. The two oldest inline items become one, which errs towards refusing.
    Squeeze,
    /// The cluster has allowed it, so it is logged whatever the limit.
    Force,
}

#[derive(Clone, Copy)]
pub struct Log<'k> {
    pub kind: Kind,
    pub key: Key<'k>,
    pub rule: Rule,
}

/// What has to be done before a log can decide.
pub enum Chore {
    /// The clock has stepped back by this many milliseconds in all.
    Skew(i64),
    Restart,
    DropLapsed {
        horizon: i64,
    },
    MakeRoom {
        horizon: i64,
    },
    /// It refuses, and more than its oldest item has to lapse.
    FindBlocker {
        horizon: i64,
        oldest: u64,
    },
}

impl Log<'_> {
    /// Decides an attempt made at `clock` milliseconds, and logs it if it passes.
    pub fn admit(&self, step: &mut Step, clock: i64, mode: Mode) -> Result<Verdict> {
        let Some(record) = step.find(self.kind, self.key, self.rule.period)? else {
            return self.begin(step, None, clock);
        };
        let mut degraded = false;
        // Each chore is needed once at most, unless the record is damaged.
        for _ in 0..4 {
            let mut state = State::of(record.word(STATE));
            match self.decide(step, record, clock, mode) {
                Ok(verdict) => {
                    return Ok(Verdict {
                        degraded,
                        ..verdict
                    });
                }
                Err(Chore::Restart) => break,
                Err(Chore::Skew(skew)) => state.skew = skew,
                Err(Chore::DropLapsed { horizon }) => self.drop_lapsed(step, record, horizon)?,
                Err(Chore::MakeRoom { horizon }) => {
                    (state.inline, degraded) = self.make_room(step, record, state, horizon, mode)?
                }
                Err(Chore::FindBlocker { horizon, oldest }) => {
                    let blocker = self.blocker(step, record, state, Item(oldest))?;
                    return Ok(self
                        .rule
                        .refused(state.used_from(Item(oldest)), blocker.time() - horizon));
                }
            }
            step.set_word(record, STATE, state.word());
        }
        self.begin(step, Some(record), clock)
    }

    /// The decision itself, which needs only the log's own record. With a chore, it has changed nothing.
    #[inline(always)]
    pub fn decide(
        &self,
        step: &mut Step,
        record: Record,
        clock: i64,
        mode: Mode,
    ) -> std::result::Result<Verdict, Chore> {
        let (rule, mut state) = (self.rule, State::of(record.word(STATE)));
        let newest = Item(record.word(ITEMS + state.inline.saturating_sub(1)));
        if newest.time() - (clock + state.skew) >= 1000 {
            return Err(Chore::Skew(newest.time() - clock));
        }
        let now = (clock + state.skew).max(newest.time());
        let horizon = now - rule.millis();
        let oldest = match Item(record.word(OLDEST)) {
            Item(0) => inline_items(record, state)
                .find(|item| item.time() > horizon)
                .ok_or(Chore::Restart)?,
            oldest if oldest.time() > horizon => oldest,
            _ => return Err(Chore::DropLapsed { horizon }),
        };
        let used = state.used_from(oldest);
        if used > rule.room() && (mode != Mode::Force || used > 3 * MOST_LIMIT as u32) {
            if mode != Mode::Allow && used != rule.room() + 1 {
                return Err(Chore::FindBlocker {
                    horizon,
                    oldest: oldest.0,
                });
            }
            return Ok(rule.refused(used, oldest.time() - horizon));
        }
        if rule.cost != 0 {
            if newest.time() != now || state.inline == 0 {
                if state.inline == INLINE {
                    return Err(Chore::MakeRoom { horizon });
                }
                step.set_word(record, ITEMS + state.inline, Item::new(now, state.total).0);
                step.extend(record, crate::time::UnixTime(self.lapse(now - state.skew)));
                state.inline += 1;
            }
            (state.total, state.limit) = (state.total.wrapping_add(rule.cost as u16), rule.limit);
            step.set_word(record, STATE, state.word());
        }
        Ok(rule.allowed(used.min(rule.room())))
    }

    #[inline(always)]
    fn lapse(&self, time: i64) -> i64 {
        (time + self.rule.millis() + 999) / 1000
    }

    /// Starts a log, or starts one again that has wholly lapsed.
    fn begin(&self, step: &mut Step, lapsed: Option<Record>, clock: i64) -> Result<Verdict> {
        if self.rule.cost == 0 {
            return Ok(self.rule.allowed(0));
        }
        let state = State {
            total: self.rule.cost as u16,
            inline: 1,
            limit: self.rule.limit,
            skew: 0,
        };
        let mut value = [0; WORDS];
        value[STATE] = state.word();
        value[ITEMS] = Item::new(clock, 0).0;
        let fate = Fate::Lapses(crate::time::UnixTime(self.lapse(clock)));
        let Some(record) = lapsed.filter(|record| record.words() == WORDS) else {
            step.replace(self.kind, self.key, self.rule.period, fate, &value)?;
            return Ok(self.rule.allowed(0));
        };
        let (_, next) = span(record);
        value[SPAN] = pair(next, next);
        // The log reads as empty from the first of these writes to the last, which is `STATE` again.
        step.set_word(record, STATE, 0);
        step.set_fate(record, fate)?;
        for (index, word) in value.into_iter().enumerate().rev() {
            step.set_word(record, index, word);
        }
        Ok(self.rule.allowed(0))
    }

    /// Frees an inline place. Returns how many are left in use, and whether items had to be merged.
    fn make_room(
        &self,
        step: &mut Step,
        record: Record,
        state: State,
        horizon: i64,
        mode: Mode,
    ) -> Result<(usize, bool)> {
        let mut items: [u64; INLINE] =
            std::array::from_fn(|position| record.word(ITEMS + position));
        let mut lapsed = items
            .iter()
            .take_while(|&&item| Item(item).time() <= horizon)
            .count();
        let is_squeezed = lapsed == 0 && mode == Mode::Squeeze;
        if is_squeezed {
            (items[1], lapsed) = (
                Item::new(Item(items[1]).time(), Item(items[0]).before()).0,
                1,
            );
        } else if lapsed == 0 {
            return self
                .spill(step, record, items, state.skew)
                .map(|()| (0, false));
        }
        items[lapsed..]
            .iter()
            .enumerate()
            .for_each(|(position, &item)| step.set_word(record, ITEMS + position, item));
        Ok((INLINE - lapsed, is_squeezed))
    }

    /// The item that has to lapse before this attempt can pass.
    fn blocker(&self, step: &Step, record: Record, state: State, oldest: Item) -> Result<Item> {
        let mut blocker = oldest;
        let mut leaves_room = |item: Item| {
            let leaves_room = state.used_from(item) <= self.rule.room();
            if !leaves_room && item.time() > blocker.time() {
                blocker = item;
            }
            leaves_room
        };
        if self.seek(step, record, &mut leaves_room)?.is_none() {
            inline_items(record, state).any(leaves_room);
        }
        Ok(blocker)
    }

    /// Every item, oldest first, as a time on the wall clock and a cost.
    pub fn items(&self, step: &Step, record: Record) -> Result<Vec<(i64, u32)>> {
        let state = State::of(record.word(STATE));
        let mut items = vec![Item(record.word(OLDEST))];
        self.seek(step, record, |item| {
            items.push(item);
            false
        })?;
        items.extend(inline_items(record, state));
        items.retain(|item| item.0 != 0);
        items.dedup_by(|item, earlier| item.time() <= earlier.time());
        let ends = items
            .iter()
            .skip(1)
            .map(|item| item.before())
            .chain([state.total]);
        Ok(items
            .iter()
            .zip(ends)
            .map(|(item, end)| {
                (
                    item.time() - state.skew,
                    end.wrapping_sub(item.before()).into(),
                )
            })
            .collect())
    }
}
