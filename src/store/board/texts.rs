//! Texts: the board's five strings of up to 600 bytes. Each is a word for its length, and then its bytes.

use crate::store::Store;
use crate::store::format::header;
use crate::store::words::{Word, erase, read_bytes, words_of, write_all};
use std::ops::Range;

// The words of a text.
const LENGTH: usize = 0;
const BYTES: usize = 1;

/// All five are taken. Further text goes into a note.
#[derive(Debug, Clone, Copy)]
pub struct Text(u8);

impl Text {
    /// The database that the store belongs to, without credentials.
    pub const DATABASE: Self = Self::numbered(0);

    pub const fn numbered(number: u8) -> Self {
        assert!(
            number < header::TEXT_COUNT,
            "the board has no room for a text of this number"
        );
        Self(number)
    }

    /// All but [`Self::DATABASE`] say what last went wrong somewhere.
    pub fn messages() -> impl Iterator<Item = Self> {
        (1..header::TEXT_COUNT).map(Self)
    }

    /// Its words in the header.
    pub(in crate::store) fn words(self) -> Range<usize> {
        let start = header::TEXTS + usize::from(self.0) * header::TEXT_WORDS;
        start..start + header::TEXT_WORDS
    }
}

impl Store {
    pub fn text(&self, text: Text) -> String {
        let words = &self.header()[text.words()];
        let length = words[LENGTH].get() as usize;
        let mut bytes = Vec::new();
        read_bytes(&words[BYTES..], length, &mut bytes);
        String::from_utf8_lossy(&bytes).into_owned()
    }

    /// Keeps the first 600 bytes.
    pub fn set_text(&self, text: Text, value: &str) {
        let words = &self.header()[text.words()];
        write_all(&words[BYTES..], words_of(value.as_bytes()));
        words[LENGTH].put(value.len() as u64);
        self.erase_end_of(text);
    }

    /// Zeroes what a longer text has left behind the present one.
    pub(in crate::store) fn erase_end_of(&self, text: Text) {
        let words = &self.header()[text.words()];
        let in_use = (words[LENGTH].get() as usize).div_ceil(8);
        erase(words[BYTES..].get(in_use..).unwrap_or_default());
    }
}
