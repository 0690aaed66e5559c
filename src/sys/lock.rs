//! Locks between processes that survive the death of their holder.
//!
//! Each process, or each of its threads, draws a random token and holds an open-file-description lock on that byte of
//! the store file.
//! A lock word is taken by swapping the token in. A waiter asks the kernel whether the holder's byte is still
//! locked, which works across PID namespaces, C libraries and reboots, where robust mutexes do not.

use super::atomic::{AtomicU64, pause};
use super::clock::Deadline;
use crate::error::{Error, Result};
use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::fd::{AsRawFd, IntoRawFd, RawFd};
use std::sync::Once;
use std::sync::atomic::Ordering::{Acquire, Relaxed, SeqCst};
use std::sync::atomic::{AtomicI32, AtomicU32};
use std::time::{Duration, Instant};

/// The tokens of all releases. The bytes below these are free for job locks.
pub const ALL_TOKENS: Range<u64> = 1 << 61..1 << 62;
/// Those that this release draws from.
pub const OUR_TOKENS: Range<u64> = ALL_TOKENS.end - (1 << 44)..ALL_TOKENS.end;
/// The lock word of a shard that nobody holds.
pub const UNLOCKED: u64 = 0;
/// No process has this token, so the next to lock takes over as from the dead.
pub const ABANDONED: u64 = 1;
/// Set in a lock word once someone has waited out its holder, so that nobody else has to. Unlocking clears it.
const STUCK: u64 = 1 << 63;
/// Long enough for a holder that the scheduler or a CPU quota has put aside.
const MAX_HOLD: Duration = Duration::from_millis(500);

/// In one process. Each of a server's threads has a token for each site that it has served.
pub(super) const MAX_TOKENS: usize = 4096;

/// Descriptors that a forked child closes at once. It would otherwise keep its parent's token alive.
static DESCRIPTORS: [AtomicI32; MAX_TOKENS] = [const { AtomicI32::new(-1) }; _];
static FORKS: AtomicU32 = AtomicU32::new(0);

extern "C" fn in_forked_child() {
    for descriptor in &DESCRIPTORS {
        let fd = descriptor.load(SeqCst);
        if fd >= 0 {
            descriptor.store(-1, SeqCst);
            // SAFETY: the `Token` that owned it sees the fork and no longer uses it.
            unsafe { libc::close(fd) };
        }
    }
    FORKS.fetch_add(1, SeqCst);
    super::disturb();
}

/// Of a kernel lock. Read locks go together, and a write lock goes with no other.
#[derive(Clone, Copy)]
enum Mode {
    Read = libc::F_RDLCK as isize,
    Write = libc::F_WRLCK as isize,
    Unlock = libc::F_UNLCK as isize,
}

fn byte(number: u64) -> Range<u64> {
    number..number + 1
}

#[derive(PartialEq, Eq)]
pub enum Taken {
    Free,
    /// The holder died, perhaps halfway through a change.
    FromTheDead,
}

/// One thread's presence in a store.
pub struct Token {
    value: u64,
    /// Of its descriptor in `DESCRIPTORS`.
    position: usize,
    /// The count of forks when it was made. In a child, the descriptor is closed.
    forks: u32,
}

impl Token {
    /// `file` must be a description of its own that is never mapped, since a mapping keeps its locks alive.
    pub fn new(file: File) -> io::Result<Self> {
        static AT_FORK: Once = Once::new();
        AT_FORK.call_once(|| {
            // SAFETY: the handler only closes descriptors and touches atomics.
            unsafe { libc::pthread_atfork(None, None, Some(in_forked_child)) };
        });
        let fd = file.as_raw_fd();
        let position = DESCRIPTORS
            .iter()
            .position(|place| place.compare_exchange(-1, fd, SeqCst, SeqCst).is_ok())
            .ok_or_else(|| io::Error::other("too many stores are open in this process"))?;
        let _ = file.into_raw_fd(); // `DESCRIPTORS` owns it now.
        Ok(Self {
            value: OUR_TOKENS.start + super::random() % (OUR_TOKENS.end - OUR_TOKENS.start),
            position,
            forks: FORKS.load(SeqCst),
        })
    }

    /// From here on the others see this process as alive.
    pub fn announce(&self) -> io::Result<()> {
        self.set_lock(Mode::Read, byte(self.value))
    }

    pub fn is_alone(&self) -> bool {
        !self.would_conflict(Mode::Write, ALL_TOKENS)
    }

    /// Whether another process holds a write lock on any of these bytes.
    pub fn is_write_locked(&self, bytes: Range<u64>) -> bool {
        self.would_conflict(Mode::Read, bytes)
    }

    /// The lock lasts as long as this token. False if a write lock is in the way.
    pub fn read_lock(&self, bytes: Range<u64>) -> bool {
        self.set_lock(Mode::Read, bytes).is_ok()
    }

