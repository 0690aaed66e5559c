//! Batches in the store. Sealing stamps a delta with the batch's id, after which new hits start a new record.

use crate::crash_point;
use crate::error::{Error, Result};
use crate::store::{Entry, Fate, Kind, SHARDS, Store};
use std::collections::BTreeMap;

pub struct Batch {
    pub id: u64,
    pub entries: Vec<Entry>,
}

impl Batch {
    /// Key order makes the database's work sequential, and keeps two hosts from deadlocking.
    pub fn sort(&mut self) {
        self.entries
            .sort_unstable_by(|one, other| (&one.key, one.tag).cmp(&(&other.key, other.tag)));
    }

    /// Removes the batch's records. Killed halfway, the rest is found again and the database knows the id.
    pub fn acknowledge(&self, store: &Store) -> Result<()> {
        let mut by_shard = vec![Vec::new(); SHARDS];
        self.entries
            .iter()
            .for_each(|entry| by_shard[store.key(&entry.key).shard()].push(entry));
        let mut outcome = Ok(());
        for (shard, entries) in by_shard
            .iter()
            .enumerate()
            .filter(|(_, entries)| !entries.is_empty())
        {
            outcome = outcome.and(store.step(shard, |step| {
                for entry in entries {
                    if let Some(record) = step.original(entry)? {
                        step.remove(record);
                        step.commit()?;
                        crash_point!("flush-record-acknowledged");
                    }
                }
                Ok(())
            }));
        }
        outcome
    }
}

/// Goes once round the shards, so a flush ends however fast new hits come.
pub struct Sealer<'a> {
    store: &'a Store,
    kind: Kind,
    most: usize,
    /// The shards still to be sealed, each with the number of live deltas that it had at the start.
    todo: Vec<(usize, usize)>,
    failure: Option<Error>,
}

impl<'a> Sealer<'a> {
    pub fn new(store: &'a Store, kind: Kind, most: usize) -> Self {
        Self {
            store,
            kind,
            most,
            todo: Vec::new(),
            failure: None,
        }
    }

    /// Surveys the shards, and returns the batches that an earlier flusher sealed and did not acknowledge.
    pub fn unfinished(&mut self) -> Result<Vec<Batch>> {
        let mut batches = BTreeMap::<u64, Vec<Entry>>::new();
        for shard in self.store.shards_with(self.kind) {
            let survey = self.store.step(shard, |step| {
                let records = step.all(self.kind)?;
                let sealed: Vec<_> = records
                    .iter()
                    .filter(|r| matches!(r.fate(), Fate::Sealed(_)))
                    .map(|r| r.copy())
                    .collect();
                Ok((records.len() - sealed.len(), sealed))
            });
            match survey {
                Ok((live, sealed)) => {
                    self.todo.extend((live > 0).then_some((shard, live)));
                    sealed.into_iter().for_each(|entry| {
                        batches
                            .entry(entry.batch().unwrap_or(0))
                            .or_default()
                            .push(entry)
                    });
                }
                Err(error) => self.failure = Some(error),
            }
        }
        // Slices that run out of time must not all favour the same shards. A frozen clock repeats the order.
        let time = self.store.clock.get().now_millis().0.to_le_bytes();
        let start = self.store.fingerprint(&time) as usize % self.todo.len().max(1);
        self.todo.rotate_left(start);
        match self.failure.clone() {
            // Part of a batch may be in the shard that could not be read, and half a batch must never land.
            Some(error) if !batches.is_empty() => Err(error),
            _ => Ok(batches
                .into_iter()
                .map(|(id, entries)| Batch { id, entries })
                .collect()),
        }
    }

    pub fn has_more(&self) -> bool {
        !self.todo.is_empty()
    }

    /// Seals a new batch. A batch is never added to afterwards, so one whose sealing was killed is just smaller.
    pub fn seal(&mut self) -> Batch {
        let mut batch = Batch {
            id: crate::sys::random() >> 1,
            entries: Vec::new(),
        };
        // Whole shards only, so that nothing recorded before the call is passed over for something newer.
        while let Some((shard, _)) = self
            .todo
            .pop_if(|next| batch.entries.is_empty() || batch.entries.len() + next.1 <= self.most)
        {
            let sealing = self.store.step(shard, |step| {
                for record in step
                    .all(self.kind)?
                    .into_iter()
                    .filter(|record| !matches!(record.fate(), Fate::Sealed(_)))
                {
                    step.set_fate(record, Fate::Sealed(batch.id))?;
                    step.commit()?;
                    batch.entries.push(record.copy());
                    crash_point!("flush-record-sealed");
                }
                Ok(())
            });
            self.failure = self.failure.take().or(sealing.err());
        }
        batch
    }

    /// Fails if a shard had to be passed over.
    pub fn finish(self) -> Result<()> {
        self.failure.map_or(Ok(()), Err)
    }
}
