//! What kind of program PHP is running in.

use ext_php_rs::ffi::ext_php_rs_sapi_globals;
use ext_php_rs::zend::SapiModule;
use std::ffi::CStr;
use std::sync::LazyLock;

/// The built-in server, `cli-server`, is not among them.
const COMMAND_LINES: [&CStr; 3] = [c"cli", c"phpdbg", c"embed"];

#[inline]
pub fn is_command_line() -> bool {
    static IS_COMMAND_LINE: LazyLock<bool> = LazyLock::new(|| {
        // SAFETY: every SAPI has a static name.
        let name = unsafe { CStr::from_ptr(SapiModule::get().name) };
        COMMAND_LINES.contains(&name)
    });
    *IS_COMMAND_LINE
}

/// False on the command line, and while a server runs its preload script.
#[inline]
pub fn has_client() -> bool {
    // SAFETY: the globals live as long as the thread. `SapiGlobals::get` would add a lock to every request.
    let context = unsafe { (*ext_php_rs_sapi_globals()).server_context };
    !context.is_null()
}
