//! The functions in `c/`, and safe ways to the simplest of them.

use ext_php_rs::types::Zval;
use ext_php_rs::zend::{ExecuteData, FunctionEntry};
use std::ffi::{CStr, CString, c_char};

unsafe extern "C" {
    pub static mut tally_settings_changed: bool;
    pub static mut tally_taken_over: u32;

    pub fn tally_coerce(argument: *mut Zval, number: u32, mask: u32) -> bool;
    pub fn tally_stringify(argument: *mut Zval) -> bool;
    pub safe fn tally_wrong_count(least: u32, most: u32);
    fn tally_value_error(message: *const c_char);
    fn tally_throw(message: *const c_char);
    fn tally_log(line: *const c_char);
    pub safe fn tally_watch_zone(on_change: extern "C" fn());
    pub safe fn tally_unwatch_zone();
    pub safe fn tally_watch_response(on_finish: extern "C" fn());
    pub safe fn tally_utc_offset(time: i64) -> i32;

    pub fn tally_register_functions(functions: *const FunctionEntry, module_type: i32) -> bool;
    pub fn tally_register_classes(verdict_methods: *const FunctionEntry);
    pub fn tally_register_legacy_classes(
        counter_methods: *const FunctionEntry,
        server_methods: *const FunctionEntry,
    );
    fn tally_register_setting(module: i32, name: *const c_char, value: *const c_char);
    pub safe fn tally_unregister_settings(module: i32);
    fn tally_setting(name: *const c_char) -> *const c_char;
    pub safe fn tally_install_takeover(with_admin_message: bool);
    pub safe fn tally_remove_takeover();
    fn tally_add_to_system_id(text: *const c_char);
    pub safe fn tally_remove_autoloader();
    safe fn tally_takeover_name(position: u32) -> *const c_char;

    pub safe fn tally_new_verdict(
        result: &mut Zval,
        allowed: bool,
        limit: i64,
        remaining: i64,
        retry_after: i64,
        degraded: bool,
    );
    pub fn tally_verdict_property(call: *const ExecuteData, position: u32) -> i64;

    safe fn tally_sapi() -> *const c_char;
    pub safe fn tally_has_client() -> bool;
    fn tally_call(name: *const c_char, result: *mut Zval) -> bool;
    pub safe fn tally_session() -> *mut Zval;
    pub fn tally_array_enter(array: *mut Zval, key: *const u8, length: usize) -> *mut Zval;
    pub fn tally_assign(entry: *mut Zval, number: i64);
}

fn c(text: &str) -> CString {
    CString::new(text.replace('\0', "\\0")).unwrap_or_default()
}

/// # Safety
/// `text` is null or a C string.
unsafe fn owned(text: *const c_char) -> String {
    if text.is_null() {
        String::new()
    } else {
        // SAFETY: the caller's promise.
        unsafe { CStr::from_ptr(text) }
            .to_string_lossy()
            .into_owned()
    }
}

pub fn value_error(message: &str) {
    // SAFETY: a C string that outlives the call.
    unsafe { tally_value_error(c(message).as_ptr()) }
}

pub fn throw(message: &str) {
    // SAFETY: a C string that outlives the call.
    unsafe { tally_throw(c(message).as_ptr()) }
}

pub fn log(message: &str) {
    // SAFETY: a C string that outlives the call.
    unsafe {
        tally_log(
            c(&format!(
                "tally: {}",
                message.replace(char::is_control, " ")
            ))
            .as_ptr(),
        )
    }
}

/// PHP keeps the definition's strings for as long as the module is loaded.
pub fn register_setting(module: i32, name: &str, default: &str) {
    // SAFETY: C strings that are never freed.
    unsafe { tally_register_setting(module, c(name).into_raw(), c(default).into_raw()) }
}

/// Any of PHP's settings. Empty if there is no such one.
pub fn setting(name: &str) -> String {
    // SAFETY: PHP returns null or a C string, which is copied at once.
    unsafe { owned(tally_setting(c(name).as_ptr())) }
}

pub fn sapi() -> String {
    // SAFETY: every SAPI has a static name.
    unsafe { owned(tally_sapi()) }
}

/// OPcache files its compiled scripts under that id.
pub fn add_to_system_id(text: &str) {
    // SAFETY: a C string that outlives the call.
    unsafe { tally_add_to_system_id(c(text).as_ptr()) }
}

pub fn takeover_name(position: u32) -> String {
    // SAFETY: a static C string for any position.
    unsafe { owned(tally_takeover_name(position)) }
}

/// Calls a PHP function, which may run the application's code. None if there is no such function.
pub fn call(name: &CStr) -> Option<Zval> {
    let mut result = Zval::null();
    // SAFETY: both pointers are valid for the call.
    unsafe { tally_call(name.as_ptr(), &raw mut result) }.then_some(result)
}
