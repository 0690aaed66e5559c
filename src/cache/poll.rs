//! Revalidation: while no other host writes, this host's write-through keeps every entry right, and one cheap query of
//! `tally_batches` starts the TTL of all of them again. So a site on one host does not add up years of rows each minute.

use super::address::Address;
use super::header::{CLOCK_SLACK, Header, KEPT_FOR};
use super::slot;
use crate::db::WaitBudget;
use crate::error::Result;
use crate::flush::batch_ids::OthersBatches;
use crate::store::BackOffScope;

/// Whether a poll that finds nothing would confirm an entry.
pub fn can_confirm(address: &Address, header: Header) -> bool {
    let site = address.site;
    header.generation == address.generation
        && header.is_refreshed_in_the_background(site)
        && site.now().since(header.loaded_at) < KEPT_FOR
        && header.confirmed_at > site.store.get(slot::OTHERS_WROTE_AT)
}

/// Confirms the entry as of the last poll, if it can. Returns its header.
pub fn confirm(address: &Address) -> Result<Header> {
    let site = address.site;
    // A poll notes what it has found before it notes its time, so the time is read first.
    let polled_at = site.store.get(slot::POLLED_AT);
    let header = address.change_header(|header| {
        if polled_at <= site.now() + CLOCK_SLACK && can_confirm(address, *header) {
            header.confirmed_at = header.confirmed_at.max(polled_at);
        }
        *header
    })?;
    Ok(header.unwrap_or_default())
}

/// Asks whether another host has written since the last poll, unless that was within half a flush interval.
pub fn run_if_due(address: &Address, budget: WaitBudget) -> Result<()> {
    let site = address.site;
    let last_count = match site.now().since(site.store.get(slot::POLLED_AT)) {
        age if age < -CLOCK_SLACK || age >= KEPT_FOR => OthersBatches::default(),
        age if age * 2 < site.settings.flush_interval() => return Ok(()),
        _ => site.store.get(slot::OTHERS_BATCHES),
    };
    // No entry is older than `KEPT_FOR`, so earlier batches are of no interest.
    let recount = || site.database(budget, |db| last_count.recount(site, db, KEPT_FOR));
    let (have_others_written, count) =
        site.with_back_off(BackOffScope::Reads(address.deltas), budget, recount)?;
    if have_others_written {
        site.store.set(slot::OTHERS_WROTE_AT, site.clock().now());
    }
    site.store.set(slot::OTHERS_BATCHES, count);
    site.store.set(slot::POLLED_AT, site.now());
    Ok(())
}
