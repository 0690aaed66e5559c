//! A search among keys, as a person means it: anywhere in the key, and in any case of ASCII's letters.

use percent_encoding::{AsciiSet, CONTROLS, percent_encode};
use serde::{Deserialize, Serialize};

/// What a browser encodes in a path, beside all that is not ASCII.
const ENCODED_IN_PATHS: &AsciiSet = &CONTROLS.add(b' ').add(b'"').add(b'<').add(b'>');

/// The default finds every key.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Search {
    /// A key is found if it holds any of them.
    spellings: Vec<Vec<u8>>,
}

impl Search {
    /// It finds the text as it was typed, and as it stands in a request's path.
    pub fn of(text: &[u8]) -> Self {
        let text = text.trim_ascii();
        let encoded = percent_encode(text, ENCODED_IN_PATHS).to_string();
        let mut spellings = vec![text.to_vec(), encoded.into()];
        spellings.dedup();
        spellings.retain(|spelling| !spelling.is_empty());
        Self { spellings }
    }

    #[inline]
    pub fn finds(&self, key: &[u8]) -> bool {
        let is_in_the_key = |spelling: &Vec<u8>| {
            key.windows(spelling.len().max(1))
                .any(|part| part.eq_ignore_ascii_case(spelling))
        };
        self.is_empty() || self.spellings.iter().any(is_in_the_key)
    }

    pub fn is_empty(&self) -> bool {
        self.spellings.is_empty()
    }
}
