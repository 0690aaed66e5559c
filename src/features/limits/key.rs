//! A limit's key, as the store holds it.

use sha2::{Digest, Sha256};
use std::borrow::Cow;

const MAX_KEPT_WHOLE: usize = 127;
/// Longer than any key that is kept whole, so that none of those can pass for a shortened one.
pub const SHORTENED_BYTES: usize = MAX_KEPT_WHOLE + 1;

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
