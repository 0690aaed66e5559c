//! The kinds of record of the outbox.

use crate::store::{Kind, KindInfo, Priority};

/// A queued mail, its progress, and what was last said against it.
pub const MAIL: Kind = Kind::numbered(10);

pub const ALL: &[KindInfo] = &[KindInfo::new(
    MAIL,
    "mail",
    "mend its delivery or discard some with `tally outbox drop`",
)
.with_priority(Priority::Vital)];
