//! The kinds of record of the site.

use crate::store::{Kind, KindInfo, Priority};

/// Notes, and cached entries for single keys: whatever can be worked out again.
pub const CACHE: Kind = Kind::numbered(11);

pub const ALL: &[KindInfo] = &[
    KindInfo::new(CACHE, "cached reads", "let them expire, in an hour")
        .with_priority(Priority::Dispensable),
];
