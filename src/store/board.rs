//! The board: single words and short texts in the header that processes share without a lock.
//!
//! They steer and report, and nothing recorded depends on them, so any value must be harmless.

use super::Store;
use super::erase::erase;
use super::format::{Kind, Word, halves, header, pair, read_bytes, words_of};
use crate::sys::lock::Held;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

/// The order is part of the file format: add at the end.
#[derive(Debug, Clone, Copy)]
pub enum Slot {
    /// Not 0 once the file has been deleted or replaced.
    Retired,
    PathCheckAt,
    CreatedAt,
    FlushAt,
    MailAt,
    ExpiryAt,
    /// The last week whose pages this host knows to have left `expirydata-live`.
    ExpiryWeek,
    PruneAt,
    /// Until this time a `tally flush --every` does the housekeeping.
    DaemonUntil,
    /// Until this time pages do not try the database.
    DatabaseRetryAt,
    DatabaseFailures,
    /// Which of the database's addresses answered last.
    DatabaseAddress,
    /// When a flush last wrote everything, and when one last began.
    FlushedAt,
    FlushTriedAt,
    FlushFailures,
    /// When the oldest unflushed delta was made, or 0.
    BacklogSince,
    /// Since when the automatic flush has been waiting for a busy server.
    BusySince,
    Faults,
    FaultAt,
    Refused,
    Repairs,
    MailsSent,
    DeltasDropped,
    RowsRejected,
    /// Not 0 while mail that this host queued in the database waits to be fetched.
    ClusterMail,
    ClusterUsed,
    /// A fingerprint of the settings that web requests use.
    WebSettings,
    TakeoverLogged,
    MailFailures,
    /// Part of the name of every cached read, so that a change drops them all.
    CacheGeneration,
    /// Until this time only an explicit flush tries a mail server that has failed.
    MailRetryAt,
    /// The host of pages that keeps timing out in this week's recheck.
    ExpirySilence,
    /// Until this time slices are longer, since a server that was answering needed more than one had.
    SliceStretchUntil,
    /// The position of the feature that the next slice flushes first.
    FlushFirst,
    /// When the store last could not take a call.
    RefusedAt,
    /// Not 0 while lines wait for a request whose log is heard.
    HasUnheardLines,
    /// When housekeeping next looks at the site's health.
    WatchAt,
    /// The last time that was trusted, and the machine's uptime and boot at that moment.
    TrustedTime,
    TrustedUptime,
    TrustedBoot,
    /// What the clock showed when a leap that is still distrusted was first seen, or 0.
    LeapSeenAt,
    /// How many seconds the host's clock was last seen to be ahead of the database's.
    ClockDifference,
    /// Not 0 once the time at which the store was made has been checked against the database's history.
    IsCreationChecked,
}

const LOG_SLOTS: usize = 48;
const LOG_SLOT_COUNT: usize = 32;
const FLUSH_MARKS: usize = LOG_SLOTS + LOG_SLOT_COUNT;
const _: () = assert!(header::SLOTS + FLUSH_MARKS + Kind::ALL.len() < header::TEXTS);

#[derive(Debug, Clone, Copy)]
pub enum Text {
    /// The database that the store belongs to, without credentials.
    Database,
    FlushError,
    MailError,
    Fault,
    DatabaseError,
}

impl Text {
    /// The texts that say what last went wrong.
    pub const MESSAGES: [Self; 4] = [
        Self::FlushError,
        Self::MailError,
        Self::Fault,
        Self::DatabaseError,
    ];
}

/// Work that one process at a time may do.
#[derive(Debug, Clone, Copy)]
pub enum Duty {
    Open,
    Flush,
    Mail,
    Expiry,
    Fetch,
}

/// Work on the database that a lock holds up together.
#[derive(Debug, Clone, Copy)]
pub enum Lane {
    /// What the database decides for all hosts.
    Decisions,
    /// Reads of the tables that this kind of delta goes to.
    Reads(Kind),
}

impl Lane {
    pub fn all() -> impl Iterator<Item = Self> {
        Kind::ALL
            .into_iter()
            .map(Self::Reads)
            .chain([Self::Decisions])
    }
}

const _: () = assert!(header::LANES + Kind::ALL.len() < header::SLOTS);
const _: () = assert!((Slot::LAST as usize) < LOG_SLOTS);

impl Slot {
    const LAST: Self = Self::IsCreationChecked;
}

impl Store {
    #[inline(always)]
    fn word(&self, slot: usize) -> &AtomicU64 {
        &self.header()[header::SLOTS + slot]
    }

    #[inline(always)]
    pub fn get(&self, slot: Slot) -> i64 {
        self.word(slot as usize).get() as i64
    }

    pub fn set(&self, slot: Slot, value: i64) {
        self.word(slot as usize).put(value as u64);
    }

    pub fn add(&self, slot: Slot, count: u64) {
        self.word(slot as usize).fetch_add(count, SeqCst);
    }

