//! Reads that add what is flushed to what is not, and count nothing twice while a flush runs.
//!
//! A reader copies its deltas, then takes the rows and the ids of those deltas' batches from one snapshot.
//! The flusher changes a mark before it writes and before it acknowledges. While the mark stands, no other
//! batch can land or vanish, so the snapshot stays right.
//!
//! There are three ways to keep an answer:
//!
//! | Way | It lasts | For |
//! | --- | --- | --- |
//! | [`Read::cached`] | While the mark stands | A cheap read that few pages make |
//! | A [`Question`] | Across flushes, since the flusher adds each batch to the answer | A read that many pages share |
//! | A feature's own records, by way of [`Following`] | The same | A read for each of many keys |
//!
//! The last two are *followed*. A [`Standing`] says how long such an answer is believed.

mod cache;
mod cached;
mod followed;
mod following;
mod fresh;
pub mod others;
mod provenance;
mod room;
mod snapshot;
mod standing;
pub mod upkeep;

pub use cache::{Cache, KEPT_FOR, cache_key, erase_cached};
pub use followed::{Absorbed, Join, Question, ask, outdate};
pub use following::{Follower, Following};
pub use fresh::Read;
pub use provenance::{Advice, Provenance};
pub use room::making_room;
pub use snapshot::{Snapshot, View};
pub use standing::{Freshness, Standing};
