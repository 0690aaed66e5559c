//! The three layouts that `session.serialize_handler` can name, and how to tell them apart.

use crate::features::members::session::serialized::{Cursor, Parsed, Walk};

/// In `php_binary`, PHP 5 set the top bit of a key's length to say that the key had no value.
const LENGTH_BITS: u8 = 0x7f;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Layout {
    /// Each key, a `|` and its value: `hits|i:5;`.
    Php,
    /// One byte for each key's length, the key and its value: `\x04hitsi:5;`.
    PhpBinary,
    /// One array: `a:1:{s:4:"hits";i:5;}`.
    PhpSerialize,
}

impl Layout {
    /// Cron's ini may name another serializer than the site's, so the bytes have to tell. Only the first key and the
    /// head of its value are looked at: the application chose that key, while all that follows may be a visitor's text.
    pub fn of(bytes: &[u8]) -> Parsed<Self> {
        if bytes.is_empty() {
            return Ok(Self::Php);
        }
        if Walk::new(Cursor::new(bytes)).open_array().is_ok() {
            return Ok(Self::PhpSerialize);
        }
        let as_php = Self::Php.start_of_first_value(bytes);
        let as_binary = Self::PhpBinary.start_of_first_value(bytes);
        match (as_php, as_binary) {
            // A long first key of one layout can reach into the values of the other, so the shorter key wins.
            (Some(php), Some(binary)) if binary < php => Ok(Self::PhpBinary),
            (Some(_), _) => Ok(Self::Php),
            (None, Some(_)) => Ok(Self::PhpBinary),
            (None, None) => Err("it is in none of the formats php, php_binary and php_serialize"),
        }
    }

    /// None unless the bytes begin with a likely key and a value in this layout.
    fn start_of_first_value(self, bytes: &[u8]) -> Option<usize> {
        if self == Self::PhpBinary && *bytes.first()? > LENGTH_BITS {
            return None;
        }
        let mut cursor = Cursor::new(bytes);
        let key = self.key(&mut cursor).ok()?;
        (is_name(key) && cursor.is_at_first_value()).then_some(cursor.position())
    }

    /// Reads one of the session's own keys.
    pub fn key<'a>(self, cursor: &mut Cursor<'a>) -> Parsed<&'a [u8]> {
        match self {
            Self::Php => cursor.until(b'|'),
            Self::PhpBinary => {
                let length = cursor.take(1)?[0] & LENGTH_BITS;
                cursor.take(length.into())
            }
            Self::PhpSerialize => cursor.key(),
        }
    }
}

/// JSON, igbinary and msgpack all begin with something that no application would call a key.
fn is_name(key: &[u8]) -> bool {
    let first_piece = key.utf8_chunks().next();
    let starts_as_text = first_piece.is_none_or(|piece| !piece.valid().is_empty());
    let is_unlikely = |byte: &u8| byte.is_ascii_control() || *byte == b'"';
    starts_as_text && !key.iter().any(is_unlikely)
}
