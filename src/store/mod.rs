//! The store: one file, mapped by every process of a site, that holds small records.
//!
//! - Records are the only truth. Indexes, chains and counts are derived, and `repair` rebuilds them.
//! - All changes are made in a `Step`, under one shard's lock, and happen wholly or not at all.
//! - What is read from the file is input: every position is checked and every loop is bounded.

mod blob;
mod board;
mod chain;
mod erase;
mod field;
mod format;
mod index;
mod kind;
mod open;
mod pages;
mod quick;
mod record;
mod repair;
mod room;
mod shard;
pub mod slot;
mod step;
mod torn;
mod verify;
mod words;

pub use blob::MOST_BLOB_BYTES;
pub use board::{Duty, Lane, Slot, Text};
pub use field::{Field, Fields, FitsWord, HasFields, Tail};
pub use format::{SHARDS, VERSION};
pub use kind::{Kind, KindInfo, Priority};
pub use open::{FILE_NAME, Opening};
pub use record::{Entry, Fate, Key, Record, with_bytes};
pub use room::Fullest;
pub use step::Step;
pub use words::{halves, pair};

use crate::error::{Error, Result};
use crate::sys::clock::Clock;
use crate::sys::lock::{Taken, Token};
use crate::sys::mapping::{Mapping, PAGE_BYTES, Page};
use rapidhash::v3::{RapidSecrets, rapidhash_v3_inline};
use siphasher::sip128::SipHasher13;
use std::cell::{Cell, RefCell};
use std::path::PathBuf;

pub struct Store {
    map: Mapping,
    token: Token,
    secrets: RapidSecrets,
    max_pages: u32,
    /// Those that this release has declared.
    kinds: &'static [KindInfo],
    /// For each kind, by its number.
    bookmarks: [Cell<quick::Bookmark>; format::KINDS as usize + 1],
    disturbances: u64,
    /// What repairs have found, until the caller takes it for the log.
    notices: RefCell<Vec<String>>,
    /// Decides what has lapsed.
    pub clock: Cell<Clock>,
    pub path: PathBuf,
}

