//! The store's own slots.

use crate::time::UnixTime;

crate::slots! {
    /// The file has been deleted or replaced.
    IS_RETIRED: bool = 0;
    /// When a process next asks the kernel whether it has been.
    PATH_CHECK_AT: UnixTime = 1;
    CREATED_AT: UnixTime = 2;
    /// When a flush last wrote every delta.
    FLUSHED_AT: Option<UnixTime> = 12;
    /// When the oldest unflushed delta was made.
    BACKLOG_SINCE: Option<UnixTime> = 15;
    REPAIRS: u64 = 20;
}
