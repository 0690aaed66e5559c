//! A log's older items, in records of 32 that expire by themselves.
//!
//! After a power cut a segment may be older or newer than its log, and items that were on their way to it may be
//! in both. The log's own record is believed, and an item of a segment counts only if it fits in with that.
//!
//! A segment has a key of its own, but is kept in its log's shard, so that one step can change both.

use super::layout::{
    INLINE_ITEMS, INLINE_PLACES, Item, OLDEST, SPAN, STATE, Span, State, inline_places,
};
use crate::error::Result;
use crate::features::limits::tag::Tag;
use crate::store::{Field, Fields, HasFields, Kind, Lifetime, Record, Step, halves, pair};
use crate::time::{Seconds, UnixMillis};

/// It divides 2^32, since item numbers wrap round.
const SEGMENT_ITEMS: u32 = 32;
/// A segment's whole value. An item's place in it follows from the item's number.
const ITEMS: Field<Item> = Field::at(0);

/// Names the segments of one log. Wherever a method takes a `log`, that is the log's own record.
#[derive(Clone, Copy)]
pub struct Segments<'k> {
    pub kind: Kind,
    pub log_key: &'k [u8],
    pub period: Seconds,
}

/// An item of a segment, with its number.
pub struct Found {
    number: u32,
    item: Item,
}

