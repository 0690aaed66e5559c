//! How a step ends: by a commit, by rolling back, or by being dropped halfway.

use super::{Retry, Step};
use crate::crash_point;
use crate::error::{Error, Result};
use crate::store::record::{Place, Shape};
use crate::store::sweep::Swept;
use crate::store::words::Word;
use crate::sys::lock::{ABANDONED, UNLOCKED};

impl Step<'_> {
    /// Commits what has been done so far and keeps the lock. A step holds 64 changes at most between commits.
    pub fn commit(&mut self) -> Result<()> {
        let count = self.empty_undo_list();
        let mut key_buffer = Vec::new();
        for position in 0..count {
            let undo = self.shard.undo(position);
            if undo.is_of_a_removal() {
                self.free(undo.place, Shape(undo.value), &mut key_buffer)?;
            }
        }
        Ok(())
    }

    /// Returns how many items it had. They can still be read.
    #[inline(always)]
    fn empty_undo_list(&mut self) -> usize {
        if self.undos != 0 {
            self.shard.clear_undos();
            crash_point!("step-committed");
        }
        std::mem::take(&mut self.undos)
    }

    /// For a record whose shape word is 0 already.
    fn free(&self, place: Place, shape: Shape, key_buffer: &mut Vec<u8>) -> Result<()> {
        let record = self.shard.store.record_shaped(place, shape)?;
        let key = self.shard.key_of(record, key_buffer);
        self.shard.free(record, key.hash)
    }

    #[inline(always)]
    pub(super) fn finish(&mut self) -> Result<()> {
        if self.shard.store.is_disturbed() {
            return Err(Error::Disturbed);
        }
        if self.must_tidy {
            self.commit_and_tidy();
        }
        self.empty_undo_list();
        Ok(())
    }

    /// Commits and unlocks, for a step that has inserted and removed nothing.
    #[inline(always)]
    pub(in crate::store) fn finish_fast(mut self) {
        self.empty_undo_list();
        self.shard.lock_word().put(UNLOCKED);
        std::mem::forget(self);
    }

    /// The step has succeeded, so damage met here is left to the shard's next user.
    #[cold]
    fn commit_and_tidy(&mut self) {
        let now = self.shard.store.clock.get().now();
        if let Err(error) = self.commit().and_then(|()| self.shard.sweep(now)) {
            self.shard.store.notice(&format!("needs repair: {error}"));
            self.shard.demand_repair();
        }
    }

    /// Rolls back a change that has failed. Succeeds only if the change is to be tried again, which is after a sweep
    /// has made room or a repair has dealt with damage.
    #[cold]
    pub(super) fn fail(&mut self, mut error: Error, retry: Retry) -> Result<()> {
        let shard = self.shard;
        if let Err(worse) = self.roll_back() {
            error = worse;
        }
        if shard.store.is_disturbed() {
            return Err(Error::Disturbed);
        }
        if matches!(error, Error::Full(_) | Error::File(_)) && retry == Retry::IfItMayHelp {
            match shard.sweep(shard.store.clock.get().now()) {
                Ok(Swept::Something) => return Ok(()),
                Ok(Swept::NothingWasDue) => {}
                Err(worse) => error = worse,
            }
        }
        if let Error::Damaged(what) = error {
            shard.repair_damage(what)?;
            if retry == Retry::IfItMayHelp {
                return Ok(());
            }
        }
        Err(error)
    }

    fn roll_back(&mut self) -> Result<()> {
        let mut inserted = Vec::new();
        for position in (0..self.undos).rev() {
            let undo = self.shard.undo(position);
            let replaced = self.shard.restore(undo)?;
            if undo.is_of_an_insert() {
                inserted.push((undo.place, Shape(replaced)));
            }
        }
        self.empty_undo_list();
        for (place, shape) in inserted {
            self.free(place, shape, &mut Vec::new())?;
        }
        Ok(())
    }
}

impl Drop for Step<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        // After a panic or a failing file, the next user has to roll back and repair, as after a kill.
        let is_unfinished = self.undos != 0 || std::thread::panicking();
        let lock = if is_unfinished { ABANDONED } else { UNLOCKED };
        self.shard.lock_word().put(lock);
    }
}
