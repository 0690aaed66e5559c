//! Moves a member's statistics from a session into the store, exactly once.
//!
//! The store and the session cannot change together, so a move has three parts:
//! 1. One step adds the hits and leaves a record of the move: how many of this session's hits have moved, and a random
//!    receipt.
//! 2. One write zeroes the session's hits and puts the receipt into it.
//! 3. The record is removed.
//!
//! Whoever finds such a record looks for its receipt in the session. If it is there the hits are new. If not, the
//! recorded number of them have moved already.

mod collection;
mod files;
pub mod format;
mod moving;
pub mod path;
mod pending;
mod serialized;
mod statistics;
mod stored;

pub use collection::Collection;
pub use files::SessionFiles;
pub use moving::{FileIdentity, Move, Source};
pub use pending::Pending;
pub use serialized::Scalar;
pub use statistics::{RECEIPT_KEY, Statistics};
