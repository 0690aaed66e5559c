//! The cache's share of the store. It is the one kind of record that is evicted, oldest first.
//!
//! Followed answers have a share of their own, so that a flood of cheap reads cannot push out a costly one. Notes are
//! of the same kind of record, and are never evicted.

use crate::error::{Error, Result};
use crate::site::Site;
use crate::site::kind::CACHE;
use crate::store::{Key, Lifetime, Record, SHARDS, Step};
use crate::time::UnixTime;

/// Where the followed answers lie.
pub const HOME_SHARD: usize = 0;
/// The kind of delta, a topic and a digest. No other cached record has a key of this length.
const FOLLOWED_KEY_BYTES: usize = 18;

// As parts of `tally.max_size`.
const PART_FOR_FOLLOWED: usize = 64;
const PART_FOR_THE_REST: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    Note,
    Followed,
    Other,
}

impl Class {
    fn of(key: &[u8]) -> Self {
        match key {
            [0, ..] => Self::Note,
            _ if key.len() == FOLLOWED_KEY_BYTES => Self::Followed,
            _ => Self::Other,
        }
    }

    /// In one shard.
    fn max_bytes(self, site: &Site) -> usize {
        let store = site.settings.max_size as usize;
        match self {
            Self::Followed => store / PART_FOR_FOLLOWED,
            Self::Note | Self::Other => store / PART_FOR_THE_REST / SHARDS,
        }
    }
}

pub fn is_followed(key: &[u8]) -> bool {
    Class::of(key) == Class::Followed
}

/// Runs `insert`, which caches something under `key`, and evicts what the cache has no share for. It commits.
///
/// A store that is full is no error: the read is just not cached.
pub fn making_room<'a>(
    site: &Site,
    step: &mut Step<'a>,
    key: Key,
    insert: impl FnOnce(&mut Step<'a>) -> Result<()>,
) -> Result<()> {
    let before = step.bytes_of(CACHE);
    let inserted = insert(step);
    if !matches!(inserted, Err(Error::Full(_) | Error::File(_))) {
        inserted?;
    }
    step.commit()?;
    // Only an insert that takes a new page pays for going through the records.
    let after = step.bytes_of(CACHE);
    let max_bytes = Class::of(key.bytes).max_bytes(site);
    if after > before && after > max_bytes {
        evict(step, key, max_bytes / 4 * 3)?;
    }
    Ok(())
}

/// Removes the oldest records of the class of `newest`, until the others take no more than `max_bytes`.
fn evict(step: &mut Step, newest: Key, max_bytes: usize) -> Result<()> {
    let class = Class::of(newest.bytes);
    let mut records = Vec::new();
    let mut key = Vec::new();
    for record in step.all(CACHE)? {
        record.read_key(&mut key);
        if Class::of(&key) == class {
            records.push((expiry_of(record), key == newest.bytes, record));
        }
    }
    records.sort_by_key(|&(expire, is_newest, _)| (expire, is_newest));

    let mut bytes: usize = records.iter().map(|(_, _, record)| record.bytes()).sum();
    for (_, is_newest, record) in records {
        // The parts of a long answer have one key, and the one that was just cached is to stay whole.
        if bytes <= max_bytes || (is_newest && class == Class::Followed) {
            break;
        }
        bytes -= record.bytes();
        step.remove(record);
        step.commit()?;
    }
    Ok(())
}

fn expiry_of(record: Record) -> UnixTime {
    match record.lifetime() {
        Lifetime::Expires(time) => time,
        Lifetime::Kept | Lifetime::Sealed(_) => UnixTime::EPOCH,
    }
}
