//! The list of recent names: the pages and referring hosts that have been counted lately. Such a name is always counted, and any other
//! has to pass the `quota`.
//!
//! It is asked only when a name needs a new delta. Each shard keeps its own, in a fixed number of buckets that hold
//! fingerprints. A full bucket forgets the name that was counted longest ago.

use super::bucket::Bucket;
use super::quota::{self, Asker};
use crate::error::Result;
use crate::site::Site;
use crate::store::{Key, Kind, SHARDS, Step, halves};
use crate::time::Seconds;

const TAG: u32 = 0;
const KEPT_FOR: Seconds = Seconds::days(35);
/// As a part of `tally.max_size`. The buckets come to about a fiftieth of it.
const BYTES_FOR_EACH_BUCKET: u64 = 8192;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Entrance {
    Counted,
    LeftOut,
}

/// For a page or host that had no delta of this kind just now. Unless it is left out, `count` runs in a step of its shard.
#[cold]
pub fn enter(
    site: &Site,
    kind: Kind,
    key: Key,
    asker: Asker,
    count: impl Fn(&mut Step) -> Result<()>,
) -> Result<Entrance> {
    let (fingerprint, rest) = halves(site.store.fingerprint(key.bytes));
    let fingerprint = fingerprint ^ u32::from(kind.number());
    let buckets = site.settings.max_size / BYTES_FOR_EACH_BUCKET / SHARDS as u64;
    // The topmost bits chose the shard, and so are alike for all names here.
    let number = (rest % (buckets as u32 | 1)).to_le_bytes();
    let today = site.filed_today().roughly().0 as u32;

    let count_if = |may_be_new: bool| {
        site.store.step(key.shard(), |step| {
            let bucket = Bucket::open(step, step.key(&number), TAG, site.now() + KEPT_FOR)?;
            let is_counted = bucket.get(fingerprint).is_some()
                || (may_be_new && quota::has_room(site, kind, step));
            if is_counted {
                // Workers in two zones differ by a day. Any later one is a wrong clock's.
                bucket.set(step, fingerprint, today, today + 1);
                count(step)?;
            }
            Ok(is_counted)
        })
    };
    if count_if(false)? || (quota::take(site, kind, asker)? && count_if(true)?) {
        return Ok(Entrance::Counted);
    }
    Ok(Entrance::LeftOut)
}
