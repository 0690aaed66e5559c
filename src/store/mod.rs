//! The store: one file, mapped by every process of a site, that holds small records.
//!
//! - Records are the only truth. Indexes, chains and counts are derived, and `repair` rebuilds them.
//! - All changes are made in a `Step`, under one shard's lock, and happen wholly or not at all.
//! - What is read from the file is input: every position is checked and every loop is bounded.
//!
//! `format` says where everything lies. Features use `step`, `fast_path`, `field` and `board`. The rest keeps those
//! sound.

mod blob;
mod board;
mod bookmark;
mod chain;
mod chain_head;
mod erase;
mod fast_path;
mod field;
mod format;
mod glance;
mod granules;
mod header;
mod index;
mod kind;
mod migration;
mod open;
#[cfg(test)]
#[cfg(feature = "model-check")]
mod orderings;
mod owner;
mod pages;
mod rebuild;
mod record;
mod record_copy;
mod record_page;
mod repair;
mod room;
mod shard;
pub mod slot;
mod step;
mod sweep;
mod torn;
mod undo;
mod verify;
mod words;

pub use blob::{MAX_BLOB_BYTES, Side};
pub use board::{BackOffScope, JobLock, Slot, Text};
pub use field::{Field, Fields, FitsWord, HasFields, Tail};
pub use format::SHARDS;
pub use glance::Glance;
pub use kind::{Kind, KindInfo, Priority};
pub use migration::INTERIM_FILE_NAME;
pub use open::{FILE_NAME, Opening};
pub use record::{Key, Lifetime, MAX_WORDS, Record};
pub use record_copy::RecordCopy;
pub use room::Fullest;
pub use step::Step;
pub use words::{halves, last_word_of, pair};

use crate::error::{Error, Result};
use crate::sys::clock::Clock;
use crate::sys::lock::Token;
use crate::sys::mapping::{BLANK_PAGE, Mapping, PAGE_BYTES, Page};
use rapidhash::v3::{RapidSecrets, rapidhash_v3_inline};
use record::{Place, Shape};
use record_page::RecordPage;
use siphasher::sip128::SipHasher13;
use std::cell::{Cell, RefCell};
use std::path::PathBuf;

const MAX_NOTICES: usize = 8;

/// One process's handle on the file.
pub struct Store {
    map: Mapping,
    token: Token,
    /// From the header's seed. They key every hash.
    secrets: RapidSecrets,
    /// Derived from those, for a hash that is independent of theirs.
    second_secrets: RapidSecrets,
    max_pages: u32,
    /// Those that this release has declared.
    kinds: &'static [KindInfo],
    bookmark: bookmark::Bookmark,
    /// `sys::disturbances` counts forks and failed mappings. This is its value when this handle was last found sound.
    disturbances: Cell<u64>,
    /// What repairs have found, until the caller takes it for the log.
    notices: RefCell<Vec<String>>,
    /// In an interim store, the site's own, which cannot be migrated yet.
    unmigrated: Option<Box<Store>>,
    /// False once it is known that no deltas are left in an interim store beside this one.
    may_be_split: Cell<bool>,
    /// Decides what has expired.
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

    /// Whether any record waits for a flush.
    pub fn has_deltas(&self) -> bool {
        let mut kinds = self.kinds.iter();
        kinds.any(|info| info.is_delta && self.holds(info.kind))
    }

    fn take_seed(&mut self, seed: u64) {
        self.secrets = RapidSecrets::seed(seed);
        self.second_secrets = RapidSecrets::seed(self.fingerprint(b"the second seed"));
    }

    /// A hash that differs from store to store.
    pub fn fingerprint(&self, bytes: &[u8]) -> u64 {
        self.key(bytes).hash
    }

    /// Can be used in place of `bytes`: without this store's seed, nobody can choose two that have the same digest.
    pub fn digest(&self, bytes: &[u8]) -> [u8; 16] {
        let hasher = SipHasher13::new_with_keys(self.secrets.seed, self.secrets.secrets[0]);
        hasher.hash(bytes).as_bytes()
    }

    /// Like `digest`, for a key whose hash is at hand, and several times as quick. Its two halves are hashes with
    /// secret seeds, of a kind that is not cryptographic, so it is for what is only cached.
    #[inline(always)]
    pub fn fast_digest(&self, key: Key) -> u128 {
        let second = rapidhash_v3_inline::<true, true, false>(key.bytes, &self.second_secrets);
        u128::from(second) << 64 | u128::from(key.hash)
    }

