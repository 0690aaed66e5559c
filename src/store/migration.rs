//! The one migration, from format 1 to format 2. It happens as the store is opened.
//!
//! Only the header changes, since what format 2 adds lies in words that are 0 in format 1. Nothing is synced: if a
//! power cut takes the new header, the store is migrated again.
//!
//! Release 0.1.0 reads the format only as it opens the file, and would damage records of format 2. So while one of its
//! processes has the store open, this release leaves that file alone and uses an *interim store* beside it. The
//! interim store flushes to the same database, as another host would. `operate::interim` empties and removes it.

use super::format::{FIRST_FORMAT, FORMAT, header};
use super::open::{FILE_NAME, Opening};
use super::words::guard;
use super::{Store, Text};
use crate::crash_point;
use crate::error::Result;
use crate::sys::folder::Folder;
use crate::sys::lock::{ALL_TOKENS, OUR_TOKENS};
use std::sync::atomic::Ordering::SeqCst;

pub const INTERIM_FILE_NAME: &str = "store.interim";

impl Store {
    /// Opens the folder's store, or the interim store if that cannot be migrated yet.
    pub fn open(folder: &Folder, opening: Opening) -> Result<Self> {
        let store = Self::open_file(folder, FILE_NAME, opening)?;
        if store.migrate() {
            return Ok(store);
        }
        let database = store.text(Text::DATABASE);
        let opening = Opening {
            create_for: Some(&database),
            ..opening
        };
        let mut interim = Self::open_file(folder, INTERIM_FILE_NAME, opening)?;
        // Another process may have migrated the store meanwhile, found the interim store unused, and be removing it.
        if store.migrate() {
            return Ok(store);
        }
        interim.unmigrated = Some(Box::new(store));
        Ok(interim)
    }

    #[inline]
    pub fn is_interim(&self) -> bool {
        self.unmigrated.is_some()
    }

    /// Whether this is an interim store that is no longer needed, since the site's own has now been migrated.
    pub(super) fn is_superseded(&self) -> bool {
        self.unmigrated.as_deref().is_some_and(Self::migrate)
    }

    /// The interim store, if one was used in this store's place and is still there.
    pub fn open_leftover_interim(&self, folder: &Folder) -> Result<Option<Self>> {
        if self.is_interim() || folder.modified(INTERIM_FILE_NAME).is_none() {
            return Ok(None);
        }
        Self::open_file(folder, INTERIM_FILE_NAME, self.opening()).map(Some)
    }

    /// Whether some of the site's deltas may be in the other one of its own store and an interim store.
    pub fn is_split(&self, folder: &Folder) -> bool {
        if self.may_be_split.get() && !self.is_interim() {
            let leftover = self.open_leftover_interim(folder);
            let is_drained =
                leftover.is_ok_and(|store| !store.is_some_and(|store| store.has_deltas()));
            self.may_be_split.set(!is_drained);
        }
        self.may_be_split.get()
    }

    /// False, with nothing changed, while a process of 0.1.0 has the store open.
    fn migrate(&self) -> bool {
        if !self.lock_out_old_processes() {
            return false;
        }
        if self.format() == FIRST_FORMAT {
            self.write_the_new_format();
        }
        true
    }

    /// Any number of processes may do this at once. Neither swap can undo what a later release has written.
    fn write_the_new_format(&self) {
        let least_writer = &self.header()[header::MIN_WRITER];
        let _ = least_writer.compare_exchange(0, guard(FORMAT), SeqCst, SeqCst);
        crash_point!("migration-begun");
        let format = &self.header()[header::FORMAT];
        let _ = format.compare_exchange(guard(FIRST_FORMAT), guard(FORMAT), SeqCst, SeqCst);
    }

    /// A process of 0.1.0 holds a write lock on its token's byte. A read lock on those bytes keeps out one that has
    /// read the old header and is about to take its lock. The tokens of later releases have to stay unlocked.
    fn lock_out_old_processes(&self) -> bool {
        !self.token.is_write_locked(ALL_TOKENS)
            && self.token.read_lock(ALL_TOKENS.start..OUR_TOKENS.start)
    }
}
