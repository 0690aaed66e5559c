//! Compare-and-swap: all that a limit asks of the database.

use crate::time::UnixMillis;
use serde::{Deserialize, Serialize};

/// Each value ends in this many random bytes, its *version*. They are less than a word, so that every reader of a
/// value skips them.
pub const VERSION_BYTES: usize = 7;

/// Stores `value`, if `expected` is still there and the database's time is from `earliest` to `latest`.
/// Sent twice, it stores once.
#[derive(Clone, Serialize, Deserialize)]
pub struct Swap {
    pub expected: Option<Vec<u8>>,
    pub value: Vec<u8>,
    /// It only ever puts the value's expiry off.
    pub kept_until: UnixMillis,
    pub earliest: UnixMillis,
    pub latest: UnixMillis,
}

/// The answer to a swap, or to a read.
#[derive(Serialize, Deserialize)]
pub enum Reply {
    Stored,
    Found {
        value: Option<Vec<u8>>,
        /// The database's time.
        now: UnixMillis,
    },
}
