//! Reads and changes `$_SESSION`, for moving a member's statistics out of it.

use crate::ext::php::value::{bytes_of, int_of, keys_and_values};
use crate::features::members::session::Scalar;
use crate::features::members::session::path::{Entries, Node, SessionResult, Shape};
use ext_php_rs::types::{ZendHashTable, Zval};

unsafe extern "C" {
    safe fn tally_session() -> *mut Zval;
    fn tally_array_enter(array: *mut Zval, key: *const u8, length: usize) -> *mut Zval;
    fn tally_assign(element: *mut Zval, number: i64);
}

/// The result must be used before the application's code runs again, and before `set`.
pub fn entries<'a>() -> Entries<'a, &'a Zval> {
    // SAFETY: the pointer is null or `$_SESSION`, which only the application's code and `set` change.
    let session = unsafe { tally_session().as_ref() };
    session.and_then(Zval::array).map_or(Vec::new(), entries_of)
}

/// Sets the value that these keys lead to.
pub fn set(keys: &[&str], number: i64) {
    let mut element = tally_session();
    for key in keys {
        // SAFETY: the element is null or a value in `$_SESSION`, and the key is valid for the call.
        element = unsafe { tally_array_enter(element, key.as_ptr(), key.len()) };
    }
    // SAFETY: as above.
    unsafe { tally_assign(element, number) };
}

fn entries_of(array: &ZendHashTable) -> Entries<'_, &Zval> {
    let mut entries = Vec::new();
    for (key, value) in keys_and_values(array) {
        entries.push((key.bytes().into_owned().into(), value));
    }
    entries
}

impl<'a> Node<'a> for &'a Zval {
    fn shape(self) -> SessionResult<Shape<'a, Self>> {
        let value = self.dereference();
        let shape = if let Some(array) = value.array() {
            Shape::Array(entries_of(array))
        } else if let Some(number) = int_of(value) {
            Shape::Scalar(Scalar::Int(number))
        } else if let Some(text) = bytes_of(value) {
            Shape::Scalar(Scalar::Text(text))
        } else if let Some(number) = value.double() {
            Shape::Scalar(Scalar::Float(number))
        } else if let Some(flag) = value.bool() {
            Shape::Scalar(Scalar::Bool(flag))
        } else if value.is_null() {
            Shape::Scalar(Scalar::Nothing)
        } else {
            Shape::Object
        };
        Ok(shape)
    }
}
