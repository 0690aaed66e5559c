//! The kinds of record of page views.

use crate::store::{Kind, KindInfo, Priority};

/// One key's unflushed visitors on one day.
pub const VISITORS: Kind = Kind::numbered(15);
/// One referring host's unflushed hits on one day.
pub const REFERRERS: Kind = Kind::numbered(16);
/// Which pages and hosts have been counted lately, and how many new ones each client has brought.
pub const RECENT_NAMES: Kind = Kind::numbered(17);

pub const ALL: &[KindInfo] = &[
    KindInfo::of_deltas(VISITORS, "visitors"),
    KindInfo::of_deltas(REFERRERS, "referrers"),
    KindInfo::new(RECENT_NAMES, "known pages", "wait until they expire")
        .with_priority(Priority::Dispensable),
];
