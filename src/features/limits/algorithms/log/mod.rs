//! The sliding log, as the store holds it.
//!
//! An item is a millisecond and the running total of cost before it, so what is in use is the running total
//! less that of the oldest live item, and nothing is ever summed. An item is live while it is later than the
//! *horizon*, which is one period ago. The newest four items are *inline*, in the log's own record. Older ones move
//! to segments, which expire by themselves, so memory follows use.
//!
//! A log has a clock of its own, which never runs backwards: the wall clock plus a *skew*. When the wall clock steps
//! back, the skew grows to match, and the log goes on from its newest item.
//!
//! A power cut can stop a change after any word. A new item counts only once `STATE` says so, and an item that was
//! being moved may be there twice, so whoever lists items passes over any that is no later than the one before.

mod layout;
mod refund;
mod segments;
mod whole;

pub use layout::WORDS;
pub use refund::refund;
pub use segments::period_of_segment;
pub use whole::{admissions, last_limit, remove};

use super::Mode;
use crate::error::Result;
use crate::features::limits::rule::MAX_EXACT_LIMIT;
use crate::features::limits::tag::Tag;
use crate::features::limits::verdict::Verdict;
use crate::features::limits::window::Attempt;
use crate::store::{Fields, HasFields, Key, Kind, Lifetime, Record, Step};
use crate::time::{Millis, UnixMillis, UnixTime};
use layout::{INLINE_ITEMS, INLINE_PLACES, Item, OLDEST, SPAN, STATE, Span, State};
use layout::{inline_items, inline_places};
use segments::Segments;

/// The skew is kept in whole seconds. After a smaller step back, the log's clock stands still until it is caught up.
const MIN_SKEW: Millis = Millis(1000);
/// Past this, even `Mode::Force` logs nothing, so that what is in use never outgrows the running total's 16 bits.
const MAX_FORCED: i64 = 3 * MAX_EXACT_LIMIT as i64;
/// An attempt can meet four obstacles in a row: a skew, its fraction of a second, expired items and a lack of places.
/// The fifth try decides, unless the record is damaged.
const MAX_TRIES: usize = 5;

/// A key's log for one period, and the attempt that is being made on it, whose limit is `MAX_EXACT_LIMIT` at most.
#[derive(Clone, Copy)]
pub struct Log<'k> {
    pub kind: Kind,
    pub key: Key<'k>,
    pub attempt: Attempt,
}

/// Why a log's own record is not enough to decide an attempt.
pub enum Obstacle {
    /// The newest item is later than the log's clock: the wall clock has stepped back, or the item is a reservation.
    NewestIsAhead { by: Millis },
    /// No item is live, so the log starts again.
    AllExpired,
    /// The oldest item has expired, and the next one is in a segment.
    OldestExpired { horizon: UnixMillis },
    /// The attempt passes, but there is no inline place for its item.
    NoFreePlace { horizon: UnixMillis },
    /// The attempt is refused, and more than the oldest item may have to expire before it can pass.
    WaitUnknown { horizon: UnixMillis, oldest: Item },
}

/// What came of freeing inline places.
struct Freed {
    still_in_use: usize,
    /// Two items became one, so the log now counts some cost for too long.
    has_merged: bool,
}

impl<'k> Log<'k> {
    /// Decides an attempt that is made when the wall clock shows `clock`, and logs it if it passes.
    pub fn admit(&self, step: &mut Step, clock: UnixMillis, mode: Mode) -> Result<Verdict> {
        match self.find(step)? {
            Some(record) => self.admit_to(step, record, clock, mode),
            None => self.begin(step, None, clock),
        }
    }

    /// Like `admit`, for a log whose own record has been found.
    pub fn admit_to(
        &self,
        step: &mut Step,
        record: Record,
        mut clock: UnixMillis,
        mode: Mode,
    ) -> Result<Verdict> {
        let mut degraded = false;
        for _ in 0..MAX_TRIES {
            let obstacle = match self.decide(step, record, clock, mode) {
                Ok(verdict) => {
                    return Ok(Verdict {
                        degraded,
                        ..verdict
                    });
                }
                Err(obstacle) => obstacle,
            };
            let mut state = record.get(STATE);
            match obstacle {
                Obstacle::AllExpired => break,
                Obstacle::NewestIsAhead { by } if by < MIN_SKEW => clock = clock + by,
                Obstacle::NewestIsAhead { by } => state.skew = state.skew + by,
                Obstacle::OldestExpired { horizon } => {
                    self.segments().drop_expired(step, record, horizon)?;
                }
                Obstacle::NoFreePlace { horizon } => {
                    let freed = self.free_places(step, record, state.skew, horizon, mode)?;
                    state.inline_count = freed.still_in_use;
                    degraded = freed.has_merged;
                }
                Obstacle::WaitUnknown { horizon, oldest } => {
                    return self.refuse(step, record, horizon, oldest);
                }
            }
            step.set(record, STATE, state);
        }
        self.begin(step, Some(record), clock)
    }

