//! Brings a shard back to a sound state, after a dead holder, a power cut or damage.
//!
//! Each of the three does what is particular to it, and then has the shard rebuilt from its records.

use super::format::{GROUP_PAGES, MAGIC, SHARDS, header, shard};
use super::owner::Owner;
use super::shard::Shard;
use super::words::Word;
use super::{Store, slot};
use crate::crash_point;
use crate::error::Result;
use crate::sys;
use std::sync::atomic::Ordering::SeqCst;

/// Which words of the owner table may be corrected.
#[derive(Clone, Copy)]
enum Scope {
    /// Nobody else is using the store, or the table is past trusting.
    AllShards,
    /// The shard whose lock is held.
    Shard(usize),
}

impl Store {
    /// After a power cut any page may be older than any other. Only what a page says of itself is believed,
    /// and each shard is then rebuilt by its next user.
    pub(super) fn distrust_all_shards(&self) -> Result<()> {
        self.correct_owner_table(Scope::AllShards)?;
        // The table may be newer than the file's length.
        let end = self.measure()?;
        for lost in end..end.next_multiple_of(GROUP_PAGES) {
            if let Ok(word) = self.owner_word(lost) {
                word.put(0);
            }
        }
        crash_point!("recover-table-mended");
        self.invalidate_whole_cache();
        // Never 0, which is what a blank shard holds.
        self.header()[header::EPOCH].put(sys::random() | 1);
        Ok(())
    }

    /// Repairs every shard now.
    pub fn repair(&self) -> Result<()> {
        for number in 0..SHARDS {
            self.step(number, |step| step.shard.repair())?;
        }
        Ok(())
    }

    /// Corrects the table from the pages' own stamps.
    fn correct_owner_table(&self, scope: Scope) -> Result<()> {
        let is_in_scope = |owner: Owner| match scope {
            Scope::AllShards => true,
            Scope::Shard(number) => owner.shard == number,
        };
        for number in self.ownable_pages()? {
            let word = self.owner_word(number)?;
            let listed = word.get();
            let right = match self.stamped_owner(number)? {
                Some(owner) if is_in_scope(owner) => owner.word(),
                None if Owner::from_word(listed).is_none() => 0,
                _ => listed,
            };
            if right != listed {
                let _ = word.compare_exchange(listed, right, SeqCst, SeqCst);
            }
        }
        Ok(())
    }

    /// A page of the table that has lost its magic word has lost the owners of every shard.
    pub(super) fn restore_lost_tables(&self) -> Result<()> {
        // These are read first, since a new table gets its magic word before either of them changes.
        let has_backlog = self.get(slot::BACKLOG_SINCE).is_some();
        let announced = self.header()[header::PAGES].get();
        let is_intact = |table| self.owner_word(table).is_ok_and(|word| word.get() == MAGIC);
        let Some(lost) = self.tables()?.find(|&table| !is_intact(table)) else {
            return Ok(());
        };
        if has_backlog && u64::from(lost) < announced {
            // If a shard's own page has gone too, nothing else shows that it had records.
            self.notice("has lost a table of its pages; the sound records are kept");
        }
        self.correct_owner_table(Scope::AllShards)?;
        for table in self.tables()? {
            self.owner_word(table)?.put(MAGIC);
        }
        Ok(())
    }
}

impl Shard<'_> {
    pub fn demand_repair(self) {
        self.words[shard::EPOCH].put(!self.store.header()[header::EPOCH].get());
    }

    /// For a lock that was taken from the dead, or a shard that was found in need of repair.
    #[cold]
    pub fn take_over(self) -> Result<()> {
        self.store.require_writable_format()?;
        if self.needs_repair() {
            // The undo list may be from before a power cut, and is not to be trusted.
            self.restore_torn_record();
        } else {
            self.store.add(slot::REPAIRS, 1);
            for undo in self.leftover_undos() {
                let _ = self.restore(undo); // A damaged item leaves a record that fails its check.
                crash_point!("repair-word-restored");
            }
        }
        self.clear_undos();
        self.rebuild()
    }

    /// `what` is the damage that a step has met.
    pub fn repair_damage(self, what: &str) -> Result<()> {
        self.store
            .notice(&format!("is damaged ({what}); the sound records are kept"));
        self.store.add(slot::REPAIRS, 1);
        self.repair()
    }

    fn repair(self) -> Result<()> {
        self.demand_repair();
        self.store.correct_owner_table(Scope::Shard(self.number))?;
        self.rebuild()
    }
}
