//! The way of one sealed batch: sync, write, acknowledge.
//!
//! The flush sequence advances before the write, before the batch is added to cached entries, and before its deltas
//! are removed. The cache relies on all three.

use super::batch::Batch;
use super::deltas::Deltas;
use super::slot;
use super::write::{Landing, write_once};
use crate::crash_point;
use crate::db::WaitBudget;
use crate::error::{Error, Failure, Result};
use crate::site::Site;

pub fn land(site: &Site, budget: WaitBudget, deltas: &Deltas, mut batch: Batch) -> Result<Landing> {
    crash_point!("flush-sealed");
    // A power cut must not bring these deltas back unsealed once the database may have them.
    site.store.sync()?;
    crash_point!("flush-synced");
    batch.sort();
    let landing = write(site, budget, deltas, &batch)?;
    crash_point!("flush-written");
    if !landing.can_be_written_through(batch.copies.len()) {
        site.store.invalidate_cache(deltas.kind);
    }
    acknowledge(site, deltas, &batch)?;
    crash_point!("flush-acknowledged");
    tell_of_trouble(site, deltas, &landing);
    Ok(landing)
}

pub fn write(site: &Site, budget: WaitBudget, deltas: &Deltas, batch: &Batch) -> Result<Landing> {
    site.store.advance_flush_sequence(deltas.kind);
    let try_once = || {
        site.database(budget, |db| {
            write_once(site, db, deltas, (batch.id, site.host_id()), &batch.copies)
        })
    };
    match try_once() {
        // With several addresses, the next may well take it.
        Err(error) if error.failure() == Some(Failure::Away) && site.has_spare_address() => {
            try_once()
        }
        outcome => outcome,
    }
}

pub fn acknowledge(site: &Site, deltas: &Deltas, batch: &Batch) -> Result<()> {
    write_through(site, deltas, batch);
    batch.remove_records(&site.store)
}

pub fn write_through(site: &Site, deltas: &Deltas, batch: &Batch) {
    // A cached entry can note only one batch that it includes.
    if !batch.is_alone {
        site.store.invalidate_cache(deltas.kind);
    }
    site.store.advance_flush_sequence(deltas.kind);
    for add_to_entries in deltas.write_through {
        if add_to_entries(site, batch.id, &batch.copies).is_err() {
            site.store.invalidate_cache(deltas.kind);
        }
    }
    crash_point!("flush-written-through");
    site.store.advance_flush_sequence(deltas.kind);
}

fn tell_of_trouble(site: &Site, deltas: &Deltas, landing: &Landing) {
    let store = &site.store;
    store.add(slot::ROWS_REJECTED, landing.rejections.len() as u64);
    store.add(slot::DELTAS_DROPPED, landing.dropped);
    if let Some(reason) = landing.rejections.first() {
        site.fault(&Error::Notice(format!(
            "a row is set aside, and `tally rejected` shows it: \"{reason}\""
        )));
    }
    if landing.dropped > 0 {
        site.fault(&Error::Loss(format!(
            "some changes to {} had no row to go to, and were dropped; the status counts them",
            deltas.name
        )));
    }
    for warning in &landing.warnings {
        site.log(warning);
    }
}
