//! The cluster's words and job locks on the board.

use crate::store::JobLock;
use crate::time::{Millis, Seconds, UnixMillis, UnixTime};

crate::slots! {
    /// Mail that this host queued in the database waits to be fetched.
    HAS_MAIL: bool = 24;
    /// Some call has asked the database to decide, whatever `tally.cluster` says.
    IS_USED: bool = 25;
    /// Some process of this host has queued a message to a webhook in the database.
    USES_WEBHOOKS: bool = 66;
    /// When another host was last known to use the database. Unset until this store has asked.
    COMPANY_AT: UnixTime = 109;
    HEARTBEAT_AT: UnixTime = 110;
    /// The id under which this store has left a heartbeat, or 0.
    HEARTBEAT_ID: i64 = 111;
    /// The longest period or ban of any limit that has been shared with other hosts.
    LONGEST_SPAN: Seconds = 112;
    /// What this host decided alone has yet to be carried into the shared limits.
    IS_CARRYING: bool = 113;
    /// When an attempt that the database had allowed was last copied into this host's logs.
    COPIED_AT: UnixMillis = 114;
    /// The fingerprint of the last record that has been carried.
    CARRIED_UP_TO: u64 = 115;
    CARRY_AT: UnixTime = 116;
    /// How far the database's clock is ahead of this host's.
    DATABASE_AHEAD_BY: Millis = 117;
    /// Part of the name of the pool's socket. It changes when a pool does not answer.
    POOL_GENERATION: u64 = 119;
    HAS_USED_VALKEY: bool = 120;
    /// Until this time pages do not try Valkey. Unset unless the last try failed.
    VALKEY_RETRY_AT: UnixTime = 121;
    VALKEY_FAILURES: u64 = 122;
    /// How many workers have asked to keep their connections to Valkey, and when that count starts again.
    VALKEY_KEEPERS: u64 = 123;
    VALKEY_KEEPERS_UNTIL: UnixTime = 124;
    /// Like `IS_CARRYING`, for counted events.
    HAS_EVENTS_TO_CARRY: bool = 118;
}

pub const FETCHING: JobLock = JobLock::numbered(4);
pub const CARRYING: JobLock = JobLock::numbered(8);
