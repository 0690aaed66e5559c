//! The kinds of record of the expiry checker.

use crate::store::{Kind, KindInfo};

/// A page that claims to have expired, on its way to `expirydata-live`.
pub const EXPIRED_PAGE: Kind = Kind::numbered(9);
/// Marks a page as seen this week, or counts the pages of one host or path. See `seen.rs`.
pub const SEEN: Kind = Kind::numbered(12);

pub const ALL: &[KindInfo] = &[
    KindInfo::of_deltas(EXPIRED_PAGE, "expired pages"),
    KindInfo::new(SEEN, "pages seen", "let them expire, in 8 days"),
];
