//! Keeps a mapped file that fails from killing the process.
//!
//! A file that is truncated, or cannot be written back, raises SIGBUS when its memory is touched. Inside a guarded
//! range, the handler here puts a private page of zeroes in its place and counts a disturbance, so the call fails
//! instead of the worker. Any other SIGBUS goes to whoever handled it before.
//!
//! A signal handler may take no lock, so the ranges are a fixed table of atomics.

use std::io;
use std::ptr::null_mut;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize, Ordering::SeqCst};

/// A store that outgrows its view gets a second one.
const MAX_RANGES: usize = 2 * super::lock::MAX_TOKENS;
/// The start of a range that no guard holds.
const FREE: usize = 0;

static RANGES: [Range; MAX_RANGES] = [const { Range::free() }; MAX_RANGES];
/// Null while ours is not installed. None is ever freed, since a signal may be reading it.
static EARLIER_HANDLER: AtomicPtr<libc::sigaction> = AtomicPtr::new(null_mut());

struct Range {
    start: AtomicUsize,
    /// 0 until the rest is ready and again before the range is freed, so that no address lies in it then.
    bytes: AtomicUsize,
    has_failed: AtomicBool,
}

impl Range {
    const fn free() -> Self {
        Self {
            start: AtomicUsize::new(FREE),
            bytes: AtomicUsize::new(0),
            has_failed: AtomicBool::new(false),
        }
    }

    fn contains(&self, address: usize) -> bool {
        // An address before the start wraps round to an offset that is too large.
        let offset = address.wrapping_sub(self.start.load(SeqCst));
        offset < self.bytes.load(SeqCst)
    }
}

/// Guards a range of memory until it is dropped, which must be before that memory is unmapped.
pub(super) struct Guard {
    range: &'static Range,
}

impl Guard {
    pub fn new(start: *const u8, bytes: usize) -> io::Result<Self> {
        if EARLIER_HANDLER.load(SeqCst).is_null() {
            install_handler();
        }
        for range in &RANGES {
            let claim = range
                .start
                .compare_exchange(FREE, start as usize, SeqCst, SeqCst);
            if claim.is_ok() {
                range.has_failed.store(false, SeqCst);
                range.bytes.store(bytes, SeqCst);
                return Ok(Self { range });
            }
        }
        Err(io::Error::other("too many stores are open in this process"))
    }

    /// Whether any page of the range has been replaced.
    pub fn has_failed(&self) -> bool {
        self.range.has_failed.load(SeqCst)
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        self.range.bytes.store(0, SeqCst);
        self.range.start.store(FREE, SeqCst);
    }
}

/// Again after each [`remove_handler`], since a server may start PHP anew in the same process.
fn install_handler() {
    static INSTALLING: Mutex<()> = Mutex::new(());
    let _turn = INSTALLING.lock();
    if !EARLIER_HANDLER.load(SeqCst).is_null() {
        return;
    }
    // SAFETY: all-zero is a valid `sigaction`, and the handler has the signature that SA_SIGINFO calls for.
    let earlier = unsafe {
        let mut ours: libc::sigaction = std::mem::zeroed();
        let mut earlier: libc::sigaction = std::mem::zeroed();
        ours.sa_sigaction = on_bus_error as *const () as usize;
        ours.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
        libc::sigaction(libc::SIGBUS, &ours, &mut earlier);
        earlier
    };
    EARLIER_HANDLER.store(Box::leak(Box::new(earlier)), SeqCst);
}

/// Hands SIGBUS back to whoever had it. To be called before this library is unloaded.
pub fn remove_handler() {
    let earlier = EARLIER_HANDLER.swap(null_mut(), SeqCst);
    if !earlier.is_null() {
        // SAFETY: `earlier` came from the kernel.
        unsafe { libc::sigaction(libc::SIGBUS, earlier, null_mut()) };
    }
}

/// Everything that this calls is an atomic or a bare system call, as a signal handler requires.
extern "C" fn on_bus_error(signal: i32, info: *mut libc::siginfo_t, _: *mut libc::c_void) {
    // SAFETY: the kernel passes a valid `info`.
    let address = unsafe { (*info).si_addr() } as usize;
    if let Some(range) = RANGES.iter().find(|range| range.contains(address)) {
        range.has_failed.store(true, SeqCst);
        // SAFETY: the address lies in a guarded range, which is one of our own mappings.
        if unsafe { replace_page_at(address) }.is_ok() {
            super::disturb();
            return;
        }
    }
    remove_handler();
    // SAFETY: it takes no pointer.
    unsafe { libc::raise(signal) };
}

/// Maps a private page of zeroes over the one that holds `address`.
///
/// # Safety
/// That page must belong to a mapping that is only touched through atomics.
unsafe fn replace_page_at(address: usize) -> io::Result<()> {
    // SAFETY: it takes no pointer.
    let page_bytes = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
    let page = (address - address % page_bytes) as *mut libc::c_void;
    let access = libc::PROT_READ | libc::PROT_WRITE;
    let flags = libc::MAP_FIXED | libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
    // SAFETY: the caller vouches for the page, and any bits are a valid atomic.
    let mapped = unsafe { libc::mmap(page, page_bytes, access, flags, -1, 0) };
    if mapped != page {
        return Err(io::Error::last_os_error());
    }
    Ok(())
}
