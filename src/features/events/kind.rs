//! The kinds of record of counted events.

use crate::store::{Kind, KindInfo};

/// This host's replica of an event.
pub const EVENT: Kind = Kind::numbered(5);
/// This host's unflushed changes to an event.
pub const EVENT_DELTA: Kind = Kind::numbered(6);

pub const ALL: &[KindInfo] = &[
    KindInfo::new(
        EVENT,
        "counted events",
        "let them expire, a day after their periods",
    ),
    KindInfo::of_deltas(EVENT_DELTA, "event changes"),
];
