//! The operating system: files, mappings, locks, clocks and load. All unsafe code outside `ext` is here.
#![allow(unsafe_code)]

pub mod clock;
pub mod crash;
pub mod folder;
pub mod load;
pub mod lock;
pub mod mapping;
pub mod thread;

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

static DISTURBANCES: AtomicU64 = AtomicU64::new(0);

/// Changes when this process turns out to be a forked child, or a mapped file fails under it.
/// Whatever was opened before the change must be opened again.
#[inline(always)]
pub fn disturbances() -> u64 {
    DISTURBANCES.load(Relaxed)
}

fn disturb() {
    DISTURBANCES.fetch_add(1, Relaxed);
}

/// Straight from the kernel, so that forked workers and cloned hosts never draw the same values.
pub fn random() -> u64 {
    getrandom::u64().expect("Linux always has random bytes")
}

pub fn host_name() -> String {
    rustix::system::uname()
        .nodename()
        .to_string_lossy()
        .into_owned()
}

/// Empty where `/proc` is hidden.
pub fn boot_id() -> Vec<u8> {
    std::fs::read("/proc/sys/kernel/random/boot_id").unwrap_or_default()
}

/// Gets rid of a connection that a forked child inherited. Dropping it would say goodbye on the parent's behalf.
pub fn abandon(connection: impl std::os::fd::AsRawFd) {
    // SAFETY: the descriptor is owned by `connection`, which is forgotten and so never uses it again.
    unsafe { libc::close(connection.as_raw_fd()) };
    std::mem::forget(connection);
}

/// Ends a socket's traffic at once, so that dropping its owner cannot wait for the other side.
pub fn shut_down(connection: &impl std::os::fd::AsRawFd) {
    // SAFETY: a plain system call on a descriptor that `connection` keeps open.
    unsafe { libc::shutdown(connection.as_raw_fd(), libc::SHUT_RDWR) };
}
