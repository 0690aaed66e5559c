//! The kinds of record of the outbox.

use crate::store::{Kind, KindInfo, Priority};

/// A queued mail, its progress, and what was last said against it.
pub const MAIL: Kind = Kind::numbered(10);
/// The same for a message to webhooks.
pub const WEBHOOK: Kind = Kind::numbered(18);
/// Each webhook's back-off and last failure.
pub const BACK_OFF: Kind = Kind::numbered(19);
/// What a notification has held back, which goes out by itself.
pub const DIGEST: Kind = Kind::numbered(20);

/// Those whose records never expire.
pub const KEPT: [Kind; 3] = [MAIL, WEBHOOK, DIGEST];

pub(super) const REMEDY: &str = "mend its delivery or discard some with `tally outbox drop`";

pub const ALL: &[KindInfo] = &[
    KindInfo::new(MAIL, "mail", REMEDY).with_priority(Priority::Vital),
    KindInfo::new(WEBHOOK, "webhook messages", REMEDY).with_priority(Priority::Vital),
    KindInfo::new(BACK_OFF, "webhook states", "give the webhooks fewer names")
        .with_priority(Priority::Vital),
    KindInfo::new(
        DIGEST,
        "digests",
        "let them go out, or discard some with `tally outbox drop`",
    ),
];
