//! The outbox's words, text and job lock on the board.

use crate::store::{JobLock, Text};
use crate::time::UnixTime;

crate::slots! {
    /// When the mail is next looked at.
    DELIVER_AT: UnixTime = 4;
    /// How many recipients have taken a message.
    SENT: u64 = 21;
    /// How often in a row the mail server could not be used.
    FAILURES: u64 = 28;
    /// Until this time only an explicit flush tries a mail server that has failed.
    RETRY_AT: UnixTime = 30;
    /// When the messages to webhooks are next looked at.
    POST_AT: UnixTime = 63;
    /// When the digests are next looked at.
    DIGEST_AT: UnixTime = 64;
    /// The serial number of the newest digest.
    DIGEST_SERIAL: u64 = 65;
    /// A hash of the webhooks' names, and a bit for each that has used up its room.
    FULL_WEBHOOKS: u64 = 80;
    /// How much of the webhooks' room was free when that was found out.
    FREE_AT_COUNT: u64 = 81;
    /// Health has found no way to send mail, and none has left since.
    HAS_PROBE_FAILED: bool = 82;
}

/// Why the mail server last could not be used.
pub const ERROR: Text = Text::numbered(2);
pub const DELIVERING: JobLock = JobLock::numbered(2);