impl Segments<'_> {
    /// Copies the inline items to a segment, which gets `lifetime`. The caller then frees their places.
    pub fn append(
        self,
        step: &mut Step,
        log: Record,
        items: [Item; INLINE_PLACES],
        lifetime: Lifetime,
    ) -> Result<()> {
        let mut span = log.get(SPAN);
        let start = (span.next % SEGMENT_ITEMS) as usize;
        let name = self.key_of_segment_with(span.next);
        let key = step.key(&name);
        let tag = Tag::Segment.number();
        match step.find(self.kind, key, tag)? {
            Some(segment) if start != 0 => {
                for (offset, item) in items.into_iter().enumerate() {
                    step.set(segment, ITEMS.nth(start + offset), item);
                }
                step.set_lifetime(segment, lifetime)?;
            }
            // A segment that is there before its first item was left by an earlier log of the same key.
            _ => {
                let mut value = Fields::<{ SEGMENT_ITEMS as usize }>::ZEROES;
                for (offset, item) in items.into_iter().enumerate() {
                    value = value.with(ITEMS.nth(start + offset), item);
                }
                step.replace(self.kind, key, tag, lifetime, &value)?;
            }
        }
        if span.item_count() == 0 {
            step.set(log, OLDEST, items[0]);
        }
        span.next = span.next.wrapping_add(INLINE_PLACES as u32);
        step.set(log, SPAN, span);
        Ok(())
    }

    /// The reverse of `append`, for a log with no inline item. Items that have left the span stay behind.
    pub fn take_back_newest(self, step: &mut Step, log: Record) -> Result<()> {
        let span = log.get(SPAN);
        let next = span.next.wrapping_sub(INLINE_PLACES as u32);
        let mut count = span.item_count().min(INLINE_PLACES as u32) as usize;
        let mut state = log.get(STATE);
        match self.segment_with(step, next)? {
            Some(segment) => {
                let end = (next % SEGMENT_ITEMS) as usize + INLINE_PLACES;
                for (place, position) in (end - count..end).enumerate() {
                    step.set(
                        log,
                        INLINE_ITEMS.nth(place),
                        segment.get(ITEMS.nth(position)),
                    );
                }
                state.inline_count = count;
                step.set(log, STATE, state);
            }
            // It has expired, and so have all before it.
            None => count = span.item_count() as usize,
        }
        if count == span.item_count() as usize {
            step.set(log, OLDEST, Item::NONE);
            step.set(log, SPAN, Span::empty_at(next));
        } else {
            step.set(log, SPAN, Span { next, ..span });
        }
        Ok(())
    }

    /// Goes through the items that follow the oldest, in order, and returns the first that `is_wanted`.
    pub fn seek(
        self,
        step: &Step,
        log: Record,
        mut is_wanted: impl FnMut(Item) -> bool,
    ) -> Result<Option<Found>> {
        let mut sequence = Sequence::of(log);
        let mut unread = log.get(SPAN);
        while unread.item_count() != 0 {
            let start = unread.first % SEGMENT_ITEMS;
            let count = unread.item_count().min(SEGMENT_ITEMS - start);
            // A segment that is missing has expired.
            if let Some(segment) = self.segment_with(step, unread.first)? {
                for offset in 0..count {
                    let item = segment.get(ITEMS.nth((start + offset) as usize));
                    if sequence.accept(item) && is_wanted(item) {
                        let number = unread.first + offset;
                        return Ok(Some(Found { number, item }));
                    }
                }
            }
            unread.first = unread.first.wrapping_add(count);
        }
        Ok(None)
    }

    /// Takes the items up to `horizon` out of the span. The oldest must be one of them.
    pub fn drop_expired(self, step: &mut Step, log: Record, horizon: UnixMillis) -> Result<()> {
        let next = log.get(SPAN).next;
        let live = self.seek(step, log, |item| item.time() > horizon)?;
        // Numbers go on from where they were, so that no segment is taken for a later one of the same name.
        let oldest = live.unwrap_or(Found {
            number: next,
            item: Item::NONE,
        });
        let first = oldest.number;
        step.set(log, SPAN, Span { first, next });
        step.set(log, OLDEST, oldest.item);
        Ok(())
    }

    /// Goes from the newest segment back, and on through those that have expired and are not yet swept away.
    pub fn remove_all(self, step: &mut Step, span: Span) -> Result<()> {
        // The span may begin in the middle of one segment, and end in the middle of another.
        let segments_in_span = span.item_count() / SEGMENT_ITEMS + 2;
        for steps_back in 0.. {
            let number = span.next.wrapping_sub(steps_back * SEGMENT_ITEMS);
            if let Some(segment) = self.segment_with(step, number)? {
                step.remove(segment);
                step.commit()?;
            } else if steps_back >= segments_in_span {
                break;
            }
        }
        Ok(())
    }

    fn segment_with<'a>(self, step: &Step<'a>, item_number: u32) -> Result<Option<Record<'a>>> {
        let name = self.key_of_segment_with(item_number);
        step.find(self.kind, step.key(&name), Tag::Segment.number())
    }

    /// The log's key, then its period and the segment's number.
    fn key_of_segment_with(self, item_number: u32) -> Vec<u8> {
        let suffix = pair(self.period.0 as u32, item_number / SEGMENT_ITEMS);
        [self.log_key, &suffix.to_le_bytes()].concat()
    }
}

/// None for a key that is too short to be a segment's.
pub fn period_of_segment(key: &[u8]) -> Option<Seconds> {
    let (period, _number) = halves(u64::from_le_bytes(*key.last_chunk()?));
    Some(Seconds(period.into()))
}

/// Picks out the items that follow on from a log's oldest, and so passes over any that a power cut has left.
struct Sequence {
    state: State,
    last: Item,
    /// No item of this log is later.
    newest_time: UnixMillis,
}

impl Sequence {
    fn of(log: Record) -> Self {
        // Places that are not in use count too, since they still hold the items that have just moved to a segment.
        let times = inline_places(log).map(Item::time);
        Self {
            state: log.get(STATE),
            last: log.get(OLDEST),
            newest_time: times.into_iter().max().unwrap_or_default(),
        }
    }

    /// Whether `item` follows the last one that was accepted. If so, it takes that one's place.
    fn accept(&mut self, item: Item) -> bool {
        let fits_in_time = self.last.time() < item.time() && item.time() <= self.newest_time;
        let fits_in_cost = self.state.used_from(item) < self.state.used_from(self.last);
        let follows = fits_in_time && fits_in_cost;
        if follows {
            self.last = item;
        }
        follows
    }
}
