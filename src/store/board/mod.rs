//! The board: single words and short texts that processes share without a lock.
//!
//! They steer and report, and nothing recorded depends on them, so any value must be harmless.

mod slots;
mod texts;

pub use slots::Slot;
pub use texts::Text;

use super::format::{FORMAT_1_KINDS, header, overflow};
use super::words::{Word, halves, pair};
use super::{Kind, Store};
use crate::sys::lock::Held;
use crate::time::{Seconds, UnixTime};
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

/// A flush sequence counts in its high half. Its low half is the cache generation.
const SEQUENCE_STEP: u64 = 1 << 32;

/// Work that one process at a time may do.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct JobLock(u8);

impl JobLock {
    pub const OPEN: Self = Self::numbered(0);

    /// Releases that run side by side must agree on the number, so it is never given to another job lock.
    pub const fn numbered(number: u8) -> Self {
        assert!(number < 64, "job locks are numbered from 0 to 63");
        Self(number)
    }

    pub const fn number(self) -> u8 {
        self.0
    }
}

/// Work on the database that a lock holds up together.
#[derive(Debug, Clone, Copy)]
pub enum BackOffScope {
    /// What the database decides for all hosts.
    Decisions,
    /// Reads of the tables that this kind of delta goes to.
    Reads(Kind),
}

impl BackOffScope {
    pub fn all() -> impl Iterator<Item = Self> {
        Kind::all().map(Self::Reads).chain([Self::Decisions])
    }

    /// Until this time pages leave the scope alone. It is unset unless the scope's last work was held up.
    pub fn retry_at(self) -> Slot<UnixTime> {
        match self {
            Self::Decisions => Slot::in_header(header::BACK_OFF_SCOPES),
            Self::Reads(kind) => slot_of(kind, header::BACK_OFF_SCOPES, overflow::BACK_OFF_SCOPES),
        }
    }
}

fn flush_sequence_of(kind: Kind) -> Slot<u64> {
    slot_of(kind, header::FLUSH_SEQUENCES, overflow::FLUSH_SEQUENCES)
}

/// A kind's word in a table that begins in the header, and goes on in the overflow for the new kinds.
fn slot_of<T>(kind: Kind, in_header: usize, in_overflow: usize) -> Slot<T> {
    match kind.number().checked_sub(FORMAT_1_KINDS + 1) {
        None => Slot::in_header(in_header + usize::from(kind.number())),
        Some(among_new_kinds) => Slot::in_overflow(in_overflow + usize::from(among_new_kinds)),
    }
}

impl Store {
    /// Changes before a batch of this kind is written, before the cache is told of it, and before its deltas are removed.
    #[inline(always)]
    pub fn flush_sequence(&self, kind: Kind) -> u64 {
        self.word_of(flush_sequence_of(kind)).load(SeqCst)
    }

    /// It stays the same for as long as each of this host's changes to the kind's rows has been made in the cache too.
    #[inline(always)]
    pub fn cache_generation(&self, kind: Kind) -> u64 {
        self.flush_sequence(kind) % SEQUENCE_STEP
    }

    /// The cache generation stays.
    pub fn advance_flush_sequence(&self, kind: Kind) {
        self.add(flush_sequence_of(kind), SEQUENCE_STEP);
    }

    /// Changes the flush sequence and the cache generation, so that all cached entries about this kind count as missing.
    pub fn invalidate_cache(&self, kind: Kind) {
        self.swap(flush_sequence_of(kind), crate::sys::random());
    }

    pub fn invalidate_whole_cache(&self) {
        Kind::all().for_each(|kind| self.invalidate_cache(kind));
    }

    /// True once a minute for each `topic`, across all processes.
    ///
    /// Each of a few words holds the hash of a topic that was logged, and the time until which it is not logged again.
    pub fn claim_log(&self, topic: &str, now: UnixTime) -> bool {
        let topic = self.fingerprint(topic.as_bytes()) as u32;
        let mut first_free = None;
        for word in &self.header()[header::LOG_TOPICS..header::FLUSH_SEQUENCES] {
            let held = word.get();
            let (quiet_until, held_topic) = halves(held);
            if slots::has_run_out(UnixTime(quiet_until.into()), now, Seconds::MINUTE) {
                first_free = first_free.or(Some((word, held)));
            } else if held_topic == topic {
                return false;
            }
        }
        let Some((word, held)) = first_free else {
            return false;
        };
        let claimed = pair((now + Seconds::MINUTE).0 as u32, topic);
        word.compare_exchange(held, claimed, SeqCst, SeqCst).is_ok()
    }

    /// Waits up to `wait` for the job lock. It ends when the result is dropped or the process dies.
    pub fn hold(&self, job_lock: JobLock, wait: Duration) -> Option<Held<'_>> {
        self.token.hold(job_lock.0.into(), wait)
    }

    /// Like [`Self::hold`], for one of any number of job locks that are told apart by name.
    pub fn hold_named(&self, name: &[u8], wait: Duration) -> Option<Held<'_>> {
        // Far above the numbered job locks, and below the tokens.
        const FIRST: u64 = 1 << 60;
        self.token
            .hold(FIRST + self.fingerprint(name) % FIRST, wait)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::TestSite;

    #[test]
    fn every_slot_scope_and_flush_sequence_has_a_word_of_its_own_that_no_repair_touches() {
        let site = TestSite::new(&[]);
        let store = &site.store;
        let mut slots: Vec<Slot<u64>> = (0..=u8::MAX).map(Slot::numbered).collect();
        slots.extend(Kind::all().map(flush_sequence_of));
        for (value, &slot) in (1..).zip(&slots) {
            store.set(slot, value);
        }
        for (value, scope) in (1000..).zip(BackOffScope::all()) {
            store.set(scope.retry_at(), UnixTime(value));
        }

        store.repair().unwrap();
        assert_eq!(store.verify().unwrap(), (0, Vec::new()));
        for (value, &slot) in (1..).zip(&slots) {
            assert_eq!(store.get(slot), value);
        }
        for (value, scope) in (1000..).zip(BackOffScope::all()) {
            assert_eq!(store.get(scope.retry_at()), UnixTime(value));
        }
    }
}
