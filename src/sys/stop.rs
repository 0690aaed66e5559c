//! Lets a command that runs until it is stopped finish its work first.
//!
//! It also makes such a command stop as the first process of a container, which gets only the signals that it handles.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// The official php-fpm images stop their containers with QUIT.
const SIGNALS: [libc::c_int; 3] = [libc::SIGTERM, libc::SIGINT, libc::SIGQUIT];

static IS_CAUGHT: AtomicBool = AtomicBool::new(false);
static IS_REQUESTED: AtomicBool = AtomicBool::new(false);

extern "C" fn note_request(_: libc::c_int) {
    IS_REQUESTED.store(true, Relaxed);
}

/// From now on, a signal to stop only ends a sleep and shows in [`is_requested`].
pub fn catch() {
    IS_CAUGHT.store(true, Relaxed);
    set_handler(note_request as *const () as libc::sighandler_t);
}

pub fn is_requested() -> bool {
    IS_REQUESTED.load(Relaxed)
}

/// To be called as the process ends, before the handler's code is unloaded.
pub fn remove_handler() {
    if IS_CAUGHT.swap(false, Relaxed) {
        set_handler(libc::SIG_IGN);
    }
}

fn set_handler(handler: libc::sighandler_t) {
    // SAFETY: all-zero is a valid `sigaction`, and the one handler only stores to an atomic.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        action.sa_sigaction = handler;
        action.sa_flags = libc::SA_RESTART;
        for signal in SIGNALS {
            libc::sigaction(signal, &action, std::ptr::null_mut());
        }
    }
}
