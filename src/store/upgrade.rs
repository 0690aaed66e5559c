//! The way from format 1 to format 2, which differs only in having more kinds.
//!
//! The first release reads the format once, as it opens the file, and its repair frees the pages of any kind that it
//! does not know. So a store stays in format 1, and that release may go on beside this one or be gone back to, until
//! a record of a new kind is first needed. The upgrade then needs every process of that release to have left:
//!
//! 1. Shut the first release out, with a kernel lock that cannot be had while one of its processes is there. That lock
//!    also stops one that has read the header and not yet announced itself. Every process that has a store of format 2
//!    open keeps such a lock.
//! 2. Write the least format that may write, and then the format. The first release now refuses to open the file.
//!
//! Nothing else changes, since what format 2 adds lies in words that are 0 in format 1, and reads as empty while they
//! are. Nothing is synced either: a power cut that takes the new header takes only records that were never synced.
//!
//! A later format that this release can live with leaves the least format at 2. One that it cannot raises that, and
//! then changes the epoch: each step of a running process then comes to a repair, which looks first, and refuses.

use super::format::{FIRST_FORMAT, FORMAT, FORMAT_1_KINDS, header};
use super::words::{Word, guard, unguard};
use super::{Kind, Store, slot};
use crate::crash_point;
use crate::error::{Error, Result};
use std::sync::atomic::Ordering::SeqCst;

/// What to do about processes of the first release. It follows a sentence that names what they keep out.
pub const RELOAD: &str = "reload PHP and restart any `tally flush --every`, since processes of an older Tally have the \
                          store open";

impl Store {
    /// The format that the file has now.
    pub fn format(&self) -> u32 {
        unguard(self.header()[header::FORMAT].get()).unwrap_or(FIRST_FORMAT)
    }

    /// Whether processes of the first release stand in the way of a new kind, or have got into a store that has one.
    pub fn needs_a_reload(&self) -> bool {
        let wants_new_kinds = self.format() > FIRST_FORMAT || self.get(slot::WANTS_UPGRADE);
        wants_new_kinds && self.token.is_first_release_present()
    }

    /// Fails if a later release has made the file one that this release would harm.
    pub(super) fn require_writable_format(&self) -> Result<()> {
        match unguard(self.header()[header::MIN_WRITER].get()) {
            Some(least) if least > FORMAT => Err(self.too_new(self.format().max(least))),
            _ => Ok(()),
        }
    }

    /// Does this process's part in keeping the first release out of an upgraded store.
    pub(super) fn guard_the_format(&self) {
        if self.format() > FIRST_FORMAT {
            self.token.shut_out_first_release();
        }
    }

    /// Upgrades the file if it has no room for this kind yet. Fails as a full store does, if that has to wait.
    pub(super) fn require_format_for(&self, kind: Kind) -> Result<()> {
        if kind.number() <= FORMAT_1_KINDS {
            return Ok(());
        }
        if !self.token.shut_out_first_release() {
            self.set(slot::WANTS_UPGRADE, true);
            return Err(Error::full(self.info(kind).name, RELOAD));
        }
        if self.format() == FIRST_FORMAT {
            self.write_format_2();
        }
        Ok(())
    }

    /// Any number of processes may do this at once. Neither swap can undo what a later release has written meanwhile.
    #[cold]
    fn write_format_2(&self) {
        let least_writer = &self.header()[header::MIN_WRITER];
        let _ = least_writer.compare_exchange(0, guard(FORMAT), SeqCst, SeqCst);
        crash_point!("upgrade-begun");
        let format = &self.header()[header::FORMAT];
        let _ = format.compare_exchange(guard(FIRST_FORMAT), guard(FORMAT), SeqCst, SeqCst);
    }
}
