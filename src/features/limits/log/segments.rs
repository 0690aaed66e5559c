//! A log's older items, in records of 32 that lapse by themselves.
//!
//! After a power cut a segment may be older or newer than its log, and items that were on their way to it may be
//! in both. The log's own record is believed, and an item of a segment counts only if it fits in with that.

use super::Log;
use super::words::{INLINE, ITEMS, Item, OLDEST, SPAN, STATE, State, span};
use crate::error::Result;
use crate::features::limits::kind;
use crate::features::limits::{Rule, tag};
use crate::store::HasFields;
use crate::store::{Fate, Record, Step, pair};

/// Divides 2^32, since item numbers wrap.
const SEGMENT_ITEMS: u32 = 32;

/// Picks out the items that follow on from a log's oldest.
struct Sequence {
    state: State,
    last: Item,
    newest_time: i64,
}

impl Sequence {
    fn of(record: Record) -> Self {
        // Items that have just moved to a segment are still in their inline places.
        let times = (ITEMS..ITEMS + INLINE).map(|index| Item(record.word(index)).time());
        Self {
            state: State::of(record.word(STATE)),
            last: Item(record.word(OLDEST)),
            newest_time: times.max().unwrap_or(0),
        }
    }

    fn accepts(&mut self, item: Item) -> bool {
        let is_in_time = (self.last.time() + 1..=self.newest_time).contains(&item.time());
        let follows = is_in_time && self.state.used_from(item) < self.state.used_from(self.last);
        if follows {
            self.last = item;
        }
        follows
    }
}

impl Log<'_> {
    /// Copies the inline items to a segment. The caller then marks their places as free.
    pub(super) fn spill(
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
            Fate::Lapses(crate::time::UnixTime(
                self.lapse(Item(items[INLINE - 1]).time() - skew),
            )),
        );
        match step
            .find(self.kind, key, tag::SEGMENT)?
            .filter(|_| start != 0)
        {
            Some(segment) => {
                items
                    .iter()
                    .enumerate()
                    .for_each(|(position, &item)| step.set_word(segment, start + position, item));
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
            step.set_word(record, OLDEST, items[0]);
        }
        step.set_word(record, SPAN, pair(first, next.wrapping_add(INLINE as u32)));
        Ok(())
    }

    fn segment_name(&self, number: u32) -> Vec<u8> {
        [
            self.key.bytes,
            &pair(self.rule.period, number / SEGMENT_ITEMS).to_le_bytes(),
        ]
        .concat()
    }

    /// The first item after the oldest that `is_wanted`, with its number. A missing segment has lapsed.
    pub(super) fn seek(
        &self,
        step: &Step,
        record: Record,
        mut is_wanted: impl FnMut(Item) -> bool,
    ) -> Result<Option<(u32, Item)>> {
        let mut sequence = Sequence::of(record);
        let (mut number, next) = span(record);
        while number != next {
            let start = number % SEGMENT_ITEMS;
            let count = next.wrapping_sub(number).min(SEGMENT_ITEMS - start);
            if let Some(segment) = self.segment(step, number)? {
                for offset in 0..count {
                    let item = Item(segment.word((start + offset) as usize));
                    if sequence.accepts(item) && is_wanted(item) {
                        return Ok(Some((number + offset, item)));
                    }
                }
            }
            number = number.wrapping_add(count);
        }
        Ok(None)
    }

    /// The segment that holds the item with this number.
    fn segment<'a>(&self, step: &Step<'a>, number: u32) -> Result<Option<Record<'a>>> {
        let name = self.segment_name(number);
        step.find(self.kind, step.key(&name), tag::SEGMENT)
    }

    /// Numbers go on from where they were, so that no segment is taken for a later one of the same name.
    pub(super) fn drop_lapsed(&self, step: &mut Step, record: Record, horizon: i64) -> Result<()> {
        let (_, next) = span(record);
        let live = self.seek(step, record, |item| item.time() > horizon)?;
        let (first, oldest) = live.unwrap_or((next, Item(0)));
        step.set_word(record, SPAN, pair(first, next));
        step.set_word(record, OLDEST, oldest.0);
        Ok(())
    }

    /// Goes from the newest segment back, and on through those that have lapsed and are not yet swept away.
    fn remove_segments(&self, step: &mut Step, first: u32, next: u32) -> Result<()> {
        let in_span = next.wrapping_sub(first) / SEGMENT_ITEMS + 2;
        for back in 0.. {
            match self.segment(step, next.wrapping_sub(back * SEGMENT_ITEMS))? {
                Some(segment) => step.remove(segment),
                None if back >= in_span => break,
                None => continue,
            }
            step.commit()?;
        }
        Ok(())
    }
}

/// Removes a record of a key and, if it is a log, its segments.
pub fn remove(step: &mut Step, record: Record) -> Result<()> {
    let bytes = record.key();
    let (first, next) = span(record);
    let kind = if record.is(kind::LIMIT) {
        kind::LIMIT
    } else {
        kind::NOTIFICATION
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
    if log.rule.period < tag::REFUSAL {
        log.remove_segments(step, first, next)?;
    }
    Ok(())
}
