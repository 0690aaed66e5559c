//! The kinds of record of the counters.

use crate::store::{Kind, KindInfo, Priority};

/// The site's unflushed hits in one minute.
pub const SITE_HITS: Kind = Kind::numbered(1);
/// One key's unflushed hits on one day.
pub const HITS: Kind = Kind::numbered(2);

pub const ALL: &[KindInfo] = &[
    KindInfo::of_deltas(SITE_HITS, "site hits").with_priority(Priority::Vital),
    KindInfo::of_deltas(HITS, "hits"),
];
