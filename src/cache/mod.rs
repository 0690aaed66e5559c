//! The read cache. It is write-through, with a TTL and stale-while-revalidate.
//!
//! An entry holds what the database answered to one query. A read adds this host's unflushed deltas to that.
//!
//! # How a count stays right
//!
//! 1. **Loading.** The rows are read in one snapshot, with the id of any batch that has landed and whose deltas are
//!    still in the store. The entry is saved only if the flush sequence has not changed meanwhile (`snapshot`).
//! 2. **Write-through.** Once a batch has landed, and before its deltas are removed, the flusher adds it to each entry
//!    that it affects, and notes its id there.
//! 3. **Reading.** A count is the entry plus all of the key's deltas, except those of the batch that the entry notes.
//!
//! So each hit is counted once, wherever the flusher is or dies, and a flush sends no reader to the database.
//!
//! If this host changes rows in any other way, it starts a new cache generation, and entries of the old one count as
//! missing. So does a flusher that cannot tell just what its batch has added, as when a killed one had committed it
//! (`flush::land`).
//!
//! # How other hosts' changes arrive
//!
//! An entry is fresh for its TTL, which is one flush interval. For one more it is stale: it is still shown, and one
//! request refreshes it after its response. Then it is missing, and the next read loads it. If a `poll` finds that no
//! other host has written, the TTL starts again without the query.
//!
//! | File | Job |
//! | --- | --- |
//! | `per_key` | Steps 1 to 3, for a key's hits or visitors, a member, and the site total |
//! | `list` | The same for a query that goes through many keys, which flushes may overtake |
//! | `unflushed`, `memo` | Going through all deltas for such a list, and sharing the result for a second |
//! | `header`, `refresh`, `poll` | Whether an entry is fresh, and what a read does if it is not |
//! | `address`, `record`, `eviction`, `erase` | Entries in the store |

mod address;
mod erase;
mod eviction;
mod header;
pub mod kind;
pub mod list;
mod memo;
pub mod per_key;
mod poll;
mod record;
pub mod refresh;
pub mod slot;
mod snapshot;
pub mod unflushed;

pub use address::Address;
pub use erase::{erase_cached, erase_rows};
pub use header::{Freshness, Header};
pub use list::ListQuery;
pub use memo::Memo;
pub use per_key::KeyQuery;
pub use record::Word;
pub use snapshot::{Read, Snapshot};
