//! The sliding log, as the store holds it.
//!
//! An item is a millisecond and the running total of cost before it, so what is in use is the running total
//! less that of the oldest live item, and nothing is ever summed. The newest four items are in the log's own
//! record. Older ones move to segments, which lapse by themselves, so memory follows use.

use super::tag;
use super::verdict::{MOST_LIMIT, Rule, Verdict};
use crate::error::Result;
use crate::store::{Entry, Fate, Key, Kind, Record, Step, halves, pair};

/// The running total (16 bits), the number of inline items (3), the last limit (14) and the skew in seconds (31).
const STATE: usize = 0;
/// The numbers of the first live item in the segments, and of the next to be written.
const SPAN: usize = 1;
/// A copy of that first item, or 0 if the segments have none.
const OLDEST: usize = 2;
const ITEMS: usize = 3;
const INLINE: usize = 4;
pub const WORDS: usize = ITEMS + INLINE;
/// Divides 2^32, since item numbers wrap.
const SEGMENT_ITEMS: u32 = 32;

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
struct Item(u64);

impl Item {
    /// The top bit keeps an item from being 0.
    #[inline(always)]
    fn new(time: i64, before: u16) -> Self {
        Self(1 << 63 | (time as u64) << 16 | u64::from(before))
    }

    #[inline(always)]
    fn time(self) -> i64 {
        (self.0 << 1 >> 17) as i64
    }

    #[inline(always)]
    fn before(self) -> u16 {
        self.0 as u16
    }
}

#[derive(Clone, Copy)]
struct State {
    total: u16,
    inline: usize,
    /// Kept only to be shown.
    limit: u32,
    /// How far the clock has stepped back. The log's own time adds it, and so never runs backwards.
    skew: i64,
}

impl State {
    #[inline(always)]
    fn of(word: u64) -> Self {
        let (inline, limit) = (
            ((word >> 16) as usize & 7).min(INLINE),
            (word >> 19) as u32 & 0x3fff,
        );
        Self {
            total: word as u16,
            inline,
            limit,
            skew: (word >> 33) as i64 * 1000,
        }
    }

    #[inline(always)]
    fn word(self) -> u64 {
        let skew = (self.skew as u64 / 1000).min(i32::MAX as u64);
        u64::from(self.total)
            | (self.inline as u64) << 16
            | u64::from(self.limit) << 19
            | skew << 33
    }

