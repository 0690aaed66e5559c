//! Batches in the store. Sealing stamps a delta with the batch's id, after which new hits start a new record.

use crate::error::{Error, Result};
use crate::store::{Kind, Lifetime, Record, RecordCopy, SHARDS, Step, Store};
use crate::{crash_point, sys};
use std::collections::BTreeMap;

pub struct Batch {
    /// Below 2^63, as a lifetime and a `BIGINT` need.
    pub id: u64,
    pub copies: Vec<RecordCopy>,
    /// No other batch of its kind is in the store. One can be, after a shard had to be passed over.
    pub is_alone: bool,
}

impl Batch {
    /// Key order makes the database's work sequential, and keeps two hosts from deadlocking.
    pub fn sort(&mut self) {
        self.copies
            .sort_unstable_by(|one, other| (&one.key, one.tag).cmp(&(&other.key, other.tag)));
    }

    /// If this is killed halfway, the rest is found again, and the database knows its id.
    /// A shard that fails does not hold back the others.
    pub fn remove_records(&self, store: &Store) -> Result<()> {
        let mut by_shard = vec![Vec::new(); SHARDS];
        for copy in &self.copies {
            by_shard[store.key(&copy.key).shard()].push(copy);
        }
        let mut outcome = Ok(());
        for (shard, copies) in by_shard.iter().enumerate() {
            if !copies.is_empty() {
                let removed = store.step(shard, |step| remove_originals(step, copies));
                outcome = outcome.and(removed);
            }
        }
        outcome
    }
}

fn remove_originals(step: &mut Step, copies: &[&RecordCopy]) -> Result<()> {
    for copy in copies {
        if let Some(record) = step.original(copy)? {
            step.remove(record);
            step.commit()?;
            crash_point!("flush-record-acknowledged");
        }
    }
    Ok(())
}

/// Seals one kind of delta. It goes once round the shards, so a flush ends however fast new hits come.
pub struct Sealer<'a> {
    store: &'a Store,
    kind: Kind,
    /// A batch has more only if one shard does.
    max_deltas: usize,
    unsealed: Vec<UnsealedShard>,
    /// Why a shard had to be passed over.
    error: Option<Error>,
}

struct UnsealedShard {
    number: usize,
    /// As they were when the flush began.
    live_deltas: usize,
}

/// What one shard holds of a kind.
#[derive(Default)]
struct Contents {
    live_deltas: usize,
    sealed: Vec<RecordCopy>,
}

impl<'a> Sealer<'a> {
    pub fn new(store: &'a Store, kind: Kind, max_deltas: usize) -> Self {
        Self {
            store,
            kind,
            max_deltas,
            unsealed: Vec::new(),
            error: None,
        }
    }

    /// Finds the shards to seal, and returns the batches that an earlier flusher sealed and did not acknowledge.
    pub fn begin(&mut self) -> Result<Vec<Batch>> {
        let mut sealed = Vec::new();
        for number in self.store.shards_with(self.kind) {
            let contents = match self.store.step(number, |step| contents(step, self.kind)) {
                Ok(contents) => contents,
                Err(error) => {
                    self.error = Some(error);
                    continue;
                }
            };
            sealed.extend(contents.sealed);
            if contents.live_deltas > 0 {
                self.unsealed.push(UnsealedShard {
                    number,
                    live_deltas: contents.live_deltas,
                });
            }
        }
        self.start_anywhere();
        match &self.error {
            // Part of a batch may be in the shard that could not be read, and half a batch must never land.
            Some(error) if !sealed.is_empty() => Err(error.clone()),
            _ => Ok(into_batches(sealed)),
        }
    }

    /// Housekeeping runs that run out of time must not all favour the same shards. A frozen clock repeats the order.
    fn start_anywhere(&mut self) {
        let now = self.store.clock.get().now_millis();
        let draw = self.store.fingerprint(&now.0.to_le_bytes()) as usize;
        let start = draw % self.unsealed.len().max(1);
        self.unsealed.rotate_left(start);
    }

    pub fn has_more(&self) -> bool {
        !self.unsealed.is_empty()
    }

    /// Seals a new batch. A batch is never added to afterwards, so one whose sealing was killed is just smaller.
    pub fn seal(&mut self) -> Batch {
        let mut batch = Batch {
            id: sys::random() >> 1,
            copies: Vec::new(),
            is_alone: self.error.is_none(),
        };
        while let Some(shard) = self.next_shard_for(&batch) {
            let sealing = self
                .store
                .step(shard.number, |step| seal_shard(step, self.kind, &mut batch));
            if let Err(error) = sealing {
                self.error.get_or_insert(error);
            }
        }
        batch
    }

    /// A batch takes whole shards only, so that nothing recorded before the flush is passed over for something newer.
    fn next_shard_for(&mut self, batch: &Batch) -> Option<UnsealedShard> {
        let taken = batch.copies.len();
        self.unsealed
            .pop_if(|next| taken == 0 || taken + next.live_deltas <= self.max_deltas)
    }

    /// Fails if a shard had to be passed over.
    pub fn finish(self) -> Result<()> {
        self.error.map_or(Ok(()), Err)
    }
}

fn is_sealed(record: Record) -> bool {
    matches!(record.lifetime(), Lifetime::Sealed(_))
}

fn contents(step: &Step, kind: Kind) -> Result<Contents> {
    let mut contents = Contents::default();
    for record in step.all(kind)? {
        if is_sealed(record) {
            contents.sealed.push(record.copy());
        } else {
            contents.live_deltas += 1;
        }
    }
    Ok(contents)
}

fn into_batches(sealed: Vec<RecordCopy>) -> Vec<Batch> {
    let mut by_id = BTreeMap::<u64, Vec<RecordCopy>>::new();
    for copy in sealed {
        if let Some(id) = copy.batch() {
            by_id.entry(id).or_default().push(copy);
        }
    }
    let is_alone = by_id.len() == 1;
    let batch = |(id, copies)| Batch {
        id,
        copies,
        is_alone,
    };
    by_id.into_iter().map(batch).collect()
}

fn seal_shard(step: &mut Step, kind: Kind, batch: &mut Batch) -> Result<()> {
    for record in step.all(kind)? {
        if is_sealed(record) {
            continue;
        }
        step.set_lifetime(record, Lifetime::Sealed(batch.id))?;
        step.commit()?;
        batch.copies.push(record.copy());
        crash_point!("flush-record-sealed");
    }
    Ok(())
}
