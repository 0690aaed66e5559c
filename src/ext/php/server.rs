//! The request's variables, as `$_SERVER` has them. The work is in `c/server.c`.

use super::bytes::Bytes;
use ext_php_rs::types::ZendHashTable;
use std::ffi::{CStr, c_char};

unsafe extern "C" {
    fn tally_server_variable(given: Option<&ZendHashTable>, name: *const c_char) -> Bytes;
}

/// From `given`, or else from the request. None unless it is a string.
///
/// # Safety
///
/// The text must be let go before the application's code runs again, which may change `$_SERVER`.
pub unsafe fn variable<'a>(given: Option<&'a ZendHashTable>, name: &CStr) -> Option<&'a [u8]> {
    // SAFETY: the name is a C string, and the answer is null or valid for as long as the caller keeps it.
    unsafe {
        let text = tally_server_variable(given, name.as_ptr());
        (!text.start.is_null()).then(|| std::slice::from_raw_parts(text.start, text.length))
    }
}
