//! Keeping the cache to its share of the store. Its entries are the only records that are ever evicted.

use super::header::Header;
use super::kind::LISTS;
use super::record::{self, EntryKey};
use crate::error::Result;
use crate::site::Site;
use crate::store::{Kind, Record, Step};

/// Entries for single keys may take one part in this many of `tally.max_size`.
const PARTS_FOR_KEYS: u64 = 12;
const PARTS_FOR_LISTS: u64 = 24;
/// An eviction frees one part in this many of what the shard has cached.
const PARTS_EVICTED: usize = 4;

/// Call it when the shard has taken a new page for `kind`. The entries of `spared` stay. It commits.
pub fn evict_if_full(site: &Site, step: &mut Step, kind: Kind, spared: &EntryKey) -> Result<()> {
    let parts = match kind {
        LISTS => PARTS_FOR_LISTS,
        _ => PARTS_FOR_KEYS,
    };
    if site.store.bytes_of(kind) <= site.settings.max_size / parts {
        return Ok(());
    }
    let mut entries = Vec::new();
    for record in step.all(kind)? {
        if let Some(key) = record::key_of(record) {
            let bytes = record::bytes(step, &key, record)?;
            entries.push((worth(site, record, bytes), bytes, key, record));
        }
    }
    entries.sort_by(|(one, ..), (other, ..)| one.total_cmp(other));

    let mut bytes_to_free = step.bytes_of(kind) / PARTS_EVICTED;
    for (_, bytes, key, record) in entries {
        if bytes > bytes_to_free {
            break;
        }
        if key != *spared {
            record::remove(step, kind, &key, record)?;
            bytes_to_free -= bytes;
        }
    }
    Ok(())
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
