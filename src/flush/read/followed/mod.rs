//! Answers that the flusher keeps right, so that a flush sends nobody to the database.
//!
//! - Once a batch has landed, and before its deltas are removed, the flusher has each answer *absorb* it.
//! - An answer that is due is marked as *wanted*. One worker reads it again after its response, and meanwhile all show it.
//! - A page asks the database only for an answer that it cannot show. For a heavy question it waits its turn, and mostly
//!   finds that the page before it has asked.

mod absorb;
mod ask;
mod kept;
mod refresh;

pub(super) use absorb::absorb;
pub use ask::{ask, outdate};
pub(super) use refresh::read_wanted;

use crate::db::Db;
use crate::error::Result;
use crate::flush::Deltas;
use crate::site::Site;
use crate::store::Entry;
use serde::Serialize;
use serde::de::DeserializeOwned;

/// Adds up two answers to a question.
pub type Join<Q> =
    fn(&Q, <Q as Question>::Stored, <Q as Question>::Stored) -> <Q as Question>::Stored;

/// A read, with its arguments. It is cached with postcard, as its answer is.
pub trait Question: Serialize + DeserializeOwned + Clone {
    /// The database's part of the answer. The default is that of a database with no rows.
    type Stored: Serialize + DeserializeOwned + Default;

    /// Tells it from the other questions about its kind of delta. A change to either type needs a new topic.
    const TOPIC: u8;
    /// False if the application writes to the table too.
    const IS_ONLY_FLUSHED_TO: bool = true;
    /// One process at a time asks the database a heavy question.
    const IS_HEAVY: bool = Self::JOIN.is_some();
    /// A query may take so long that flushes land meanwhile. If the question has this, it is not repeated
    /// for them. What they brought is absorbed into an empty answer, which this adds to the one that was read.
    ///
    /// Such a batch may be in both, so it must do no harm to have one twice.
    const JOIN: Option<Join<Self>> = None;

    fn about() -> &'static Deltas;

    /// Copies the deltas that bear on the answer, sealed ones too. With a `JOIN`, the caller sees to those itself.
    fn deltas(&self, _site: &Site) -> Result<Vec<Entry>> {
        Ok(Vec::new())
    }

    /// Asks the database, inside a snapshot.
    fn query(&self, site: &Site, db: &mut Db) -> Result<Self::Stored>;

    /// Adds a batch that has landed. It has all deltas of the kind, in key order.
    fn absorb(&self, site: &Site, stored: &mut Self::Stored, batch: &[Entry]) -> Absorbed;
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Absorbed {
    Exactly,
    /// The answer may be shown, but the database may have made something else of the batch.
    Roughly,
}
