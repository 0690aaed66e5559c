//! A file mapped shared, seen as pages of atomic words.
//!
//! Other processes write to the same memory, so it is only ever touched through atomics. A file that is
//! truncated, or cannot be written back, raises SIGBUS; the handler here puts a private page of zeroes in
//! its place and counts a disturbance, so the call fails instead of the worker.

use memmap2::{MmapOptions, MmapRaw};
use rustix::fs::{FallocateFlags, OFlags, fallocate, fcntl_setfl};
use rustix::io::{Errno, retry_on_intr};
use std::cell::{Cell, RefCell};
use std::fs::File;
use std::io::{self, Write};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::SeqCst};

pub const PAGE_BYTES: usize = 4096;
pub const PAGE_WORDS: usize = PAGE_BYTES / 8;
pub type Page = [AtomicU64; PAGE_WORDS];

pub struct Mapping {
    file: File,
    base: Cell<*const Page>,
    /// Never more than the file held when it was last measured, nor more than is mapped.
    pages: Cell<u32>,
    /// The last is current. Earlier ones stay, since pages borrowed from them may still be in use.
    views: RefCell<Vec<View>>,
    reserve: u32,
}

impl Mapping {
    /// Takes address space for `reserve` pages, so that growth up to there needs no new mapping.
    pub fn new(file: File, reserve: u32) -> io::Result<Self> {
        let mapping = Self {
            file,
            base: Cell::new(std::ptr::null()),
            pages: Cell::new(0),
            views: RefCell::default(),
            reserve,
        };
        mapping.measure()?;
        Ok(mapping)
    }

    pub fn file(&self) -> &File {
        &self.file
    }

    pub fn pages(&self) -> u32 {
        self.pages.get()
    }

    #[inline(always)]
    pub fn page(&self, number: u32) -> Option<&Page> {
        // SAFETY: the page lies inside a view, views live as long as `self`, and any bits are a valid atomic.
        (number < self.pages.get()).then(|| unsafe { &*self.base.get().add(number as usize) })
    }

    /// Whether any page has been replaced after a SIGBUS.
    pub fn has_failed(&self) -> bool {
        self.views
            .borrow()
            .iter()
            .any(|view| FAILED[view.slot].load(SeqCst))
    }

    /// Catches up with the file's length.
    pub fn measure(&self) -> io::Result<u32> {
        let pages = u32::try_from(self.file.metadata()?.len() / PAGE_BYTES as u64)
            .map_err(io::Error::other)?;
        let mut views = self.views.borrow_mut();
        if views
            .last()
            .is_none_or(|view| view.map.len() < pages as usize * PAGE_BYTES)
        {
            let span = if pages > self.reserve {
                pages as usize * 2
            } else {
                self.reserve as usize
            };
            let view = View::new(&self.file, span * PAGE_BYTES)?;
            self.base.set(view.map.as_ptr().cast());
            views.push(view);
        }
        self.pages.set(pages);
        Ok(pages)
    }

    /// Reserves disk blocks for the pages `from..to`, so that touching them cannot fail for want of room.
    pub fn extend(&self, from: u32, to: u32) -> io::Result<u32> {
        let bytes = |pages: u32| u64::from(pages) * PAGE_BYTES as u64;
        let most = rustix::process::getrlimit(rustix::process::Resource::Fsize).current;
        if most.is_some_and(|most| bytes(to) > most) {
            return Err(io::ErrorKind::FileTooLarge.into()); // The kernel would answer with SIGXFSZ.
        }
        let flags = FallocateFlags::empty();
        match retry_on_intr(|| fallocate(&self.file, flags, bytes(from), bytes(to - from))) {
            Err(Errno::OPNOTSUPP | Errno::NOSYS | Errno::INVAL) => self.append_zeroes(bytes(to))?,
            outcome => outcome?,
        }
        self.measure()
    }

