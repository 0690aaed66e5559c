//! How the flush puts expired pages into `expirydata-live`.

use super::state::State;
use super::tables::{self, LIVE};
use super::week::Week;
use super::{delta, kind, spellings};
use crate::db::Db;
use crate::error::{Result, quoted};
use crate::flush::{Deltas, prune_nothing};
use crate::site::Site;
use crate::store::RecordCopy;

pub static DELTAS: Deltas = Deltas {
    name: "expiry",
    kind: kind::EXPIRED_PAGE,
    hits: None,
    tables: |_| tables::all(),
    write,
    describe: |delta| format!("the expired page {}", quoted(&delta.key)),
    // `copy_tables` can be repeated, and so needs no batches.
    export: |_, _, _| Ok(Vec::new()),
    prune: prune_nothing,
    write_through: &[],
};

fn write(_: &Site, db: &mut Db, deltas: &[RecordCopy]) -> Result<u64> {
    // On a site that has no state yet, the first move is due on the Sunday after the first page was seen.
    let first_seen = delta::first_seen(deltas).unwrap_or_default();
    State::lock(db, State::finished(Week::of(first_seen)))?;

    let pages = delta::pages(deltas);
    spellings::save(db, &pages)?;
    tables::add_missing(db, LIVE, &spellings::as_listed(pages))?;
    Ok(0)
}
