//! The kinds of record of limits.

use crate::store::{Kind, KindInfo};

/// A key's logs and its bucket.
pub const LIMIT: Kind = Kind::numbered(3);
/// The same for a notification's key, with room of its own, so that a flood of visitors silences no alert.
pub const NOTIFICATION: Kind = Kind::numbered(4);

pub(super) const BOTH: [Kind; 2] = [LIMIT, NOTIFICATION];

const REMEDY: &str = "let them lapse with their periods or clear some with `tally limits reset`";

pub const ALL: &[KindInfo] = &[
    KindInfo::new(LIMIT, "limits", REMEDY),
    KindInfo::new(NOTIFICATION, "notifications", REMEDY),
];