    /// For a file system that cannot reserve blocks. The C library would write a zero into each block instead,
    /// and could so undo what another process has just put there. An append touches nothing that is in use.
    fn append_zeroes(&self, length: u64) -> io::Result<()> {
        // Processes that append at once overshoot by a piece each at most.
        let piece = vec![0; 16 * PAGE_BYTES];
        fcntl_setfl(&self.file, OFlags::APPEND)?;
        loop {
            let missing = length.saturating_sub(self.file.metadata()?.len());
            if missing == 0 {
                return Ok(());
            }
            (&self.file).write_all(&piece[..piece.len().min(missing as usize)])?;
        }
    }
}

/// Start and length of each view, for the signal handler.
static GUARDED: [(AtomicUsize, AtomicUsize); 512] =
    [const { (AtomicUsize::new(0), AtomicUsize::new(0)) }; 512];
static FAILED: [AtomicBool; GUARDED.len()] = [const { AtomicBool::new(false) }; _];
static EARLIER_HANDLER: OnceLock<libc::sigaction> = OnceLock::new();

struct View {
    map: MmapRaw,
    slot: usize,
}

impl View {
    fn new(file: &File, bytes: usize) -> io::Result<Self> {
        EARLIER_HANDLER.get_or_init(install_handler);
        let map = MmapOptions::new().len(bytes).map_raw(file)?;
        // Read-ahead would bring in large folios, of which one written word dirties the whole.
        map.advise(memmap2::Advice::Random)?;
        let slot = GUARDED
            .iter()
            .position(|(start, _)| {
                start
                    .compare_exchange(0, map.as_ptr() as usize, SeqCst, SeqCst)
                    .is_ok()
            })
            .ok_or_else(|| io::Error::other("too many stores are open in this process"))?;
        FAILED[slot].store(false, SeqCst);
        GUARDED[slot].1.store(bytes, SeqCst);
        Ok(Self { map, slot })
    }
}

impl Drop for View {
    fn drop(&mut self) {
        GUARDED[self.slot].1.store(0, SeqCst);
        GUARDED[self.slot].0.store(0, SeqCst);
    }
}

fn install_handler() -> libc::sigaction {
    // SAFETY: all-zero is a valid `sigaction`, and the handler has the signature that SA_SIGINFO calls for.
    unsafe {
        let (mut ours, mut earlier): (libc::sigaction, libc::sigaction) = std::mem::zeroed();
        ours.sa_sigaction = on_bus_error as *const () as usize;
        ours.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
        libc::sigaction(libc::SIGBUS, &ours, &mut earlier);
        earlier
    }
}

/// Hands SIGBUS back to whoever had it. To be called before this library is unloaded.
pub fn remove_handler() {
    if let Some(earlier) = EARLIER_HANDLER.get() {
        // SAFETY: `earlier` came from the kernel.
        unsafe { libc::sigaction(libc::SIGBUS, earlier, std::ptr::null_mut()) };
    }
}

extern "C" fn on_bus_error(signal: i32, info: *mut libc::siginfo_t, _: *mut libc::c_void) {
    // SAFETY: the kernel passes a valid `info`. The page replaced lies inside one of our own views, and every
    // call made here is a bare system call.
    unsafe {
        let address = (*info).si_addr() as usize;
        if let Some(slot) = GUARDED
            .iter()
            .position(|(start, len)| address.wrapping_sub(start.load(SeqCst)) < len.load(SeqCst))
        {
            FAILED[slot].store(true, SeqCst);
            let size = libc::sysconf(libc::_SC_PAGESIZE) as usize;
            let flags = libc::MAP_FIXED | libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
            let page = (address & !(size - 1)) as *mut libc::c_void;
            if libc::mmap(page, size, libc::PROT_READ | libc::PROT_WRITE, flags, -1, 0) == page {
                return super::disturb();
            }
        }
        remove_handler();
        libc::raise(signal);
    }
}
