//! An event's name. MySQL compares names without regard to case or trailing spaces, and so does the store.
//!
//! An event's key in the store is its uid, then its name in lower case and without trailing spaces, then zeroes up to
//! a whole number of words.

use crate::error::{Error, Result, quoted};

const MOST_NAME_BYTES: usize = 1024;
const WORD_BYTES: usize = 8;
const UID_BYTES: usize = 8;
const SHORT_KEY_BYTES: usize = 32;

pub struct Name<'a> {
    pub uid: i64,
    /// As the caller wrote it.
    pub spelling: &'a [u8],
    /// Holds the key of a short ASCII name. A `Name` is made on every call, and this spares it an allocation.
    short_key: [u8; SHORT_KEY_BYTES],
    short_key_length: usize,
    /// The key of any other name. It is empty if the short key is in use.
    long_key: Vec<u8>,
}

impl<'a> Name<'a> {
    #[inline(always)]
    pub fn new(uid: i64, spelling: &'a [u8]) -> Result<Self> {
        let mut name = Self {
            uid,
            spelling,
            short_key: [0; SHORT_KEY_BYTES],
            short_key_length: 0,
            long_key: Vec::new(),
        };
        let trimmed = without_trailing_spaces(spelling);
        if spelling.len() <= SHORT_KEY_BYTES - UID_BYTES && trimmed.is_ascii() {
            name.write_short_key(trimmed);
            // A NUL could be taken for padding, which only `long_key` guards against.
            if !trimmed.contains(&0) {
                return Ok(name);
            }
        }
        name.long_key = long_key(uid, spelling, trimmed)?;
        Ok(name)
    }

    /// It writes a word at a time, since the hash reads words, and would wait for bytes that were written singly.
    #[inline(always)]
    fn write_short_key(&mut self, trimmed: &[u8]) {
        let (words, _) = self.short_key.as_chunks_mut::<WORD_BYTES>();
        let [uid_word, name_words @ ..] = words else {
            return;
        };
        *uid_word = self.uid.to_be_bytes();
        for (word, chunk) in name_words.iter_mut().zip(trimmed.chunks(WORD_BYTES)) {
            *word = lower_case_word(chunk).to_le_bytes();
        }
        self.short_key_length = (UID_BYTES + trimmed.len()).next_multiple_of(WORD_BYTES);
    }

    /// The event's key in the store.
    #[inline(always)]
    pub fn key(&self) -> &[u8] {
        if self.long_key.is_empty() {
            &self.short_key[..self.short_key_length]
        } else {
            &self.long_key
        }
    }
}

#[inline(always)]
fn without_trailing_spaces(spelling: &[u8]) -> &[u8] {
    let last = spelling.iter().rposition(|&byte| byte != b' ');
    &spelling[..last.map_or(0, |last| last + 1)]
}

/// Up to eight ASCII bytes, in lower case, as a little-endian word that is padded with zeroes.
#[inline(always)]
fn lower_case_word(bytes: &[u8]) -> u64 {
    let mut word = 0;
    for byte in bytes.iter().rev() {
        word = word << 8 | u64::from(byte.to_ascii_lowercase());
    }
    word
}

/// The key of any name. For a short ASCII one, it is the same as the short key.
#[cold]
fn long_key(uid: i64, spelling: &[u8], trimmed: &[u8]) -> Result<Vec<u8>> {
    if spelling.len() > MOST_NAME_BYTES {
        return Err(Error::Loss(format!(
            "an event's name over {MOST_NAME_BYTES} bytes was ignored: {}",
            quoted(spelling)
        )));
    }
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
        for_seeds(500, |rng| {
            let uid = rng.i64(..);
            let spelling: Vec<u8> = (0..rng.usize(0..30)).map(|_| rng.u8(0..128)).collect();
            let name = Name::new(uid, &spelling).unwrap();
            let long = long_key(uid, &spelling, without_trailing_spaces(&spelling));
            assert_eq!(name.key(), long.unwrap());
            assert_eq!(uid_of(name.key()), uid);
        });
    }
}