    #[inline(always)]
    fn used_from(self, item: Item) -> u32 {
        self.total.wrapping_sub(item.before()).into()
    }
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
            return self.begin(step, clock);
        };
        let mut degraded = false;
        // Each chore is needed once at most, unless the record is damaged.
        for _ in 0..4 {
            let mut state = State::of(record.get(STATE));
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
            step.set(record, STATE, state.word());
        }
        self.begin(step, clock)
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
        let (rule, mut state) = (self.rule, State::of(record.get(STATE)));
        let newest = Item(record.get(ITEMS + state.inline.saturating_sub(1)));
        if newest.time() - (clock + state.skew) >= 1000 {
            return Err(Chore::Skew(newest.time() - clock));
        }
        let now = (clock + state.skew).max(newest.time());
        let horizon = now - rule.millis();
        let oldest = match Item(record.get(OLDEST)) {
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
                step.set(record, ITEMS + state.inline, Item::new(now, state.total).0);
                step.extend(record, self.lapse(now - state.skew));
                state.inline += 1;
            }
            (state.total, state.limit) = (state.total.wrapping_add(rule.cost as u16), rule.limit);
            step.set(record, STATE, state.word());
        }
        Ok(rule.allowed(used.min(rule.room())))
    }

    #[inline(always)]
    fn lapse(&self, time: i64) -> i64 {
        (time + self.rule.millis() + 999) / 1000
    }

    /// Starts a log, or starts one again that has wholly lapsed.
    fn begin(&self, step: &mut Step, clock: i64) -> Result<Verdict> {
        if self.rule.cost != 0 {
            let state = State {
                total: self.rule.cost as u16,
                inline: 1,
                limit: self.rule.limit,
                skew: 0,
            };
            let value: [u64; WORDS] = [state.word(), 0, 0, Item::new(clock, 0).0, 0, 0, 0];
            step.replace(
                self.kind,
                self.key,
                self.rule.period,
                Fate::Lapses(self.lapse(clock)),
                &value,
            )?;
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
        let mut items: [u64; INLINE] = std::array::from_fn(|position| record.get(ITEMS + position));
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
            .for_each(|(position, &item)| step.set(record, ITEMS + position, item));
        Ok((INLINE - lapsed, is_squeezed))
    }

    fn spill(
        &self,
        step: &mut Step,
        record: Record,
        items: [u64; INLINE],
        skew: i64,
    ) -> Result<()> {
        let (first, next) = span(record);
        let (name, start) = (self.segment_name(next), (next % SEGMENT_ITEMS) as usize);
        let (key, fate) = (
            step.key(&name),
            Fate::Lapses(self.lapse(Item(items[INLINE - 1]).time() - skew)),
        );
        match step
            .find(self.kind, key, tag::SEGMENT)?
            .filter(|_| start != 0)
        {
            Some(segment) => {
                items
                    .iter()
                    .enumerate()
                    .for_each(|(position, &item)| step.set(segment, start + position, item));
                step.set_fate(segment, fate)?;
            }
            None => {
                let mut value = [0; SEGMENT_ITEMS as usize];
                value[start..]
                    .iter_mut()
                    .zip(items)
                    .for_each(|(word, item)| *word = item);
                step.replace(self.kind, key, tag::SEGMENT, fate, &value)?;
            }
        }
        if first == next {
            step.set(record, OLDEST, items[0]);
        }
        step.set(record, SPAN, pair(first, next.wrapping_add(INLINE as u32)));
        Ok(())
    }

    fn segment_name(&self, number: u32) -> Vec<u8> {
        [
            self.key.bytes,
            &pair(self.rule.period, number / SEGMENT_ITEMS).to_le_bytes(),
        ]
        .concat()
    }

    /// The first item in the segments that `is_wanted`, with its number. A missing segment has lapsed.
    fn seek(
        &self,
        step: &Step,
        record: Record,
        mut is_wanted: impl FnMut(Item) -> bool,
    ) -> Result<Option<(u32, Item)>> {
        let (mut number, next) = span(record);
        while number != next {
            let count = next
                .wrapping_sub(number)
                .min(SEGMENT_ITEMS - number % SEGMENT_ITEMS);
            if let Some(segment) = step.find(
                self.kind,
                step.key(&self.segment_name(number)),
                tag::SEGMENT,
            )? {
                let mut items = (number..=number + (count - 1))
                    .map(|n| (n, Item(segment.get((n % SEGMENT_ITEMS) as usize))));
                if let Some(found) = items.find(|&(_, item)| item.0 != 0 && is_wanted(item)) {
                    return Ok(Some(found));
                }
            }
            number = number.wrapping_add(count);
        }
        Ok(None)
    }

    fn drop_lapsed(&self, step: &mut Step, record: Record, horizon: i64) -> Result<()> {
        let live = self.seek(step, record, |item| item.time() > horizon)?;
        let (span, oldest) = live.map_or((0, Item(0)), |(number, item)| {
            (pair(number, span(record).1), item)
        });
        step.set(record, SPAN, span);
        step.set(record, OLDEST, oldest.0);
        Ok(())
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
        let (state, mut items) = (State::of(record.get(STATE)), Vec::new());
        self.seek(step, record, |item| {
            items.push(item);
            false
        })?;
        items.extend(inline_items(record, state));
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

#[inline(always)]
fn inline_items(record: Record, state: State) -> impl Iterator<Item = Item> {
    (0..state.inline).map(move |position| Item(record.get(ITEMS + position)))
}

/// A span that no log could have is read as empty.
fn span(record: Record) -> (u32, u32) {
    let (first, next) = halves(record.get(SPAN));
    if next.wrapping_sub(first) <= 5 * MOST_LIMIT as u32 && next % INLINE as u32 == 0 {
        (first, next)
    } else {
        (0, 0)
    }
}

pub fn last_limit(log: &Entry) -> u32 {
    State::of(log.get(STATE)).limit
}

/// Removes a record of a key and, if it is a log, its segments.
pub fn remove(step: &mut Step, record: Record) -> Result<()> {
    let (bytes, (first, next)) = (record.key(), span(record));
    let kind = if record.is(Kind::Limit) {
        Kind::Limit
    } else {
        Kind::Notification
    };
    let log = Log {
        kind,
        key: step.key(&bytes),
        rule: Rule {
            limit: 1,
            period: record.tag(),
            cost: 0,
        },
    };
    step.remove(record);
    step.commit()?;
    let items = if log.rule.period < tag::REFUSAL {
        next.wrapping_sub(first) + SEGMENT_ITEMS
    } else {
        0
    };
    for number in (0..items)
        .step_by(SEGMENT_ITEMS as usize)
        .map(|offset| first.wrapping_add(offset))
    {
        if let Some(segment) = step.find(kind, step.key(&log.segment_name(number)), tag::SEGMENT)? {
            step.remove(segment);
            step.commit()?;
        }
    }
    Ok(())
}
