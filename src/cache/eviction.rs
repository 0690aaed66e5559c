//! Keeping the cache to its share of the store. Its entries are the only records that are ever evicted.

use super::header::Header;
use super::kind::LISTS;
use super::record::{self, EntryKey};
use crate::error::Result;
use crate::site::Site;
use crate::store::{Kind, Record, Step};
use std::collections::BTreeMap;

/// Entries for single keys may take one part in this many of `tally.max_size`.
const PARTS_FOR_KEYS: u64 = 12;
const PARTS_FOR_LISTS: u64 = 24;
/// An eviction leaves this much of the shard's part of the share.
const FRACTION_KEPT: f64 = 0.75;

/// Call it when the shard has taken a new page for `kind`. The entries of `spared` stay. It commits.
pub fn evict_if_full(site: &Site, step: &mut Step, kind: Kind, spared: &EntryKey) -> Result<()> {
    let parts = match kind {
        LISTS => PARTS_FOR_LISTS,
        _ => PARTS_FOR_KEYS,
    };
    let share = site.settings.max_size / parts;
    let taken = site.store.bytes_of(kind);
    if taken <= share {
        return Ok(());
    }
    let mut pages = pages_by_worth(site, step, kind)?;
    let bytes_to_keep = step.bytes_of(kind) as f64 * FRACTION_KEPT * share as f64 / taken as f64;
    let mut bytes_kept = 0;
    pages.retain(|page| {
        let has_room = (bytes_kept as f64) < bytes_to_keep;
        bytes_kept += page.bytes;
        !has_room
    });
    for (key, record) in pages.into_iter().flat_map(|page| page.entries) {
        if key != *spared {
            record::remove(step, kind, &key, record)?;
        }
    }
    Ok(())
}

/// The entries on one page of the store. They are evicted together, since only an empty page is given back.
#[derive(Default)]
struct Page<'a> {
    entries: Vec<(EntryKey, Record<'a>)>,
    /// With their blobs.
    bytes: usize,
    /// That of its best entry.
    worth: f64,
}

/// The best come first.
fn pages_by_worth<'a>(site: &Site, step: &Step<'a>, kind: Kind) -> Result<Vec<Page<'a>>> {
    let mut by_number = BTreeMap::<u32, Page>::new();
    for record in step.all(kind)? {
        if let Some(key) = record::key_of(record) {
            let bytes = record::bytes(step, &key, record)?;
            let page = by_number.entry(record.page()).or_default();
            page.entries.push((key, record));
            page.bytes += bytes;
            page.worth = page.worth.max(worth(site, record, bytes));
        }
    }
    let mut pages = Vec::from_iter(by_number.into_values());
    pages.sort_by(|one, other| other.worth.total_cmp(&one.worth));
    Ok(pages)
}

/// The database's time that an entry saves, for each byte, and the less the longer that it has not been used.
///
/// An entry that is in use is confirmed once in each TTL, so reads need not write down when they were.
fn worth(site: &Site, record: Record, bytes: usize) -> f64 {
    let header = Header::of(&record);
    let idle = site.now().since(header.confirmed_at.max(header.retry_at));
    let idle = idle.0.max(0) + site.settings.flush_interval().0;
    header.cost_micros as f64 / bytes as f64 / idle as f64
}
