//! The key under which a path is counted: one spelling for each page, with nothing secret in it.

mod secret;
mod spelling;
#[cfg(test)]
mod tests;

use super::request::path_of;
use crate::error::{Result, require};
use crate::features::counters::MAX_KEY_BYTES;
use crate::token::short_hash;
use std::borrow::Cow;

/// Far more than any web server accepts.
const MAX_TARGET_BYTES: usize = 1 << 20;
/// A tilde and 16 hex digits.
const HASH_SUFFIX_BYTES: usize = 17;

/// `target` is a path, with or without its query, or a whole URL. An empty one stays empty.
#[inline]
pub fn page_key(target: &[u8]) -> Result<Cow<'_, [u8]>> {
    require(
        target.len() <= MAX_TARGET_BYTES,
        "$path must be at most 1 MiB",
    )?;
    let mut path = spelling::normalize(path_of(target));
    if let Some(masked) = secret::mask(&path) {
        path = masked.into();
    }
    if path.len() > MAX_KEY_BYTES {
        path = shorten(&path).into();
    }
    Ok(path)
}

/// Whether a key is a path with something in it that [`page_key`] would have masked.
pub fn has_a_secret(key: &[u8]) -> bool {
    key.starts_with(b"/") && secret::mask(&spelling::normalize(key)).is_some()
}

/// Cuts between two characters, so that what is left can still be decoded.
#[cold]
fn shorten(path: &[u8]) -> Vec<u8> {
    let starts_a_character = |&end: &usize| {
        let is_in_an_escape = path[end - 2..end].contains(&b'%');
        let is_a_continuation = matches!(path[end..], [b'%', b'8' | b'9' | b'A' | b'B', ..]);
        !is_in_an_escape && !is_a_continuation
    };
    let room = MAX_KEY_BYTES - HASH_SUFFIX_BYTES;
    let longest_character = "%F0%9F%98%80".len();
    let end = (room - longest_character..=room).rfind(starts_a_character);
    let start = &path[..end.unwrap_or(room)];
    [start, b"~", short_hash(path).as_bytes()].concat()
}
