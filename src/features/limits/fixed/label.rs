//! What an operator knows a window by. Laravel's own key is mostly a hash of these.

use crate::features::limits::key::{MAX_NAME_BYTES, NamedKey, stored_key};
use crate::time::Seconds;
use crate::token::{self, Shape, short_hash};

/// Laravel joins the values of a key with this, as in `ann@example.org|203.0.113.9`.
const BETWEEN_VALUES: u8 = b'|';
const BETWEEN_WORDS: &[u8] = b"|:.,@ ";
/// A longer value is nobody's name or id.
pub const MAX_VALUE_BYTES: usize = 4096;
const SHOWN_OF_A_TOKEN: usize = 4;

#[derive(Clone, Copy)]
pub struct Label<'a> {
    /// The name of Laravel's limiter. It is empty for a key that the application counts by itself.
    pub name: &'a [u8],
    /// The application's own value, such as an id.
    pub key: &'a [u8],
}

impl Label<'_> {
    pub fn name(&self) -> &[u8] {
        &self.name[..self.name.len().min(MAX_NAME_BYTES)]
    }

    /// It is stored in the form of a named limit's key, so that both are listed alike.
    pub fn stored(self, period: Seconds) -> NamedKey {
        NamedKey::new(self.name(), period, &without_tokens(self.key))
    }
}

/// An application may key on an API token, which must not be stored or shown. Its start and a hash take its place, so
/// whoever has the token can still look it up.
pub fn without_tokens(key: &[u8]) -> Vec<u8> {
    if key.len() > MAX_VALUE_BYTES {
        return short_hash(key).into();
    }
    let mut shown = Vec::with_capacity(key.len());
    for piece in key.split_inclusive(|byte| BETWEEN_WORDS.contains(byte)) {
        let has_a_separator = piece
            .last()
            .is_some_and(|byte| BETWEEN_WORDS.contains(byte));
        let (word, separator) = piece.split_at(piece.len() - usize::from(has_a_separator));
        if is_a_token(word) {
            shown.extend(&word[..SHOWN_OF_A_TOKEN]);
            shown.push(b'~');
            shown.extend(short_hash(word).bytes());
        } else {
            shown.extend(word);
        }
        shown.extend(separator);
    }
    shown
}

/// A UUID or a short random text counts as a token, and a number does not.
fn is_a_token(word: &[u8]) -> bool {
    token::shape_of(word) != Shape::Plain && !word.iter().all(u8::is_ascii_digit)
}

/// A value that an operator has given, as it would stand in a label.
pub fn as_stored(value: &[u8]) -> Vec<u8> {
    stored_key(&without_tokens(value)).into_owned()
}

/// All that finds a stored key: the whole, each value in it, and all but the last value, which may be an application's.
pub fn values(stored_key: &[u8]) -> impl Iterator<Item = &[u8]> {
    let parts = stored_key.split(|&byte| byte == BETWEEN_VALUES);
    let parts = parts.filter(move |part| !part.is_empty() && part.len() < stored_key.len());
    let start = memchr::memrchr(BETWEEN_VALUES, stored_key).map(|end| &stored_key[..end]);
    let start = start.filter(|start| start.contains(&BETWEEN_VALUES));
    std::iter::once(stored_key).chain(parts).chain(start)
}
