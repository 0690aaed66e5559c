//! A read that asks the database.

use super::snapshot::{Snapshot, View};
use crate::db::{Db, WaitBudget};
use crate::error::{Error, Result};
use crate::flush::deltas::Deltas;
use crate::flush::{batch_ids, slot};
use crate::site::Site;
use crate::store::{BackOffScope, Entry};
use crate::time::Seconds;
use std::time::Duration;

const MAX_TRIES: u32 = 8;
/// After this many, flushes follow too fast to slip between, and the reader keeps the flusher out.
const TRIES_BESIDE_THE_FLUSHER: u32 = 4;
const WAIT_FOR_THE_FLUSHER: Duration = Duration::from_millis(250);

/// One question about one kind of delta. `S` is the database's part of the answer.
pub struct Read<'a, S> {
    pub site: &'a Site,
    /// The kind of delta that the question is about.
    pub about: &'a Deltas,
    /// Copies the deltas that bear on the answer, sealed ones too.
    pub deltas: &'a dyn Fn() -> Result<Vec<Entry>>,
    /// Asks the database, inside a snapshot. It is given those deltas.
    pub query: &'a dyn Fn(&mut Db, &[Entry]) -> Result<S>,
}

impl<S> Read<'_, S> {
    /// Asks the database now.
    pub fn fresh(&self, budget: WaitBudget) -> Result<View<S>> {
        self.accepted(budget, |snapshot, deltas| {
            Ok(Some(snapshot.completed_by(deltas)))
        })
    }

    /// Takes snapshots until the mark has stood throughout one, and gives that to `accept`, with the deltas.
    /// An `accept` that finds the mark changed after all returns None, and gets another.
    pub fn accepted<T>(
        &self,
        budget: WaitBudget,
        mut accept: impl FnMut(Snapshot<S>, Vec<Entry>) -> Result<Option<T>>,
    ) -> Result<T> {
        let mut job_lock = None;
        for earlier_tries in 0..MAX_TRIES {
            if earlier_tries >= TRIES_BESIDE_THE_FLUSHER && job_lock.is_none() {
                job_lock = self.site.store.hold(slot::FLUSHING, WAIT_FOR_THE_FLUSHER);
            }
            let mark = self.mark();
            let deltas = (self.deltas)()?;
            let snapshot = self.take_snapshot(budget, mark, &deltas)?;
            if self.mark() != mark {
                continue;
            }
            if let Some(value) = accept(snapshot, deltas)? {
                return Ok(value);
            }
        }
        Err(Error::Busy("flushing"))
    }

    pub(super) fn mark(&self) -> u64 {
        self.site.store.flush_sequence(self.about.kind)
    }

    pub(super) fn fresh_for(&self) -> Seconds {
        self.site.settings.flush_interval()
    }

    pub(super) fn take_snapshot(
        &self,
        budget: WaitBudget,
        mark: u64,
        deltas: &[Entry],
    ) -> Result<Snapshot<S>> {
        let site = self.site;
        let tables = || self.about.all_tables(&site.settings);
        let read = |db: &mut Db| {
            Ok(Snapshot {
                mark,
                fresh_until: site.now() + self.fresh_for(),
                is_stale: false,
                landed: batch_ids::landed_among(db, deltas)?,
                stored: (self.query)(db, deltas)?,
            })
        };
        site.with_back_off(BackOffScope::Reads(self.about.kind), budget, || {
            site.database(budget, |db| db.with_tables(tables, |db| db.snapshot(read)))
        })
    }
}
