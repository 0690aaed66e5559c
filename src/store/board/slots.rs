//! Slots: the board's single words, each of one type. One that holds a time can serve as a timer.

use crate::store::format::{FIRST_SHARD_PAGE, header, overflow, shard};
use crate::store::words::Word;
use crate::store::{FitsWord, Store};
use crate::sys::atomic::AtomicU64;
use crate::time::{Seconds, UnixTime};
use std::marker::PhantomData;
use std::sync::atomic::Ordering::SeqCst;

/// Declares the slots of one module, and lists their numbers in `NUMBERS`, so that a clash can be found.
///
/// ```text
/// slots! {
///     /// When the next sweep is due.
///     SWEEP_AT: UnixTime = 50;
/// }
/// ```
#[macro_export]
macro_rules! slots {
    ($($(#[$doc:meta])* $name:ident: $type:ty = $number:literal;)*) => {
        $($(#[$doc])* pub const $name: $crate::store::Slot<$type> = $crate::store::Slot::numbered($number);)*
        pub const NUMBERS: &[u8] = &[$($number),*];
    };
}

/// A word of the board. It is 0 in a new store.
#[derive(Clone, Copy)]
pub struct Slot<T> {
    page: u32,
    /// Among the words of that page.
    pub(in crate::store) position: usize,
    holds: PhantomData<T>,
}

impl<T> Slot<T> {
    /// The number is part of the file format, and so is never given to another slot.
    pub const fn numbered(number: u8) -> Self {
        match number.checked_sub(header::SLOT_COUNT) {
            None => Self::in_header(header::SLOTS + number as usize),
            Some(beyond) => Self::in_overflow(overflow::SLOTS + beyond as usize),
        }
    }

    pub(super) const fn in_header(position: usize) -> Self {
        Self {
            page: 0,
            position,
            holds: PhantomData,
        }
    }

    pub(super) const fn in_overflow(word: usize) -> Self {
        Self {
            page: FIRST_SHARD_PAGE + (word / shard::OVERFLOW_WORDS) as u32,
            position: shard::OVERFLOW + word % shard::OVERFLOW_WORDS,
            holds: PhantomData,
        }
    }
}

impl Store {
    #[inline(always)]
    pub(super) fn word_of<T>(&self, slot: Slot<T>) -> &AtomicU64 {
        &self.fixed_page(slot.page)[slot.position]
    }

    #[inline(always)]
    pub fn get<T: FitsWord>(&self, slot: Slot<T>) -> T {
        T::from_word(self.word_of(slot).get())
    }

    pub fn set<T: FitsWord>(&self, slot: Slot<T>, value: T) {
        self.word_of(slot).put(value.to_word());
    }

    /// Sets a slot, and returns what it held.
    pub fn swap<T: FitsWord>(&self, slot: Slot<T>, value: T) -> T {
        T::from_word(self.word_of(slot).swap(value.to_word(), SeqCst))
    }

    pub fn add(&self, slot: Slot<u64>, count: u64) {
        self.word_of(slot).fetch_add(count, SeqCst);
    }

    /// Adds one, and returns the sum, which no other process gets.
    pub fn draw(&self, slot: Slot<u64>) -> u64 {
        self.word_of(slot).fetch_add(1, SeqCst).wrapping_add(1)
    }

    /// Sets bits in a slot, and returns what it held.
    pub fn set_bits(&self, slot: Slot<u64>, bits: u64) -> u64 {
        self.word_of(slot).fetch_or(bits, SeqCst)
    }

    pub fn clear_bits(&self, slot: Slot<u64>, bits: u64) {
        self.word_of(slot).fetch_and(!bits, SeqCst);
    }

    /// Whether a timer has run out. `longest` is the furthest ahead that it is ever set.
    #[inline(always)]
    pub fn is_due(&self, timer: Slot<UnixTime>, now: UnixTime, longest: Seconds) -> bool {
        has_run_out(self.get(timer), now, longest)
    }

    pub fn make_due(&self, timer: Slot<UnixTime>) {
        self.bring_forward(timer, UnixTime::EPOCH);
    }

    /// Brings a timer forward to `time`, if it is set later.
    pub fn bring_forward(&self, timer: Slot<UnixTime>, time: UnixTime) {
        self.word_of(timer).fetch_min(time.to_word(), SeqCst);
    }

    /// True for the one process that finds the timer run out and sets it `interval` ahead.
    pub fn claim(&self, timer: Slot<UnixTime>, now: UnixTime, interval: Seconds) -> bool {
        let time = self.get(timer);
        if !has_run_out(time, now, interval) {
            return false;
        }
        let next = now + interval;
        self.word_of(timer)
            .compare_exchange(time.to_word(), next.to_word(), SeqCst, SeqCst)
            .is_ok()
    }
}

/// A timer that is set further ahead than `longest` shows that the clock has stepped back, and has run out too.
#[inline(always)]
pub(super) fn has_run_out(time: UnixTime, now: UnixTime, longest: Seconds) -> bool {
    // For a process that read the clock just before another set the timer.
    const SLACK: Seconds = Seconds(1);
    time <= now || time > now + (longest + SLACK)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_timer_runs_out_at_its_time_or_when_the_clock_has_stepped_back() {
        let time = UnixTime(1000);
        let has_run_out_at = |now| has_run_out(time, UnixTime(now), Seconds(60));
        assert_eq!(
            [938, 939, 999, 1000].map(has_run_out_at),
            [true, false, false, true]
        );
    }
}