    #[inline(always)]
    pub fn try_lock(&self, word: &AtomicU64) -> bool {
        word.compare_exchange(UNLOCKED, self.value, Acquire, Relaxed)
            .is_ok()
    }

    #[inline(always)]
    pub fn lock(&self, word: &AtomicU64) -> Result<Taken> {
        // A plain look first: a swap that fails would still take the cache line from the holder.
        if word.load(Relaxed) == UNLOCKED && self.try_lock(word) {
            Ok(Taken::Free)
        } else {
            self.contend(word)
        }
    }

    #[cold]
    fn contend(&self, word: &AtomicU64) -> Result<Taken> {
        let start = Instant::now();
        let mut last_holder = UNLOCKED;
        let mut held_since = start;
        loop {
            if self.spin_for(word) {
                return Ok(Taken::Free);
            }
            let holder = word.load(Relaxed);
            let is_alive = self.is_alive(holder & !STUCK);
            if !is_alive
                && word
                    .compare_exchange(holder, self.value, Acquire, Relaxed)
                    .is_ok()
            {
                return Ok(match holder {
                    UNLOCKED => Taken::Free,
                    _ => Taken::FromTheDead,
                });
            }
            if holder != last_holder {
                last_holder = holder;
                held_since = Instant::now();
            }
            if is_alive && (holder & STUCK != 0 || held_since.elapsed() > MAX_HOLD) {
                let _ = word.compare_exchange(holder, holder | STUCK, Relaxed, Relaxed);
                return Err(Error::Stuck);
            }
            // The lock keeps changing hands, and this process never gets its turn.
            if start.elapsed() > MAX_HOLD * 4 {
                return Err(Error::Stuck);
            }
            std::thread::sleep((start.elapsed() / 8).min(Duration::from_millis(2)));
        }
    }

    /// Tries for the lock for some microseconds. Long pauses leave the cache line with the holder, which gets more done
    /// than fair turns would.
    fn spin_for(&self, word: &AtomicU64) -> bool {
        const TRIES: u32 = 12;
        const PAUSES_A_TRY: u32 = 64;
        for _ in 0..TRIES {
            pause(PAUSES_A_TRY);
            if word.load(Relaxed) == UNLOCKED && self.try_lock(word) {
                return true;
            }
        }
        false
    }

    fn is_alive(&self, token: u64) -> bool {
        OUR_TOKENS.contains(&token) && self.would_conflict(Mode::Write, byte(token))
    }

    /// Takes the kernel's lock on one low byte of the file. The kernel releases it if this process dies.
    pub fn hold(&self, number: u64, wait: Duration) -> Option<Held<'_>> {
        let deadline = Deadline::after(wait);
        while self.set_lock(Mode::Write, byte(number)).is_err() {
            if deadline.passed() {
                return None;
            }
            std::thread::sleep(Duration::from_millis(1));
        }
        Some(Held {
            token: self,
            number,
        })
    }

    fn set_lock(&self, mode: Mode, bytes: Range<u64>) -> io::Result<()> {
        self.control(libc::F_OFD_SETLK, mode, bytes).map(drop)
    }

    /// Whether others hold a lock that stands in the way of this one.
    ///
    /// If the kernel will not say, the holder counts as alive: a wait is bounded, a wrong takeover is not.
    fn would_conflict(&self, mode: Mode, bytes: Range<u64>) -> bool {
        !matches!(
            self.control(libc::F_OFD_GETLK, mode, bytes),
            Ok(libc::F_UNLCK)
        )
    }

    /// Whether this process is a fork of the one that made the token.
    pub fn is_inherited(&self) -> bool {
        self.forks != FORKS.load(SeqCst)
    }

    fn descriptor(&self) -> Option<RawFd> {
        (!self.is_inherited()).then(|| DESCRIPTORS[self.position].load(SeqCst))
    }

    fn control(&self, command: i32, mode: Mode, bytes: Range<u64>) -> io::Result<i32> {
        let fd = self.descriptor().ok_or(io::ErrorKind::NotConnected)?;
        // SAFETY: all-zero is a valid `flock`, and the descriptor is this token's own.
        unsafe {
            let mut lock: libc::flock = std::mem::zeroed();
            lock.l_type = mode as i16;
            lock.l_start = bytes.start as i64;
            lock.l_len = (bytes.end - bytes.start) as i64;
            if libc::fcntl(fd, command, &mut lock) < 0 {
                return Err(io::Error::last_os_error());
            }
            Ok(lock.l_type.into())
        }
    }
}

impl Drop for Token {
    fn drop(&mut self) {
        if let Some(fd) = self.descriptor() {
            DESCRIPTORS[self.position].store(-1, SeqCst);
            // SAFETY: the descriptor is this token's own.
            unsafe { libc::close(fd) };
        }
    }
}

#[must_use]
pub struct Held<'a> {
    token: &'a Token,
    number: u64,
}

impl Drop for Held<'_> {
    fn drop(&mut self) {
        let _ = self.token.set_lock(Mode::Unlock, byte(self.number));
    }
}
