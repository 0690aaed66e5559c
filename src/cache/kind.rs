//! The cache's own kind of record. Entries for single keys are of the kind `site::kind::CACHE`, as notes are.

use crate::store::{Kind, KindInfo, Priority};

/// Cached lists. With a kind of their own, the flusher finds them quickly, and a flood of counts evicts none.
pub const LISTS: Kind = Kind::numbered(22);

pub const ALL: &[KindInfo] = &[
    KindInfo::new(LISTS, "cached lists", "let them expire, in an hour")
        .with_priority(Priority::Dispensable),
];
