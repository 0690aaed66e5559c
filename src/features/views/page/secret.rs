//! Masks what looks like a secret in a path: a random token, a session id or an e-mail address.

use crate::token::{self, Shape};
use percent_encoding::percent_decode;

/// No secret is shorter than `a@b.cc`.
const MIN_SECRET_BYTES: usize = 6;
/// After one of these, an id or a short random text is a secret too.
const HINTS: [&str; 15] = [
    "activat",
    "confirm",
    "forgot",
    "invit",
    "jsessionid",
    "login",
    "passw",
    "phpsessid",
    "recover",
    "sign-in",
    "sign_in",
    "signin",
    "token",
    "unsubscri",
    "verif",
];
/// These count only at the start of a word, unlike in `preset`.
const LEADING_HINTS: [&str; 7] = [
    "magic", "otp", "reset", "secret", "session", "sid=", "unlock",
];

/// None if there is nothing to mask. The path is in its normal spelling.
#[inline]
pub fn mask(path: &[u8]) -> Option<Vec<u8>> {
    let mut masked = Vec::new();
    let mut copied = 0;
    let mut next_start = 0;
    // Worked out at most once for each byte, and only if a segment depends on it.
    let (mut searched, mut has_hint) = (0, false);
    // Parameters, as in `;jsessionid=…`, count as segments.
    let boundaries = memchr::memchr3_iter(b'/', b';', b'&', path);
    for end in boundaries.chain([path.len()]) {
        let start = std::mem::replace(&mut next_start, end + 1);
        if end - start < MIN_SECRET_BYTES {
            continue;
        }
        let value_start = start + name_length(&path[start..end]);
        let value = &path[value_start..end];
        let placeholder = match token::shape_of(value) {
            _ if has_an_address(value) => ":email",
            Shape::Token => ":token",
            Shape::TokenAfterAHint => {
                // A path may have been escaped into one segment.
                let before = value_start + memchr::memmem::rfind(value, b"%2F").unwrap_or(0);
                has_hint = has_hint || has_a_hint(&path[searched..before]);
                searched = before;
                if !has_hint {
                    continue;
                }
                ":token"
            }
            Shape::Plain => continue,
        };
        masked.reserve(path.len() - copied);
        masked.extend_from_slice(&path[copied..value_start]);
        masked.extend_from_slice(placeholder.as_bytes());
        copied = end;
    }
    if copied == 0 {
        return None;
    }
    masked.extend_from_slice(&path[copied..]);
    Some(masked)
}

/// Of the `name=` with which a segment begins, or 0. An `=` that pads Base64 ends no name.
#[inline]
fn name_length(segment: &[u8]) -> usize {
    let is_of_a_name = |byte: &&u8| byte.is_ascii_alphabetic() || **byte == b'_';
    let letters = segment.iter().take(16).take_while(is_of_a_name).count();
    match segment[letters..] {
        [b'=', next, ..] if next != b'=' => letters + 1,
        _ => 0,
    }
}

/// A word also begins at a capital, as in `accountReset`.
fn has_a_hint(text: &[u8]) -> bool {
    let is_at = |at: usize, hint: &str| {
        let word = text[at..].get(..hint.len());
        word.is_some_and(|word| word.eq_ignore_ascii_case(hint.as_bytes()))
    };
    (0..text.len()).any(|at| {
        let begins_a_word =
            at == 0 || !text[at - 1].is_ascii_alphabetic() || text[at].is_ascii_uppercase();
        HINTS.iter().any(|hint| is_at(at, hint))
            || (begins_a_word && LEADING_HINTS.iter().any(|hint| is_at(at, hint)))
    })
}

/// Not a handle, as `@ann@social.example`, a version, as `lodash@4.17.21`, or an image, as `logo@2x.png`.
#[inline]
fn has_an_address(segment: &[u8]) -> bool {
    if memchr::memchr(b'.', segment).is_none() || memchr::memchr2(b'@', b'%', segment).is_none() {
        return false;
    }
    // A link that has passed through a redirect is often escaped twice.
    let once: Vec<u8> = percent_decode(segment).collect();
    let text = percent_decode(&once).decode_utf8_lossy();
    let Some((local, rest)) = text.split_once('@') else {
        return false;
    };
    let mut labels = rest.split('.');
    let is_a_density = matches!(labels.next().map(str::as_bytes), Some([b'1'..=b'4', b'x']));
    let is_a_domain =
        labels.any(|label| label.chars().take_while(|c| c.is_alphabetic()).count() >= 2);
    !local.is_empty() && is_a_domain && !is_a_density
}
