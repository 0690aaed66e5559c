//! The parser of php.ini, for other texts.

use super::bytes::Bytes;
use std::ffi::{CString, c_char};

/// Each name, with its value if its line has an `=`; or PHP's syntax error.
type Outcome = Result<Vec<(String, Option<String>)>, String>;

/// `c/ini_text.c` has the same struct.
#[repr(C)]
struct Listener<'a> {
    on_line: extern "C" fn(&mut Outcome, Bytes, Bytes),
    on_error: extern "C" fn(&mut Outcome, Bytes),
    outcome: &'a mut Outcome,
}

unsafe extern "C" {
    #[allow(improper_ctypes, reason = "C only passes the outcome on")]
    fn tally_parse_ini(text: *const c_char, listener: &mut Listener);
}

pub fn parse(text: &str) -> Outcome {
    // The scanner reads ahead, and counts on zeroes there.
    const READ_AHEAD: usize = 32;
    let text = CString::new(text).map_err(|_| "it has a zero byte")?;
    let mut padded = text.into_bytes();
    padded.resize(padded.len() + READ_AHEAD, 0);

    let mut outcome = Ok(Vec::new());
    let mut listener = Listener {
        on_line,
        on_error,
        outcome: &mut outcome,
    };
    // SAFETY: a C string that outlives the call.
    unsafe { tally_parse_ini(padded.as_ptr().cast(), &mut listener) };
    outcome
}

extern "C" fn on_line(outcome: &mut Outcome, name: Bytes, value: Bytes) {
    if let Ok(lines) = outcome {
        lines.push((text_of(name).unwrap_or_default(), text_of(value)));
    }
}

/// The message holds no secret: PHP names the tokens that it met, and never their text.
extern "C" fn on_error(outcome: &mut Outcome, message: Bytes) {
    let message = text_of(message).unwrap_or_default();
    *outcome = Err(message.trim_end().replace(" in Unknown", ""));
}

fn text_of(bytes: Bytes) -> Option<String> {
    if bytes.start.is_null() {
        return None;
    }
    // SAFETY: it is one of PHP's strings, which lasts as long as the callback.
    let bytes = unsafe { std::slice::from_raw_parts(bytes.start, bytes.length) };
    Some(String::from_utf8_lossy(bytes).into_owned())
}
