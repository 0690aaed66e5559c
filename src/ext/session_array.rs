//! `$_SESSION`, as the move of a session's figures reads and changes it.

use super::call::{bytes_of, int_of};
use super::glue;
use crate::features::members::session::Scalar;
use crate::features::members::session::path::{Entries, Looked, Node, Shape};
use ext_php_rs::types::{ZendHashTable, Zval};

/// The result must be used before the application's code runs again, and before `set`.
pub fn entries<'a>() -> Entries<'a, &'a Zval> {
    // SAFETY: the pointer is null or `$_SESSION`, which only the application's code and `set` change.
    let session = unsafe { glue::tally_session().as_ref() };
    session.and_then(Zval::array).map_or(Vec::new(), entries_of)
}

/// Sets the value that these keys lead to.
pub fn set(keys: &[&str], number: i64) {
    let mut entry = glue::tally_session();
    for key in keys {
        // SAFETY: the entry is null or a value in `$_SESSION`, and the key is valid for the call.
        entry = unsafe { glue::tally_array_enter(entry, key.as_ptr(), key.len()) };
    }
    // SAFETY: as above.
    unsafe { glue::tally_assign(entry, number) };
}

fn entries_of(array: &ZendHashTable) -> Entries<'_, &Zval> {
    let mut entries = Vec::new();
    let mut walk = array.iter();
    while let Some((key, value)) = walk.next_zval() {
        let digits = || int_of(&key).unwrap_or(0).to_string().into_bytes();
        let key = bytes_of(&key).map_or_else(digits, <[u8]>::to_vec);
        entries.push((key.into(), value));
    }
    entries
}

impl<'a> Node<'a> for &'a Zval {
    fn shape(self) -> Looked<Shape<'a, Self>> {
        let value = self.dereference();
        if let Some(array) = value.array() {
            return Ok(Shape::Array(entries_of(array)));
        }
        let scalar = int_of(value)
            .map(Scalar::Int)
            .or(bytes_of(value).map(Scalar::Text))
            .or(value.double().map(Scalar::Float))
            .or(value.bool().map(Scalar::Bool))
            .or(value.is_null().then_some(Scalar::Nothing));
        Ok(scalar.map_or(Shape::Object, Shape::Scalar))
    }
}
