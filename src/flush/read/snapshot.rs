//! What the database held at one instant, and the deltas that complete it.

use crate::store::Entry;
use crate::time::UnixTime;
use serde::{Deserialize, Serialize};

/// It is cached with postcard, so the order and types of the fields are part of the file format.
#[derive(Default, Serialize, Deserialize)]
pub struct Snapshot<S> {
    /// The flush's mark when it was taken.
    pub mark: u64,
    /// Other hosts' flushes do not change the mark, so the database is asked again at this time.
    pub(super) fresh_until: UnixTime,
    /// The database could not be read, and `stored` is what was last known.
    pub(super) is_stale: bool,
    /// The batches that are in `stored`, and that were not yet acknowledged.
    pub(super) landed: Vec<u64>,
    /// What the read's query returned.
    pub stored: S,
}

impl<S> Snapshot<S> {
    /// Whether `stored` still lacks this delta.
    pub fn lacks(&self, entry: &Entry) -> bool {
        !self.has_landed(entry.batch())
    }

    /// Whether `stored` has the deltas of this batch. None stands for those that are not sealed.
    pub fn has_landed(&self, batch: Option<u64>) -> bool {
        batch.is_some_and(|batch| self.landed.contains(&batch))
    }

    pub(super) fn completed_by(self, mut deltas: Vec<Entry>) -> View<S> {
        deltas.retain(|entry| self.lacks(entry));
        View {
            stored: self.stored,
            unflushed: deltas,
            is_stale: self.is_stale,
        }
    }
}

/// The two parts of an answer, which the feature adds up.
pub struct View<S> {
    pub stored: S,
    /// The deltas that `stored` lacks.
    pub unflushed: Vec<Entry>,
    /// The database could not be read, and `stored` is what was last known.
    pub is_stale: bool,
}
