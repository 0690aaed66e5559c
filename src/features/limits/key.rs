//! A limit's key, as the store holds it.

use crate::time::Seconds;
use sha2::{Digest, Sha256};
use std::borrow::Cow;

const MAX_KEPT_WHOLE: usize = 127;
/// Longer than any key that is kept whole, so that none of those can pass for a shortened one.
pub const SHORTENED_BYTES: usize = MAX_KEPT_WHOLE + 1;
pub const MAX_NAME_BYTES: usize = 100;
const PERIOD_BYTES: usize = size_of::<u32>();

#[inline(always)]
pub fn is_kept_whole(key: &[u8]) -> bool {
    key.len() <= MAX_KEPT_WHOLE
}

/// A long key is stored as its start and its hash.
#[inline(always)]
pub fn stored_key(key: &[u8]) -> Cow<'_, [u8]> {
    if is_kept_whole(key) {
        key.into()
    } else {
        shortened(key).into()
    }
}

#[cold]
fn shortened(key: &[u8]) -> Vec<u8> {
    let hash = Sha256::digest(key);
    let start = &key[..SHORTENED_BYTES - hash.len()];
    [start, &hash[..]].concat()
}

/// The key of a named limit's records: the name's length, the name, the period, and the caller's key as it is stored.
/// It is put together on the stack, since that is done for each attempt.
pub struct NamedKey {
    buffer: [u8; 1 + MAX_NAME_BYTES + PERIOD_BYTES + SHORTENED_BYTES],
    length: usize,
}

/// A [`NamedKey`], taken apart.
pub struct Parts<'a> {
    pub name: &'a [u8],
    pub period: Seconds,
    pub key: &'a [u8],
}

impl NamedKey {
    pub const EMPTY: Self = Self {
        buffer: [0; _],
        length: 0,
    };

    /// `name` has `MAX_NAME_BYTES` at most.
    pub fn new(name: &[u8], period: Seconds, key: &[u8]) -> Self {
        let mut named = Self::EMPTY;
        named.fill(name, period, &stored_key(key));
        named
    }

    /// Fills `EMPTY` in place. That spares the copy that `new` makes, which would be a seventh of an attempt's time.
    #[inline(always)]
    pub fn fill(&mut self, name: &[u8], period: Seconds, stored_key: &[u8]) {
        self.push(&[name.len() as u8]);
        self.push(name);
        self.push(&(period.0 as u32).to_le_bytes());
        self.push(stored_key);
    }

    #[inline(always)]
    fn push(&mut self, bytes: &[u8]) {
        self.buffer[self.length..][..bytes.len()].copy_from_slice(bytes);
        self.length += bytes.len();
    }

    #[inline(always)]
    pub fn bytes(&self) -> &[u8] {
        &self.buffer[..self.length]
    }

    /// How many bytes come before the caller's key.
    pub fn prefix_length(name: &[u8]) -> usize {
        1 + name.len() + PERIOD_BYTES
    }
}

impl<'a> Parts<'a> {
    pub fn of(bytes: &'a [u8]) -> Option<Self> {
        let (&name_length, rest) = bytes.split_first()?;
        let (name, rest) = rest.split_at_checked(name_length.into())?;
        let (&period, key) = rest.split_first_chunk()?;
        Some(Self {
            name,
            period: Seconds(u32::from_le_bytes(period).max(1).into()),
            key,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_keys_stay_apart_from_each_other_and_from_short_ones() {
        let key = [b'k'; 200];
        assert_eq!(stored_key(&key[..127]), &key[..127]);
        assert_eq!(stored_key(&key[..128]).len(), 128);
        assert_ne!(stored_key(&key[..199]), stored_key(&key));
        assert_ne!(stored_key(&stored_key(&key)), stored_key(&key));
    }
}
