//! An event's name. MySQL compares names without regard to case or trailing spaces, and so does the store.

use crate::error::{Error, Result, quoted};

const MOST_NAME_BYTES: usize = 1024;
const SHORT: usize = 32;

pub struct Name<'a> {
    pub uid: i64,
    /// As the caller wrote it.
    pub spelling: &'a [u8],
    /// The key, in `short` if it fits, since this is made on every call.
    short: [u8; SHORT],
    short_bytes: usize,
    long: Vec<u8>,
}

impl<'a> Name<'a> {
    #[inline(always)]
    pub fn new(uid: i64, spelling: &'a [u8]) -> Result<Self> {
        let mut name = Self {
            uid,
            spelling,
            short: [0; SHORT],
            short_bytes: 0,
            long: Vec::new(),
        };
        let trimmed = &spelling[..spelling
            .iter()
            .rposition(|&byte| byte != b' ')
            .map_or(0, |last| last + 1)];
        if spelling.len() <= SHORT - 8 && trimmed.is_ascii() {
            // A word at a time: the hash reads words, and would wait for bytes that were written singly.
            let words = name.short.as_chunks_mut::<8>().0;
            words[0] = uid.to_be_bytes();
            for (word, chunk) in words[1..].iter_mut().zip(trimmed.chunks(8)) {
                *word = chunk
                    .iter()
                    .rev()
                    .fold(0, |word, byte| {
                        word << 8 | u64::from(byte.to_ascii_lowercase())
                    })
                    .to_le_bytes();
            }
            name.short_bytes = (8 + trimmed.len()).next_multiple_of(8);
            if !trimmed.contains(&0) {
                return Ok(name);
            }
        }
        name.long = long_key(uid, spelling, trimmed)?;
        Ok(name)
    }

    /// The uid, then the folded name, padded with zeroes to whole words.
    #[inline(always)]
    pub fn key(&self) -> &[u8] {
        if self.long.is_empty() {
            &self.short[..self.short_bytes]
        } else {
            &self.long
        }
    }
}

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
        key.extend(
            chunk
                .valid()
                .to_lowercase()
                .bytes()
                .chain(chunk.invalid().iter().copied()),
        );
    }
    if trimmed.last() == Some(&0) {
        key.push(b' '); // No folded name ends in a space, so this keeps the NUL apart from the padding.
    }
    key.resize(key.len().next_multiple_of(8), 0);
    Ok(key)
}

pub fn uid_of(key: &[u8]) -> i64 {
    key.first_chunk().map_or(0, |uid| i64::from_be_bytes(*uid))
}

#[cfg(test)]
mod tests {
    use super::*;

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
}
