//! Reads that add what is flushed to what is not, and count nothing twice while a flush runs.
//!
//! A reader copies its deltas, then takes the rows and the ids of those deltas' batches from one snapshot.
//! The flusher changes a mark before it writes and before it acknowledges. While the mark stands, no other
//! batch can land or vanish, so the snapshot stays right, and can be cached.

mod cache;
mod cached;
mod fresh;
mod snapshot;

pub use cache::erase_cached;
pub use fresh::Read;
pub use snapshot::{Snapshot, View};
