//! Reading rows and deltas so that no hit is in both or in neither, while a flush runs.
//!
//! A reader copies its deltas, and then takes the rows and the ids of those deltas' batches from one snapshot. The
//! flusher advances the flush sequence before it writes a batch, before the write-through, and before it removes the
//! deltas. A new cache generation changes it too. If the sequence is the same afterwards, no other batch can have
//! landed or vanished, and otherwise the reader tries again.

use crate::db::{Db, Table, WaitBudget};
use crate::error::{Error, Result};
use crate::flush::{self, batch_ids};
use crate::settings::Settings;
use crate::site::Site;
use crate::store::{BackOffScope, Kind, RecordCopy};
use std::time::{Duration, Instant};

const MAX_TRIES: u32 = 8;
/// After this many, flushes follow too fast to slip between, and the reader keeps the flusher out.
const TRIES_BESIDE_THE_FLUSHER: u32 = 4;
const WAIT_FOR_THE_FLUSHER: Duration = Duration::from_millis(250);

/// A read that asks the database. `S` is the database's part of the answer.
pub struct Read<'a, S> {
    pub site: &'a Site,
    /// The kind of delta that it is about.
    pub kind: Kind,
    /// Those that are created if the query misses one.
    pub tables: fn(&Settings) -> Vec<Table>,
    /// Copies the deltas that bear on the answer, sealed ones too.
    pub deltas: &'a dyn Fn() -> Result<Vec<RecordCopy>>,
    /// Asks the database, inside a snapshot. It is given those deltas.
    pub query: &'a dyn Fn(&mut Db, &[RecordCopy]) -> Result<S>,
}

/// What the database held at one instant.
pub struct Snapshot<S> {
    /// What the query returned.
    pub in_database: S,
    /// The deltas that `in_database` lacks.
    pub unflushed: Vec<RecordCopy>,
    /// The batches that are in `in_database`, and whose deltas were still in the store.
    pub landed: Vec<u64>,
    /// The flush sequence while it was taken.
    pub sequence: u64,
    /// How long the query took.
    pub cost: Duration,
}

impl<S> Snapshot<S> {
    /// Whether `in_database` lacks this delta.
    pub fn lacks(&self, delta: &RecordCopy) -> bool {
        delta.batch().is_none_or(|id| !self.landed.contains(&id))
    }
}

impl<S> Read<'_, S> {
    pub fn snapshot(&self, budget: WaitBudget) -> Result<Snapshot<S>> {
        self.until_accepted(budget, |snapshot| Ok(Some(snapshot)))
    }

    /// Gives `accept` a snapshot. If it finds that the flush sequence has changed since, it returns None, and gets another.
    pub fn until_accepted<T>(
        &self,
        budget: WaitBudget,
        mut accept: impl FnMut(Snapshot<S>) -> Result<Option<T>>,
    ) -> Result<T> {
        let store = &self.site.store;
        let mut job_lock = None;
        for earlier_tries in 0..MAX_TRIES {
            if earlier_tries >= TRIES_BESIDE_THE_FLUSHER && job_lock.is_none() {
                job_lock = store.hold(flush::slot::FLUSHING, WAIT_FOR_THE_FLUSHER);
            }
            let snapshot = self.try_once(budget)?;
            if store.flush_sequence(self.kind) == snapshot.sequence
                && let Some(value) = accept(snapshot)?
            {
                return Ok(value);
            }
        }
        Err(Error::Busy("flushing"))
    }

    fn try_once(&self, budget: WaitBudget) -> Result<Snapshot<S>> {
        let sequence = self.site.store.flush_sequence(self.kind);
        let mut deltas = (self.deltas)()?;
        let read = |db: &mut Db| {
            let landed = batch_ids::landed_among(db, &deltas)?;
            let started = Instant::now();
            Ok(Snapshot {
                in_database: (self.query)(db, &deltas)?,
                cost: started.elapsed(),
                unflushed: Vec::new(),
                landed,
                sequence,
            })
        };
        let in_a_snapshot = |db: &mut Db| db.snapshot(read);
        let mut snapshot = ask(self.site, budget, self.kind, self.tables, in_a_snapshot)?;
        deltas.retain(|delta| snapshot.lacks(delta));
        snapshot.unflushed = deltas;
        Ok(snapshot)
    }
}

/// Runs `query`, unless reads of this kind are backing off. It creates `tables` if one is missing.
pub(super) fn ask<T>(
    site: &Site,
    budget: WaitBudget,
    kind: Kind,
    tables: fn(&Settings) -> Vec<Table>,
    query: impl Fn(&mut Db) -> Result<T>,
) -> Result<T> {
    let tables = || flush::with_own_tables(tables(&site.settings));
    site.with_back_off(BackOffScope::Reads(kind), budget, || {
        site.database(budget, |db| db.with_tables(tables, &query))
    })
}
