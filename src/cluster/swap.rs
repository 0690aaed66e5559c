//! Compare-and-swap: all that a limit asks of a back end.

use crate::store::Kind;
use crate::time::{Seconds, UnixMillis};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

/// Each value ends in this many random bytes, its *version*. They are less than a word, so that every reader of a
/// value skips them.
pub const VERSION_BYTES: usize = 7;
/// How long a value is kept after all in it has stopped counting.
pub const GRACE: Seconds = Seconds::MINUTE;

/// A back end holds a key's hash, and never the key.
pub type Name = [u8; 32];

pub fn name_of(key: &[u8]) -> Name {
    Sha256::digest(key).into()
}

/// Where one value is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Address {
    pub name: Name,
    /// The number of the kind of record that a host has for it.
    pub kind: u8,
    pub period: Seconds,
}

impl Address {
    pub fn new(kind: Kind, key: &[u8], period: Seconds) -> Self {
        Self {
            name: name_of(key),
            kind: kind.number(),
            period,
        }
    }
}

/// Stores `value`, if `expected` is still there and the back end's time is from `earliest` to `latest`.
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
        /// The back end's time.
        now: UnixMillis,
    },
}

/// A value that an operator's search has found.
pub struct Entry {
    pub name: Name,
    pub period: Seconds,
    pub value: Vec<u8>,
    /// The back end's time.
    pub now: UnixMillis,
}
