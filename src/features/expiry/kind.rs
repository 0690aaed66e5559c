//! The kinds of record of the expiry checker.

use crate::store::{Kind, KindInfo};

/// A page that claims to have expired, on its way to `expirydata-live`.
pub const EXPIRED_PAGE: Kind = Kind::numbered(9);
/// That a page has been seen this week, or how many of one host or path have been.
pub const SIGHTING: Kind = Kind::numbered(12);

pub const ALL: &[KindInfo] = &[
    KindInfo::of_deltas(EXPIRED_PAGE, "expired pages"),
    KindInfo::new(SIGHTING, "pages seen", "let them expire, in 8 days"),
];
