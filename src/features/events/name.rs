//! An event's name. MySQL compares names without regard to case or trailing spaces, and so does the store.
//!
//! An event's key in the store is its uid, then its name in lower case and without trailing spaces, then zeroes up to
//! a whole number of words.

use crate::error::{Error, Result, quoted};
use crate::store::last_word_of;
use std::borrow::Cow;

const MAX_NAME_BYTES: usize = 1024;
const WORD_BYTES: usize = 8;
const SHORT_KEY_WORDS: usize = 4;

pub struct Name<'a> {
    pub uid: i64,
    /// As the caller wrote it.
    pub spelling: &'a [u8],
    key: Cow<'a, [u8]>,
}

impl<'a> Name<'a> {
    pub fn new(uid: i64, spelling: &'a [u8]) -> Result<Self> {
        let key = long_key(uid, spelling)?.into();
        Ok(Self { uid, spelling, key })
    }

    /// Like `new`, for the calls of a page. The key of a short name is neither allocated nor moved.
    #[inline(always)]
    pub fn with<T>(uid: i64, spelling: &[u8], work: impl FnOnce(&Name) -> Result<T>) -> Result<T> {
        let mut room = [[0; WORD_BYTES]; SHORT_KEY_WORDS];
        let key = match short_key(&mut room, uid, spelling) {
            Some(key) => key.into(),
            None => long_key(uid, spelling)?.into(),
        };
        work(&Name { uid, spelling, key })
    }

    /// The event's key in the store.
    #[inline(always)]
    pub fn key(&self) -> &[u8] {
        &self.key
    }
}

/// None unless the name is short, is ASCII, and ends in neither a space nor a NUL.
///
/// It writes a word at a time, since the hash reads words, and would wait for bytes that were written singly.
#[inline(always)]
fn short_key<'r>(
    room: &'r mut [[u8; WORD_BYTES]; SHORT_KEY_WORDS],
    uid: i64,
    spelling: &[u8],
) -> Option<&'r [u8]> {
    if matches!(spelling.last(), Some(b' ' | 0)) {
        return None;
    }
    let words = room.get_mut(..1 + spelling.len().div_ceil(WORD_BYTES))?;
    let (uid_word, name_words) = words.split_first_mut()?;
    *uid_word = uid.to_be_bytes();
    for (word, chunk) in name_words.iter_mut().zip(spelling.chunks(WORD_BYTES)) {
        *word = in_lower_case(last_word_of(chunk))?.to_le_bytes();
    }
    Some(words.as_flattened())
}

/// For eight letters at once. None unless all are ASCII.
#[inline(always)]
fn in_lower_case(letters: u64) -> Option<u64> {
    const fn in_each_byte(byte: u8) -> u64 {
        u64::from_le_bytes([byte; WORD_BYTES])
    }
    const HIGH_BITS: u64 = in_each_byte(0x80);
    if letters & HIGH_BITS != 0 {
        return None;
    }
    // Each sum sets the high bit of the letters that reach its bound, and carries into no other.
    let from_a = letters + in_each_byte(0x80 - b'A');
    let past_z = letters + in_each_byte(0x80 - b'Z' - 1);
    let capitals = from_a & !past_z & HIGH_BITS;
    // Two places down is the bit that makes a capital small.
    Some(letters | capitals >> 2)
}

fn without_trailing_spaces(spelling: &[u8]) -> &[u8] {
    let last = spelling.iter().rposition(|&byte| byte != b' ');
    &spelling[..last.map_or(0, |last| last + 1)]
}

/// The key of any name. For a short ASCII one, it is the same as the short key.
#[cold]
fn long_key(uid: i64, spelling: &[u8]) -> Result<Vec<u8>> {
    if spelling.len() > MAX_NAME_BYTES {
        return Err(Error::Loss(format!(
            "an event's name over {MAX_NAME_BYTES} bytes was ignored: {}",
            quoted(spelling)
        )));
    }
    let trimmed = without_trailing_spaces(spelling);
    let mut key = uid.to_be_bytes().to_vec();
    for chunk in trimmed.utf8_chunks() {
        key.extend_from_slice(chunk.valid().to_lowercase().as_bytes());
        key.extend_from_slice(chunk.invalid());
    }
    // No trimmed name ends in a space, so one keeps a final NUL apart from the padding.
    if trimmed.last() == Some(&0) {
        key.push(b' ');
    }
    key.resize(key.len().next_multiple_of(WORD_BYTES), 0);
    Ok(key)
}

pub fn uid_of(key: &[u8]) -> i64 {
    key.first_chunk().map_or(0, |uid| i64::from_be_bytes(*uid))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::for_seeds;

    #[test]
    fn names_are_equal_but_for_case_and_trailing_spaces() {
        let key = |name: &str| Name::new(1, name.as_bytes()).unwrap().key().to_vec();
        assert_eq!(key("ADM_MSG"), key("adm_msg "));
        assert_eq!(key("ADM_MSG"), key(&format!("adm_Msg{}", " ".repeat(40))));
        assert_eq!(key("École"), key("éCOLE"));
        for other in [" a", "a\0", "a\t", "a\0b", "aa"] {
            assert_ne!(key("a"), key(other), "{other:?}");
        }
    }

    #[test]
    fn a_short_key_is_the_same_as_the_long_one_would_be() {
        for_seeds(5000, |rng| {
            let uid = rng.i64(..);
            let spelling: Vec<u8> = (0..rng.usize(0..30)).map(|_| rng.u8(0..132)).collect();
            let key = Name::with(uid, &spelling, |name| Ok(name.key().to_vec())).unwrap();
            assert_eq!(key, long_key(uid, &spelling).unwrap());
            assert_eq!(uid_of(&key), uid);
        });
    }
}