    /// The shards that may hold records of a kind, found without taking their locks.
    pub fn shards_with(&self, kind: Kind) -> impl Iterator<Item = usize> {
        self.shards()
            .filter(move |shard| shard.may_hold(kind))
            .map(|shard| shard.number)
    }

    /// Whether there is a record of a kind. A shard that cannot be read may hold one.
    pub fn holds(&self, kind: Kind) -> bool {
        let is_empty = |shard| self.step(shard, |step| Ok(step.all(kind)?.is_empty()));
        self.shards_with(kind)
            .any(|shard| is_empty(shard) != Ok(true))
    }

    /// Reclaims what has expired, in every shard that can be locked.
    pub fn tidy(&self) {
        let now = self.clock.get().now();
        for shard in self.shards().filter(|shard| shard.is_due(now)) {
            let _ = self.step(shard.number, |step| step.shard.sweep(now));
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

    #[inline]
    pub fn has_notices(&self) -> bool {
        !self.notices.borrow().is_empty()
    }

    pub fn take_notices(&self) -> Vec<String> {
        self.notices.take()
    }

    /// Whether a fork or a failing file has made this handle useless.
    #[inline(always)]
    pub fn is_disturbed(&self) -> bool {
        self.may_be_disturbed() && self.is_touched_by_a_disturbance()
    }

    /// Like [`Self::is_disturbed`], and also true after another store of this process has failed.
    #[inline(always)]
    pub fn may_be_disturbed(&self) -> bool {
        self.disturbances.get() != crate::sys::disturbances()
    }

    #[cold]
    fn is_touched_by_a_disturbance(&self) -> bool {
        let count = crate::sys::disturbances();
        let is_touched = self.token.is_inherited() || self.map.has_failed();
        if !is_touched {
            self.disturbances.set(count);
        }
        is_touched
    }

    /// Whether no other process has the file open.
    pub fn is_alone(&self) -> bool {
        self.token.is_alone()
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

    fn record_page(&self, number: u32) -> Result<RecordPage<'_>> {
        let words = self.page(number)?;
        Ok(RecordPage { number, words })
    }

    /// The words of a record of this shape at this place, whatever its own shape word says.
    fn record_shaped(&self, place: Place, shape: Shape) -> Result<Record<'_>> {
        Record::shaped(self.page(place.page())?, place, shape)
            .ok_or(Error::Damaged("a record does not fit its page"))
    }

    /// A page that another process added since this one last looked.
    #[cold]
    fn new_page(&self, number: u32) -> Result<&Page> {
        self.measure()?;
        self.map
            .page(number)
            .ok_or(Error::Damaged("a page lies past the end of the file"))
    }

    /// The file's length in pages, as the kernel gives it.
    fn measure(&self) -> Result<u32> {
        self.map
            .measure()
            .map_err(|cause| Error::file("map", &self.path, cause))
    }

    #[inline(always)]
    fn header(&self) -> &Page {
        self.map.first_page()
    }

    /// The header or a shard's page. It is missing only from a file that was truncated, and is soon reopened.
    #[inline(always)]
    fn fixed_page(&self, number: u32) -> &Page {
        match number {
            0 => self.header(),
            _ => self.map.page(number).unwrap_or(&BLANK_PAGE),
        }
    }

    /// A keyed hash of two words, so that neither users' bytes nor another store's can pass for a header.
    fn mix(&self, one: u64, other: u64) -> u64 {
        let both = u128::from(one) << 64 | u128::from(other);
        self.fingerprint(&both.to_le_bytes())
    }

    /// Leaves a loss to be logged, for a caller that holds a lock. `what` follows the store's name.
    pub fn notice(&self, what: &str) {
        let mut notices = self.notices.borrow_mut();
        if notices.len() < MAX_NOTICES {
            notices.push(format!("the store {} {what}", self.path.display()));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::words::Word;
    use crate::testing::TestSite;

    #[test]
    fn a_file_that_fails_disturbs_no_step_in_another_store() {
        let (healthy, failing) = (TestSite::new(&[]), TestSite::new(&[]));
        failing.store.map.file().set_len(0).unwrap();
        let outcome = healthy
            .store
            .step(0, |_| Ok(failing.store.header()[0].get()));
        assert_eq!(outcome, Ok(0));
        assert!(failing.store.is_disturbed() && !healthy.store.is_disturbed());
    }
}
