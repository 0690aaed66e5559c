//! The binding: the only code that knows PHP. It converts arguments, calls a feature and converts the result.
//!
//! PHP runs one request at a time on one thread (thread-safe builds are refused in `c/engine.c`), and a fatal
//! error skips Rust's destructors. So nothing here calls the application's code while a feature is at work.
#![allow(unsafe_code)]

mod answer;
mod call;
mod functions;
mod glue;
mod legacy;
mod names;
mod request;
mod response;
mod sendmail;
mod session;
mod session_array;
mod signature;
mod state;

use crate::settings::DEFAULTS;
use ext_php_rs::flags::MethodFlags;
use ext_php_rs::prelude::*;
use ext_php_rs::zend::ModuleEntry;
use ext_php_rs::{info_table_end, info_table_row, info_table_start};
use names::Names;
use signature::table;

/// Runs once, as root under php-fpm and Apache, and with php.ini's values only. It opens nothing.
extern "C" fn start(module_type: i32, module: i32) -> i32 {
    std::panic::set_hook(Box::new(state::note_panic));
    for (name, default) in DEFAULTS {
        glue::register_setting(module, &format!("tally.{name}"), default);
    }
    glue::tally_watch_zone(state::zone_changed);
    glue::tally_watch_response(response::finishing);
    let names = Names::asked_for(&state::raw_settings());
    names.settle();
    let with_legacy_names = names != Names::None;
    let with_admin_message = names == Names::All;
    let legacy = legacy::FUNCTIONS
        .iter()
        .filter(|_| with_legacy_names)
        .chain(with_admin_message.then_some(&legacy::ADMIN_MESSAGE));
    let (public, plain) = (MethodFlags::Public, MethodFlags::empty());
    // SAFETY: this is MINIT, and the tables are never freed.
    unsafe {
        if !glue::tally_register_functions(
            table(functions::ALL.iter().chain(legacy), plain),
            module_type,
        ) {
            return -1;
        }
        glue::tally_register_classes(table(functions::VERDICT_METHODS.iter(), public));
        if with_legacy_names {
            let methods = |list: &'static [_]| table(list.iter(), public | MethodFlags::Static);
            glue::tally_register_legacy_classes(
                methods(legacy::COUNTER_METHODS),
                methods(legacy::SERVER_METHODS),
            );
            glue::tally_install_takeover(with_admin_message);
        }
    }
    0
}

/// php-fpm's workers never come here. Apache does on every reload, and then unloads the library.
extern "C" fn stop(_: i32, module: i32) -> i32 {
    state::close_all();
    glue::tally_unwatch_zone();
    glue::tally_remove_takeover();
    glue::tally_remove_autoloader();
    glue::tally_unregister_settings(module);
    crate::sys::mapping::remove_handler();
    crate::sys::stop::remove_handler();
    0
}

extern "C" fn info(_: *mut ModuleEntry) {
    let rows = std::panic::catch_unwind(|| {
        let settings = state::settings(state::raw_settings());
        let about = [
            ("Version", env!("CARGO_PKG_VERSION").into()),
            (
                "Store",
                settings.dir.join(&settings.site).display().to_string(),
            ),
        ];
        let problems = settings
            .problems
            .iter()
            .map(|problem| ("Problem", problem.clone()));
        about
            .into_iter()
            .chain(problems)
            .map(|(name, value)| (name.to_owned(), value))
            .chain(settings.shown())
            .collect()
    });
    info_table_start!();
    for (name, value) in rows.unwrap_or(Vec::<(String, String)>::new()) {
        let value = value.replace('\0', "");
        info_table_row!(name, value);
    }
    info_table_end!();
}

#[php_module]
pub fn module(module: ModuleBuilder) -> ModuleBuilder {
    module
        .startup_function(start)
        .shutdown_function(stop)
        .request_shutdown_function(request::end)
        .post_deactivate_function(request::clean_up)
        .info_function(info)
}
