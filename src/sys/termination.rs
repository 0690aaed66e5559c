//! Lets a process do one last job when a signal would kill it. It then dies of that signal, as it would have.
//!
//! A handler may strike in the middle of anything, so the job is done by a thread that has been waiting for it.

use super::thread;
use rustix::io::Errno;
use rustix::thread::futex::{self, Flags, Timespec};
use std::ffi::c_int;
use std::io;
use std::panic::catch_unwind;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

const NONE: u32 = 0;
/// Most jobs are over by then, so the process dies where the signal found it. If not, the handler may be sitting on a
/// lock that the job needs. It lets go well before the store would take it for a stopped process.
const MAX_WAIT_IN_HANDLER: Timespec = Timespec {
    tv_sec: 0,
    tv_nsec: 200_000_000,
};

/// For a process that outlives its signal. Together they cover the 30 s after which Kubernetes kills it.
const REPEAT_EVERY: Timespec = Timespec {
    tv_sec: 0,
    tv_nsec: 200_000_000,
};
const MAX_REPEATS: u32 = 150;

/// The signal that the process is about to die of.
static PENDING: AtomicU32 = AtomicU32::new(NONE);
/// The process that has the thread. A forked child does not.
static PROCESS: AtomicU32 = AtomicU32::new(NONE);

/// Only the first call has an effect. The caller makes [`on_signal`] the handler. `until_killed` is repeated in a
/// process that outlives its signal.
pub fn prepare(last_job: fn(), until_killed: fn()) -> io::Result<()> {
    if has_the_thread() {
        return Ok(());
    }
    thread::start(move || {
        let mut repeats_left = 0;
        loop {
            let signal = await_signal((repeats_left > 0).then_some(&REPEAT_EVERY));
            if signal == NONE {
                let _ = catch_unwind(until_killed);
                repeats_left -= 1;
                continue;
            }
            let _ = catch_unwind(last_job);
            die_of(signal as c_int);
            // The first process of a container outlives a signal that it does not handle.
            set_pending(NONE);
            repeats_left = MAX_REPEATS;
        }
    })?;
    PROCESS.store(std::process::id(), SeqCst);
    Ok(())
}

/// Everything that this calls is an atomic or a bare system call, as a signal handler requires.
pub extern "C" fn on_signal(signal: c_int) {
    if !has_the_thread() {
        return die_of(signal);
    }
    set_pending(signal as u32);
    let longest = Some(&MAX_WAIT_IN_HANDLER);
    let _ = futex::wait(&PENDING, Flags::PRIVATE, signal as u32, longest);
}

/// Keeps the calling thread from doing anything more, if the process is about to die.
pub extern "C" fn halt_if_dying() {
    loop {
        let signal = PENDING.load(SeqCst);
        if signal == NONE || !has_the_thread() {
            return;
        }
        let _ = futex::wait(&PENDING, Flags::PRIVATE, signal, None);
    }
}

fn has_the_thread() -> bool {
    PROCESS.load(SeqCst) == std::process::id()
}

fn set_pending(signal: u32) {
    PENDING.store(signal, SeqCst);
    let _ = futex::wake(&PENDING, Flags::PRIVATE, i32::MAX as u32);
}

/// NONE if the time is up first.
fn await_signal(longest: Option<&Timespec>) -> u32 {
    loop {
        let outcome = futex::wait(&PENDING, Flags::PRIVATE, NONE, longest);
        let signal = PENDING.load(SeqCst);
        if signal != NONE || outcome == Err(Errno::TIMEDOUT) {
            return signal;
        }
    }
}

fn die_of(signal: c_int) {
    // SAFETY: all-zero is a valid `sigset_t`, and this thread's mask is put back.
    unsafe {
        let mut only: libc::sigset_t = std::mem::zeroed();
        let mut earlier: libc::sigset_t = std::mem::zeroed();
        libc::sigaddset(&mut only, signal);
        libc::signal(signal, libc::SIG_DFL);
        libc::pthread_sigmask(libc::SIG_UNBLOCK, &only, &mut earlier);
        libc::raise(signal);
        libc::pthread_sigmask(libc::SIG_SETMASK, &earlier, std::ptr::null_mut());
    }
}
