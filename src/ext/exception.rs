//! `Tally\Exception`, and how an error reaches the caller.

use super::php;
use crate::error::{Code, Error};
use ext_php_rs::builders::ClassBuilder;
use ext_php_rs::exception::throw_with_code;
use ext_php_rs::flags::ConstantFlags;
use ext_php_rs::zend::{ClassEntry, ce};
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

unsafe extern "C" {
    /// ext-php-rs knows none of SPL's classes.
    static spl_ce_RuntimeException: *const ClassEntry;
}

static CLASS: AtomicPtr<ClassEntry> = AtomicPtr::new(std::ptr::null_mut());

pub fn register() -> ext_php_rs::error::Result<()> {
    let mut class = ClassBuilder::new("Tally\\Exception")
        .extends((runtime_exception, "\\RuntimeException"))
        .registration(|class, _no_methods| CLASS.store(class, Relaxed));
    for &(name, code) in Code::CONSTANTS {
        class = class.constant(name, code as i64, &[], ConstantFlags::Public)?;
    }
    class.register()
}

fn runtime_exception() -> &'static ClassEntry {
    // SAFETY: SPL is part of every PHP, and starts before any module that is loaded from a file.
    unsafe { &*spl_ce_RuntimeException }
}

/// The caller's mistake is a `ValueError` that names the function, as those of PHP's own functions do.
#[cold]
pub fn raise(function: &str, error: &Error) {
    match error.code() {
        None => throw(ce::value_error(), 0, &format!("{function}(): {error}")),
        Some(code) => {
            // SAFETY: the class is registered before any function, and lives as long as the module.
            let class = unsafe { &*CLASS.load(Relaxed) };
            throw(class, code as i32, &error.to_string());
        }
    }
}

fn throw(class: &ClassEntry, code: i32, message: &str) {
    // It fails only for an abstract class or a zero byte.
    let _ = throw_with_code(class, code, &php::without_zero_bytes(message));
}
