//! The flush moves deltas from the store to the database. It knows no feature by name: each describes its own kinds
//! of delta with a [`Deltas`].
//!
//! One [`Flusher`] at a time takes each kind in turn, in batches.
//!
//! 1. **Seal.** Stamp live deltas with a random batch id, and sync the store.
//! 2. **Write.** One transaction inserts the id into `tally_batches` and applies the deltas.
//! 3. **Acknowledge.** Add the batch to what is cached, and remove the sealed records.
//!
//! So every hit is in exactly one place: a live delta, a sealed batch, or the database. A flusher may die anywhere.
//! The next one writes the sealed batch again, and a duplicate id tells it that the batch had landed.

mod batch;
pub mod batch_ids;
mod deltas;
mod flusher;
mod land;
mod prune;
pub mod rejected;
mod report;
pub mod slot;
mod tables;
#[cfg(test)]
mod tests;
mod write;

pub use deltas::{Deltas, EXPORT_ROWS, Pruning, export_rows, prune_nothing};
pub use flusher::Flusher;
pub use report::Report;
pub use tables::{batches_table, with_own_tables};
pub use write::{weakness, write_once};