impl Store {
    #[inline(always)]
    pub fn key<'k>(&self, bytes: &'k [u8]) -> Key<'k> {
        Key {
            bytes,
            hash: rapidhash_v3_inline::<true, true, false>(bytes, &self.secrets),
        }
    }

    /// A hash that differs from store to store.
    pub fn fingerprint(&self, bytes: &[u8]) -> u64 {
        self.key(bytes).hash
    }

    /// Can stand in for `bytes`: without this store's seed, nobody can choose two that have the same digest.
    pub fn digest(&self, bytes: &[u8]) -> [u8; 16] {
        let hasher = SipHasher13::new_with_keys(self.secrets.seed, self.secrets.secrets[0]);
        hasher.hash(bytes).as_bytes()
    }

    /// Runs `change` under the shard's lock. If it fails, or the process dies, nothing has changed.
    ///
    /// It may run twice, after room was reclaimed or damage repaired. It must not call PHP, wait for the
    /// network or start another step.
    #[inline(always)]
    pub fn step<'s, T>(
        &'s self,
        shard: usize,
        mut change: impl FnMut(&mut Step<'s>) -> Result<T>,
    ) -> Result<T> {
        let shard = self.shard(shard)?;
        let taken = self.token.lock(&shard.words[format::shard::LOCK])?;
        let mut step = Step::holding(shard);
        if taken == Taken::FromTheDead || shard.needs_repair() {
            shard.take_over()?;
        }
        let mut first = true;
        loop {
            match change(&mut step) {
                Ok(value) => return step.finish().map(|()| value),
                Err(error) => step.recover(error, std::mem::take(&mut first))?,
            }
        }
    }

    /// Copies of all records of a kind. Each shard is seen at one instant, but not all at the same one.
    pub fn entries(&self, kind: Kind) -> Result<Vec<Entry>> {
        let mut entries = Vec::new();
        for shard in self.shards_with(kind) {
            entries.append(&mut self.step(shard, |step| {
                Ok(step.all(kind)?.into_iter().map(Record::copy).collect())
            })?);
        }
        Ok(entries)
    }

    /// Copies of the records of a kind that have this key, sealed ones too.
    pub fn entries_of(&self, kind: Kind, key: &[u8]) -> Result<Vec<Entry>> {
        let key = self.key(key);
        self.step(key.shard(), |step| {
            Ok(step
                .with_key(key)?
                .into_iter()
                .filter(|r| r.is(kind))
                .map(Record::copy)
                .collect())
        })
    }

    /// The shards that may hold records of a kind, found without taking their locks.
    pub fn shards_with(&self, kind: Kind) -> impl Iterator<Item = usize> {
        (0..SHARDS)
            .filter(move |&number| self.shard(number).is_ok_and(|shard| shard.may_hold(kind)))
    }

    /// Whether there is a record of a kind. A shard that cannot be read may hold one.
    pub fn holds(&self, kind: Kind) -> bool {
        let is_empty = |shard| self.step(shard, |step| Ok(step.all(kind)?.is_empty()));
        self.shards_with(kind)
            .any(|shard| is_empty(shard) != Ok(true))
    }

    /// Reclaims what has lapsed, in every shard that can be locked.
    pub fn tidy(&self) {
        let now = self.clock.get().now().0;
        for number in
            (0..SHARDS).filter(|&number| self.shard(number).is_ok_and(|shard| shard.is_due(now)))
        {
            let _ = self.step(number, |step| step.shard.sweep(now));
        }
    }

    /// Makes everything written so far survive a power cut.
    pub fn sync(&self) -> Result<()> {
        #[cfg(feature = "crash-points")]
        crate::sys::crash::copy_at_sync(&self.path);
        self.map
            .file()
            .sync_data()
            .map_err(|cause| Error::file("sync", &self.path, cause))
    }

    /// The kinds that this release has declared.
    pub fn kinds(&self) -> &'static [KindInfo] {
        self.kinds
    }

    fn info(&self, kind: Kind) -> KindInfo {
        let declared = self.kinds.iter().find(|info| info.kind == kind);
        declared.copied().unwrap_or(KindInfo::unknown(kind))
    }

    pub fn take_notices(&self) -> Vec<String> {
        self.notices.take()
    }

    /// Whether a fork or a failing file has made this handle useless.
    #[inline(always)]
    pub fn is_disturbed(&self) -> bool {
        self.disturbances != crate::sys::disturbances()
    }

    pub fn has_file_failed(&self) -> bool {
        self.map.has_failed()
    }

    pub fn file_bytes(&self) -> u64 {
        u64::from(self.map.measure().unwrap_or(0)) * PAGE_BYTES as u64
    }

    #[inline(always)]
    fn page(&self, number: u32) -> Result<&Page> {
        match self.map.page(number) {
            Some(page) => Ok(page),
            None => self.new_page(number),
        }
    }

    /// A page that another process added since this one last looked.
    #[cold]
    fn new_page(&self, number: u32) -> Result<&Page> {
        self.measure()?;
        self.map
            .page(number)
            .ok_or(Error::Damaged("a page lies past the end of the file"))
    }

    fn measure(&self) -> Result<u32> {
        self.map
            .measure()
            .map_err(|cause| Error::file("map", &self.path, cause))
    }

    #[inline(always)]
    fn header(&self) -> &Page {
        static NONE: Page = [const { std::sync::atomic::AtomicU64::new(0) }; _];
        self.map.page(0).unwrap_or(&NONE) // Missing only from a file truncated to nothing, which is soon reopened.
    }

    /// A keyed hash of two words, so that neither users' bytes nor another store's can pass for a header.
    fn mix(&self, one: u64, other: u64) -> u64 {
        self.key(&(u128::from(one) << 64 | u128::from(other)).to_le_bytes())
            .hash
    }

    fn notice(&self, what: &str) {
        let mut notices = self.notices.borrow_mut();
        if notices.len() < 8 {
            notices.push(format!("the store {} {what}", self.path.display()));
        }
    }
}
