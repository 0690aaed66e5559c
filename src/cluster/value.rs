//! A shared value: where it is, and how it is changed. What its bytes mean is up to the kind of limit.

use crate::error::Result;
use crate::store::Kind;
use crate::time::{Seconds, UnixMillis};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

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

/// A rule with its arguments. Any host may apply it, any number of times, so it reads nothing else.
///
/// Valkey holds operations in postcard's format, so fields and variants are never changed, and only variants added.
pub trait Operation: Serialize + DeserializeOwned {
    /// What a value's bytes mean.
    type State: Clone + PartialEq;
    type Answer;

    /// `value` is empty if there is none, and may end in up to 7 bytes that are no part of it.
    fn decode(&self, value: &[u8]) -> Result<Self::State>;

    fn encode(&self, state: &Self::State) -> Vec<u8>;

    /// `now` is the back end's time.
    fn apply(&self, state: &mut Self::State, now: UnixMillis) -> Applied<Self::Answer>;

    /// How long its change usually matters. None if it only reads.
    fn lasts(&self) -> Option<Seconds>;
}

pub struct Applied<T> {
    pub answer: T,
    /// When nothing in the state matters any more.
    pub expires_at: UnixMillis,
}

/// A value that an operator's search has found.
pub struct Entry {
    pub name: Name,
    pub period: Seconds,
    pub value: Vec<u8>,
    /// The back end's time.
    pub now: UnixMillis,
}
