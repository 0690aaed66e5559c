//! The cluster's words and job lock on the board.

use crate::store::JobLock;

crate::slots! {
    /// Mail that this host queued in the database waits to be fetched.
    HAS_MAIL: bool = 24;
    /// Some call has asked the database to decide, whatever `tally.cluster` says.
    IS_USED: bool = 25;
    /// Some process of this host has queued a message to a webhook in the database.
    USES_WEBHOOKS: bool = 66;
}

pub const FETCHING: JobLock = JobLock::numbered(4);