    /// Like `admit`, with only the log's own record. If it meets an obstacle, it has changed nothing.
    #[inline(always)]
    pub fn decide(
        &self,
        step: &mut Step,
        record: Record,
        clock: UnixMillis,
        mode: Mode,
    ) -> std::result::Result<Verdict, Obstacle> {
        let attempt = self.attempt;
        let mut state = record.get(STATE);

        let newest = record.get(INLINE_ITEMS.nth(state.inline_count.saturating_sub(1)));
        let now = clock + state.skew;
        if newest.time() > now {
            let by = newest.time().since(now);
            return Err(Obstacle::NewestIsAhead { by });
        }
        let horizon = now - attempt.period.millis();

        let oldest = oldest_live_item(record, state, horizon)?;
        let used = state.used_from(oldest);
        let is_forced = mode == Mode::Force && used <= MAX_FORCED;
        if used > attempt.max_used() && !is_forced {
            // Every item costs at least 1.
            let waits_only_for_oldest = used == attempt.max_used() + 1;
            if mode != Mode::Allow && !waits_only_for_oldest {
                return Err(Obstacle::WaitUnknown { horizon, oldest });
            }
            return Ok(attempt.refused(used, oldest.time().since(horizon)));
        }

        if !attempt.is_peek {
            // Attempts in the same millisecond share an item, and only add to the total.
            if newest.time() != now || state.inline_count == 0 {
                if state.inline_count == INLINE_PLACES {
                    return Err(Obstacle::NoFreePlace { horizon });
                }
                let free_place = INLINE_ITEMS.nth(state.inline_count);
                step.set(record, free_place, Item::new(now, state.total));
                step.extend(record, self.expiry_of(now - state.skew));
                state.inline_count += 1;
            }
            state.total = state.total.wrapping_add(attempt.cost as u16);
            state.last_limit = attempt.limit as u32;
            step.set(record, STATE, state);
        }
        // Only a forced attempt can find more in use than its limit allows.
        let verdict = attempt.allowed(used.min(attempt.max_used()));
        Ok(verdict.resetting_in(oldest.time().since(horizon)))
    }

    #[inline(always)]
    pub fn tag(&self) -> u32 {
        Tag::Log(self.attempt.period).number()
    }

