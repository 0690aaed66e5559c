//! The fields of a replica's record and of a delta's. The two differ only in what one field means.

use super::event::{Changes, Event};
use super::times::{NEVER, PLACES, Times};
use crate::store::{Field, Fields, HasFields, Record, Step, Tail};
use crate::time::{Seconds, UnixTime};

/// A key has one replica and one live delta, so there is nothing for a tag to tell apart.
pub const TAG: u32 = 0;

/// False in a replica which says that the database has no such event.
pub const EXISTS: Field<bool> = Field::at(0);
pub const LIMIT: Field<i64> = Field::at(1);
pub const PERIOD: Field<Seconds> = Field::at(2);
/// The first of the five times.
pub const TIMES: Field<UnixTime> = Field::at(3);
/// In a replica: when it was read from the database.
pub const READ_AT: Field<UnixTime> = TIMES.nth(PLACES);
/// In a delta: when the event was last reset, or `NEVER`.
const RESET_AT: Field<UnixTime> = TIMES.nth(PLACES);
const FIXED_WORDS: usize = 9;
pub const SPELLING: Tail = Tail::at(FIXED_WORDS);

#[inline(always)]
pub fn times_in(record: &impl HasFields) -> Times {
    std::array::from_fn(|place| record.get(TIMES.nth(place)))
}

pub fn event_in(record: &impl HasFields) -> Event {
    Event {
        spelling: record.tail(SPELLING),
        limit: record.get(LIMIT),
        period: record.get(PERIOD),
        times: times_in(record),
    }
}

pub fn changes_in(delta: &impl HasFields) -> Changes {
    Changes {
        event: event_in(delta),
        reset_at: delta.get(RESET_AT).if_set(),
    }
}

/// With no event, the value of a replica which says that there is none.
pub fn replica_value(event: Option<&Event>, read_at: UnixTime) -> Vec<u64> {
    match event {
        Some(event) => fields_of(event)
            .with(READ_AT, read_at)
            .with_tail(SPELLING, &event.spelling),
        None => Fields::<FIXED_WORDS>::ZEROES
            .with(READ_AT, read_at)
            .with_tail(SPELLING, b""),
    }
}

/// The value of a delta that shifts in the event's times, and resets nothing.
pub fn delta_value(event: &Event) -> Vec<u64> {
    fields_of(event).with_tail(SPELLING, &event.spelling)
}

fn fields_of(event: &Event) -> Fields<FIXED_WORDS> {
    let mut fields = Fields::ZEROES
        .with(EXISTS, true)
        .with(LIMIT, event.limit)
        .with(PERIOD, event.period);
    for (place, time) in event.times.into_iter().enumerate() {
        fields = fields.with(TIMES.nth(place), time);
    }
    fields
}

/// Drops a delta's shifts and records a reset, in one change. `RESET_AT` follows the times, and never goes back.
pub fn reset_delta(step: &mut Step, delta: Record, now: UnixTime) {
    let mut times_and_reset = [NEVER; PLACES + 1];
    times_and_reset[PLACES] = now.max(delta.get(RESET_AT));
    step.set_together(delta, TIMES, times_and_reset);
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::RecordCopy;

    #[test]
    fn a_record_has_the_words_that_it_was_released_with() {
        let event = Event {
            spelling: b"a".into(),
            limit: 2,
            period: Seconds(60),
            times: [15, 14, 13, 12, 11].map(UnixTime),
        };
        let value = replica_value(Some(&event), UnixTime(99));
        assert_eq!(value, [1, 2, 60, 15, 14, 13, 12, 11, 99, 1, 97]);
        assert_eq!(
            delta_value(&event),
            [1, 2, 60, 15, 14, 13, 12, 11, 0, 1, 97]
        );
        assert_eq!(
            replica_value(None, UnixTime(99)),
            [0, 0, 0, 0, 0, 0, 0, 0, 99, 0]
        );

        let changes = changes_in(&RecordCopy::new(Vec::new(), TAG, value));
        assert_eq!(changes.event, event);
        assert_eq!(changes.reset_at, Some(UnixTime(99)));
    }
}
