//! The kinds of record of member statistics.

use crate::store::{Kind, KindInfo};

/// A member's unflushed hits and last-seen time, or one unflushed field.
pub const MEMBER: Kind = Kind::numbered(7);
/// How many of a session's hits have moved to the store, while the session may still hold them.
pub const SESSION_MOVE: Kind = Kind::numbered(8);

pub const ALL: &[KindInfo] = &[
    KindInfo::of_deltas(MEMBER, "members"),
    KindInfo::new(SESSION_MOVE, "session moves", "let them expire, in 30 days"),
];