    /// The log's own record.
    #[inline(always)]
    pub fn find<'a>(&self, step: &Step<'a>) -> Result<Option<Record<'a>>> {
        step.find(self.kind, self.key, self.tag())
    }

    fn segments(&self) -> Segments<'k> {
        Segments {
            kind: self.kind,
            log_key: self.key.bytes,
            period: self.attempt.period,
        }
    }

    /// When a record may go whose newest item was admitted at this time on the wall clock.
    #[inline(always)]
    fn expiry_of(&self, admitted_at: UnixMillis) -> UnixTime {
        (admitted_at + self.attempt.period.millis()).second_rounded_up()
    }

    /// Decides an attempt as the first of a new log, or of one that has wholly expired.
    pub fn begin(
        &self,
        step: &mut Step,
        expired: Option<Record>,
        clock: UnixMillis,
    ) -> Result<Verdict> {
        let verdict = self.attempt.decide_first(clock);
        if self.attempt.is_peek || !verdict.allowed {
            return Ok(verdict);
        }
        let state = State {
            total: self.attempt.cost as u16,
            inline_count: 1,
            last_limit: self.attempt.limit as u32,
            skew: Millis::ZERO,
        };
        let item = Item::new(clock, 0);
        let lifetime = Lifetime::Expires(self.expiry_of(clock));
        match expired {
            Some(record) if record.length() == WORDS => reuse(step, record, state, item, lifetime)?,
            _ => {
                let value = Fields::<WORDS>::ZEROES
                    .with(STATE, state)
                    .with(INLINE_ITEMS, item);
                step.replace(self.kind, self.key, self.tag(), lifetime, &value)?;
            }
        }
        Ok(verdict)
    }

    /// Frees at least one of the inline places, which are all in use. The caller then writes the state.
    fn free_places(
        &self,
        step: &mut Step,
        record: Record,
        skew: Millis,
        horizon: UnixMillis,
        mode: Mode,
    ) -> Result<Freed> {
        let items = inline_places(record);
        let [oldest, second, third, newest] = items;

        let has_expired = |item: &&Item| item.time() <= horizon;
        let expired_count = items.iter().take_while(has_expired).count();
        if expired_count > 0 {
            return Ok(Freed {
                still_in_use: move_to_front(step, record, &items[expired_count..]),
                has_merged: false,
            });
        }

        if mode == Mode::NoRoom {
            // It has the cost of both, and the time of the later.
            let merged = Item::new(second.time(), oldest.total_before());
            return Ok(Freed {
                still_in_use: move_to_front(step, record, &[merged, third, newest]),
                has_merged: true,
            });
        }

        let lifetime = Lifetime::Expires(self.expiry_of(newest.time() - skew));
        self.segments().append(step, record, items, lifetime)?;
        Ok(Freed {
            still_in_use: 0,
            has_merged: false,
        })
    }

    /// The refusal of an attempt that may have to wait for more than the oldest live item.
    fn refuse(
        &self,
        step: &Step,
        record: Record,
        horizon: UnixMillis,
        oldest: Item,
    ) -> Result<Verdict> {
        let attempt = self.attempt;
        let state = record.get(STATE);
        let time_until_used_is = |most: i64| -> Result<Option<Millis>> {
            if most < 0 {
                return Ok(None);
            }
            let blocker = self.blocker(step, record, state, oldest, most)?;
            Ok(Some(blocker.time().since(horizon)))
        };
        let used = state.used_from(oldest);
        // A cost over the limit never passes.
        let wait = time_until_used_is(attempt.max_used())?.unwrap_or(attempt.period.millis());
        let reset = time_until_used_is(used.min(attempt.limit) - 1)?.unwrap_or_default();
        Ok(attempt.refused(used, wait).resetting_in(reset))
    }

    /// The last item that has to expire before no more than `max_used` is in use.
    fn blocker(
        &self,
        step: &Step,
        record: Record,
        state: State,
        oldest: Item,
        max_used: i64,
    ) -> Result<Item> {
        let may_stay = |item: Item| state.used_from(item) <= max_used;
        let mut blocker = oldest;
        let first_to_stay = self.segments().seek(step, record, |item| {
            if !may_stay(item) && item.time() > blocker.time() {
                blocker = item;
            }
            may_stay(item)
        })?;
        if first_to_stay.is_some() {
            return Ok(blocker);
        }
        for item in inline_items(record, state) {
            if may_stay(item) {
                break;
            }
            if item.time() > blocker.time() {
                blocker = item;
            }
        }
        Ok(blocker)
    }
}

#[inline(always)]
fn oldest_live_item(
    record: Record,
    state: State,
    horizon: UnixMillis,
) -> std::result::Result<Item, Obstacle> {
    match record.get(OLDEST) {
        Item::NONE => inline_items(record, state)
            .find(|item| item.time() > horizon)
            .ok_or(Obstacle::AllExpired),
        oldest if oldest.time() > horizon => Ok(oldest),
        _ => Err(Obstacle::OldestExpired { horizon }),
    }
}

/// Writes items to the first inline places, and returns how many they are.
fn move_to_front(step: &mut Step, record: Record, items: &[Item]) -> usize {
    for (place, &item) in items.iter().enumerate() {
        step.set(record, INLINE_ITEMS.nth(place), item);
    }
    items.len()
}

/// Makes the record of an expired log that of a new one, with one item.
fn reuse(
    step: &mut Step,
    record: Record,
    state: State,
    item: Item,
    lifetime: Lifetime,
) -> Result<()> {
    // Item numbers go on from where they were, so that no old segment is taken for one of the new log.
    let span = Span::empty_at(record.get(SPAN).next);
    // The log reads as empty from the first of these writes to the last.
    step.set(record, STATE, State::default());
    step.set_lifetime(record, lifetime)?;
    for place in (1..INLINE_PLACES).rev() {
        step.set(record, INLINE_ITEMS.nth(place), Item::NONE);
    }
    step.set(record, INLINE_ITEMS, item);
    step.set(record, OLDEST, Item::NONE);
    step.set(record, SPAN, span);
    step.set(record, STATE, state);
    Ok(())
}
