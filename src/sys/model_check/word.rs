//! The mock of `AtomicU64`. It goes to its shadow during a race, and otherwise to the file.

use super::shadows;
use std::sync::atomic::Ordering::{self, Relaxed};

#[repr(transparent)]
pub struct AtomicU64(std::sync::atomic::AtomicU64);

impl AtomicU64 {
    pub const fn new(value: u64) -> Self {
        Self(std::sync::atomic::AtomicU64::new(value))
    }

    pub fn load(&self, ordering: Ordering) -> u64 {
        match shadows::of(&self.0) {
            Some(shadow) => shadow.load(ordering),
            None => self.0.load(ordering),
        }
    }

    pub fn store(&self, value: u64, ordering: Ordering) {
        match shadows::of(&self.0) {
            Some(shadow) => shadow.store(value, ordering),
            None => self.0.store(value, ordering),
        }
    }

    pub fn compare_exchange(
        &self,
        expected: u64,
        value: u64,
        success: Ordering,
        failure: Ordering,
    ) -> Result<u64, u64> {
        match shadows::of(&self.0) {
            Some(shadow) => shadow.compare_exchange(expected, value, success, failure),
            None => self.0.compare_exchange(expected, value, success, failure),
        }
    }

    pub fn swap(&self, value: u64, ordering: Ordering) -> u64 {
        self.update(ordering, |_| value)
    }

    pub fn fetch_add(&self, value: u64, ordering: Ordering) -> u64 {
        self.update(ordering, |earlier| earlier.wrapping_add(value))
    }

    pub fn fetch_or(&self, value: u64, ordering: Ordering) -> u64 {
        self.update(ordering, |earlier| earlier | value)
    }

    pub fn fetch_and(&self, value: u64, ordering: Ordering) -> u64 {
        self.update(ordering, |earlier| earlier & value)
    }

    pub fn fetch_min(&self, value: u64, ordering: Ordering) -> u64 {
        self.update(ordering, |earlier| earlier.min(value))
    }

    pub fn fetch_max(&self, value: u64, ordering: Ordering) -> u64 {
        self.update(ordering, |earlier| earlier.max(value))
    }

    /// Returns what the word held. A try that fails is relaxed, so it orders no more than the one real operation would.
    fn update(&self, ordering: Ordering, change: impl Fn(u64) -> u64) -> u64 {
        let mut earlier = self.0.load(Relaxed);
        while let Err(held) = self.compare_exchange(earlier, change(earlier), ordering, Relaxed) {
            earlier = held;
        }
        earlier
    }
}

/// Lets the other side go on.
pub fn pause(_times: u32) {
    if shadows::is_racing() {
        loom::thread::yield_now();
    }
}
