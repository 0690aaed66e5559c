//! Reads what PHP's `serialize` wrote. It builds nothing: objects and arrays are only stepped over.
//!
//! | Value | Written as |
//! | --- | --- |
//! | Null, boolean, integer, float | `N;` `b:1;` `i:7;` `d:0.5;` |
//! | String, case of an enum | `s:2:"hi";` `E:7:"Suit:Up";` |
//! | Array | `a:1:{KEY VALUE}`, where a key is written as an integer or a string |
//! | Object | `O:4:"User":1:{KEY VALUE}` |
//! | `Serializable` object | `C:4:"User":3:{abc}`, with any payload that the object chose |
//! | Reference to the value with this number | `R:2;` |
//! | The object with this number, once more | `r:2;` |
//!
//! Strings are not escaped. Only its length tells where one ends, so nothing can be found by searching.

mod cursor;
mod walk;

pub use cursor::Cursor;
pub use walk::Walk;

use std::ops::Range;

/// The error says what went wrong, as a clause about the session: "it goes on past its end".
pub type Parsed<T> = Result<T, &'static str>;

const MALFORMED: &str = "it is cut short or in an unknown format";
/// Just under 2^53, past which a float cannot hold every whole number.
const EXACT_FLOATS: f64 = 9e15;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Scalar<'a> {
    /// Missing or null.
    Nothing,
    Bool(bool),
    Int(i64),
    Float(f64),
    Text(&'a [u8]),
    /// An array or an object.
    Other,
}

impl Scalar<'_> {
    /// The value as an integer, however it was stored. A fraction, as from `microtime`, is cut off.
    pub fn whole(self) -> Option<i64> {
        match self {
            Self::Int(number) => Some(number),
            Self::Float(number) if number.abs() < EXACT_FLOATS => Some(number as i64),
            Self::Text(text) => str::from_utf8(text).ok()?.trim().parse().ok(),
            _ => None,
        }
    }
}

/// A value, and where it is written out. For a reference, that is where its target is.
#[derive(Debug, Clone)]
pub struct Located<'a> {
    pub value: Scalar<'a>,
    /// Of an array or an object, only the start is known.
    pub span: Range<usize>,
}

/// A key of an array or of the session, and where its value starts.
#[derive(Debug, Clone, Copy)]
pub struct Element<'a> {
    pub key: &'a [u8],
    pub start: usize,
}