    /// Sets bits in a slot, and returns what it held.
    pub fn mark(&self, slot: Slot, bits: u64) -> u64 {
        self.word(slot as usize).fetch_or(bits, SeqCst)
    }

    /// Sets a slot and returns what it held.
    pub fn swap(&self, slot: Slot, value: i64) -> i64 {
        self.word(slot as usize).swap(value as u64, SeqCst) as i64
    }

    /// Brings a timer forward to `time`, if it is set later.
    pub fn advance(&self, slot: Slot, time: i64) {
        self.word(slot as usize).fetch_min(time as u64, SeqCst);
    }

    /// Whether a timer has run out. One set further ahead than `longest` shows a clock step, and has too.
    #[inline(always)]
    pub fn is_due(&self, slot: Slot, now: i64, longest: i64) -> bool {
        is_due(self.get(slot), now, longest)
    }

    /// True for the one process that finds the timer run out and sets it `interval` ahead.
    pub fn claim(&self, slot: Slot, now: i64, interval: i64) -> bool {
        claim(self.word(slot as usize), now, interval)
    }

    fn lane_word(&self, lane: Lane) -> &AtomicU64 {
        let position = match lane {
            Lane::Decisions => 0,
            Lane::Reads(kind) => kind as usize,
        };
        &self.header()[header::LANES + position]
    }

    /// 0 unless the lane's last work was held up.
    pub fn lane_retry_at(&self, lane: Lane) -> i64 {
        self.lane_word(lane).get() as i64
    }

    pub fn set_lane_retry_at(&self, lane: Lane, time: i64) {
        self.lane_word(lane).put(time as u64);
    }

    /// Like `claim`, for the lane's timer.
    pub fn claim_lane(&self, lane: Lane, now: i64, interval: i64) -> bool {
        claim(self.lane_word(lane), now, interval)
    }

    /// True once a minute for each `topic`, across all processes.
    pub fn claim_log(&self, topic: &str, now: i64) -> bool {
        let topic = self.key(topic.as_bytes()).hash as u32;
        let slots = (LOG_SLOTS..FLUSH_MARKS).map(|slot| (self.word(slot), self.word(slot).get()));
        let (old, recent): (Vec<_>, Vec<_>) =
            slots.partition(|slot| is_due(halves(slot.1).0.into(), now, 61));
        let take = |(word, held): &(&AtomicU64, u64)| {
            word.compare_exchange(*held, pair((now + 60) as u32, topic), SeqCst, SeqCst)
                .is_ok()
        };
        !recent.iter().any(|slot| halves(slot.1).1 == topic) && old.first().is_some_and(take)
    }

    /// Changes before a batch of this kind is written, and again before it is acknowledged.
    pub fn flush_mark(&self, kind: Kind) -> u64 {
        self.word(FLUSH_MARKS + kind as usize).load(SeqCst)
    }

    pub fn change_flush_mark(&self, kind: Kind) {
        self.word(FLUSH_MARKS + kind as usize)
            .store(crate::sys::random(), SeqCst);
    }

    fn text_words(&self, text: Text) -> &[AtomicU64] {
        &self.header()[header::TEXTS + text as usize * header::TEXT_WORDS..][..header::TEXT_WORDS]
    }

    pub fn text(&self, text: Text) -> String {
        let (words, mut bytes) = (self.text_words(text), Vec::new());
        read_bytes(&words[1..], words[0].get() as usize, &mut bytes);
        String::from_utf8_lossy(&bytes).into_owned()
    }

    /// Keeps the first 600 bytes.
    pub fn set_text(&self, text: Text, value: &str) {
        let words = self.text_words(text);
        words[1..]
            .iter()
            .zip(words_of(value.as_bytes()))
            .for_each(|(word, value)| word.put(value));
        words[0].put(value.len() as u64);
        self.erase_end_of(text);
    }

    /// What a longer text has left behind the present one.
    fn erase_end_of(&self, text: Text) {
        let words = self.text_words(text);
        let in_use = (words[0].get() as usize).div_ceil(8);
        erase(words[1..].get(in_use..).unwrap_or_default());
    }

    pub(super) fn erase_ends_of_texts(&self) {
        for text in Text::MESSAGES {
            self.erase_end_of(text);
        }
    }

    /// Waits up to `wait` for the duty. It ends when the result is dropped or the process dies.
    pub fn hold(&self, duty: Duty, wait: Duration) -> Option<Held<'_>> {
        self.token.hold(duty as u64, wait)
    }
}

#[inline(always)]
fn is_due(time: i64, now: i64, longest: i64) -> bool {
    time <= now || time > now.saturating_add(longest)
}

fn claim(timer: &AtomicU64, now: i64, interval: i64) -> bool {
    let time = timer.get();
    // A second's slack, for a process that read the clock just before another set the timer.
    is_due(time as i64, now, interval + 1)
        && timer
            .compare_exchange(time, (now + interval) as u64, SeqCst, SeqCst)
            .is_ok()
}
