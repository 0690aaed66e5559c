//! A short-lived thread in somebody else's process.

use super::clock::Deadline;
use std::io;
use std::ptr::null_mut;
use std::sync::Once;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::SeqCst};
use std::time::Duration;

const NAME: &str = "tally";

const MAX_WAIT_AT_EXIT: Duration = Duration::from_secs(1);

/// How many threads `exit` would wait for.
static AWAITED: AtomicU32 = AtomicU32::new(0);
static IS_ENDING: AtomicBool = AtomicBool::new(false);

/// Like [`start`], for work in a library that `exit` takes apart, as it does OpenSSL. The process then first waits a
/// moment for it, so the work should end soon after [`is_process_ending`].
pub fn start_awaited_at_exit(work: impl FnOnce() + Send + 'static) -> io::Result<()> {
    static AT_EXIT: Once = Once::new();
    AT_EXIT.call_once(|| {
        // SAFETY: the handlers only touch atomics and sleep, and `start` keeps their code loaded.
        unsafe {
            libc::atexit(await_threads);
            libc::pthread_atfork(None, None, Some(await_none_in_a_forked_child));
        }
    });
    let awaited = Awaited::new();
    start(move || {
        work();
        drop(awaited);
    })
}

pub fn is_process_ending() -> bool {
    IS_ENDING.load(SeqCst)
}

/// Counts in [`AWAITED`] for as long as it lives.
struct Awaited;

impl Awaited {
    fn new() -> Self {
        AWAITED.fetch_add(1, SeqCst);
        Self
    }
}

impl Drop for Awaited {
    fn drop(&mut self) {
        AWAITED.fetch_sub(1, SeqCst);
    }
}

extern "C" fn await_none_in_a_forked_child() {
    AWAITED.store(0, SeqCst);
}

extern "C" fn await_threads() {
    IS_ENDING.store(true, SeqCst);
    let deadline = Deadline::after(MAX_WAIT_AT_EXIT);
    while AWAITED.load(SeqCst) > 0 && !deadline.passed() {
        std::thread::sleep(Duration::from_millis(1));
    }
}

/// Runs `work` on a thread that nobody joins. It gets no signals, since PHP's handlers expect PHP's own thread.
pub fn start(work: impl FnOnce() + Send + 'static) -> io::Result<()> {
    static KEEP_LOADED: Once = Once::new();
    KEEP_LOADED.call_once(keep_this_library_loaded);
    // A thread starts with the signal mask of the one that creates it.
    let earlier = block_signals();
    let started = std::thread::Builder::new().name(NAME.into()).spawn(work);
    // SAFETY: the mask came from the kernel.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &earlier, null_mut()) };
    started.map(drop)
}

/// For this thread. Returns the mask that it had.
pub(super) fn block_signals() -> libc::sigset_t {
    // SAFETY: all-zero is a valid `sigset_t`.
    unsafe {
        let mut all: libc::sigset_t = std::mem::zeroed();
        let mut earlier: libc::sigset_t = std::mem::zeroed();
        libc::sigfillset(&mut all);
        // The kernel would kill the process for a failing store file, if the thread that met it had this blocked.
        libc::sigdelset(&mut all, libc::SIGBUS);
        libc::pthread_sigmask(libc::SIG_SETMASK, &all, &mut earlier);
        earlier
    }
}

/// Has `exit` call `handler`, though PHP unloads its extensions before that.
pub fn at_exit(handler: extern "C" fn()) {
    keep_this_library_loaded();
    // SAFETY: the handler's code stays loaded.
    unsafe { libc::atexit(handler) };
}

/// PHP unloads its extensions as it exits, which would pull the code from under a thread that is still running.
fn keep_this_library_loaded() {
    // SAFETY: all-zero is a valid `Dl_info`. `dlopen` only marks a library that is loaded already.
    unsafe {
        let mut about: libc::Dl_info = std::mem::zeroed();
        if libc::dladdr(keep_this_library_loaded as *const libc::c_void, &mut about) != 0 {
            libc::dlopen(
                about.dli_fname,
                libc::RTLD_LAZY | libc::RTLD_NOLOAD | libc::RTLD_NODELETE,
            );
        }
    }
}
