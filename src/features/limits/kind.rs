//! The kinds of record of limits.

use crate::store::{Kind, KindInfo, Priority};

/// A key's logs and its bucket.
pub const LIMIT: Kind = Kind::numbered(3);
/// The same for a notification's key, with room of its own and the outbox's reserve, so that no flood silences an alert.
pub const NOTIFICATION: Kind = Kind::numbered(4);

/// The records of a named limit's keys: logs, time buckets, bans and cached verdicts.
pub const NAMED: Kind = Kind::numbered(13);
/// What each name has allowed and refused.
pub const STATISTICS: Kind = Kind::numbered(14);
/// The fixed windows of Laravel's limiter.
pub const FIXED: Kind = Kind::numbered(21);

/// The kinds whose records are keyed by the caller's key alone.
pub(super) const UNNAMED: [Kind; 2] = [LIMIT, NOTIFICATION];

const REMEDY: &str = "let them expire with their periods or clear some with `tally limits reset`";

pub const ALL: &[KindInfo] = &[
    KindInfo::new(LIMIT, "limits", REMEDY),
    KindInfo::new(NOTIFICATION, "notifications", REMEDY).with_priority(Priority::Vital),
    KindInfo::new(NAMED, "named limits", REMEDY),
    KindInfo::new(STATISTICS, "limit statistics", "give limits fewer names"),
    KindInfo::new(FIXED, "Laravel's limits", REMEDY),
];
