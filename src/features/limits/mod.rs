//! Limits: an exact sliding log and a token bucket. They live in the store, or for a cluster in the database.

mod bucket;
mod fleet;
pub mod inspect;
pub mod kind;
mod log;
mod operations;
mod verdict;

pub use bucket::Bucket;
pub use fleet::{decide_in_row, remember, remembered};
pub use log::{Log, Mode};
pub use verdict::{Rule, Verdict};

use crate::cluster;
use crate::declaration::{Feature, Moving};
use crate::error::{Error, Result};
use crate::site::Site;
use sha2::{Digest, Sha256};
use std::borrow::Cow;

pub static FEATURE: Feature = Feature {
    kinds: kind::ALL,
    operations: operations::ALL,
    moving: Moving {
        carry_records: Some(inspect::carry_all),
        ..Moving::NOTHING
    },
    ..Feature::named("limits")
};

/// The tags of the records that one key can have. A log's tag is its period.
pub mod tag {
    pub const SEGMENT: u32 = 0;
    /// Added to the period: a refusal by the cluster, remembered for a moment.
    pub const REFUSAL: u32 = 1 << 31;
    pub const SUPPRESSED: u32 = u32::MAX - 1;
    pub const BUCKET: u32 = u32::MAX;
}

const LONGEST_KEPT: usize = 127;

/// A long key is stored as its start and its hash, which together are longer than any key kept whole.
#[inline(always)]
pub fn stored_key(key: &[u8]) -> Cow<'_, [u8]> {
    if key.len() <= LONGEST_KEPT {
        key.into()
    } else {
        shortened(key).into()
    }
}

#[cold]
fn shortened(key: &[u8]) -> Vec<u8> {
    [&key[..LONGEST_KEPT + 1 - 32], &Sha256::digest(key)[..]].concat()
}

/// With `Mode::Allow`, a refusal's `retry_after` may be too short.
pub fn attempt(
    site: &Site,
    key: &[u8],
    rule: Rule,
    mode: Mode,
    in_cluster: Option<bool>,
) -> Result<Verdict> {
    let key = stored_key(key);
    if cluster::applies(site, in_cluster) {
        fleet::attempt(site, &key, rule)
    } else {
        attempt_here(site, &key, rule, mode)
    }
}

/// None if it takes `attempt`. `answer` picks what is wanted of the verdict where it is made, so that the rest is
/// never worked out.
#[inline(always)]
pub fn attempt_quickly<T>(
    site: &Site,
    key: &[u8],
    rule: Rule,
    mode: Mode,
    in_cluster: Option<bool>,
    answer: impl Fn(Verdict) -> T,
) -> Option<T> {
    if key.len() > LONGEST_KEPT {
        return None;
    } else if cluster::applies(site, in_cluster) {
        return fleet::refuse_quickly(site, key, rule).map(answer);
    }
    let log = Log {
        kind: kind::LIMIT,
        key: site.store.key(key),
        rule,
    };
    site.store.quick(
        (log.kind, rule.period, log::WORDS),
        log.key,
        #[inline(always)]
        |step, record| {
            log.decide(step, record, site.clock().now_millis().0, mode)
                .ok()
                .map(&answer)
        },
    )
}

fn attempt_here(site: &Site, key: &[u8], rule: Rule, mode: Mode) -> Result<Verdict> {
    let log = Log {
        kind: kind::LIMIT,
        key: site.store.key(key),
        rule,
    };
    // The clock is read under the lock, so that time never runs backwards between two processes.
    match site.store.step(log.key.shard(), |step| {
        log.admit(step, site.clock().now_millis().0, mode)
    }) {
        Err(error @ (Error::Full(_) | Error::File(_))) => squeeze(site, log, error),
        outcome => outcome,
    }
}

/// When limits have used up their room, or the disk is full, a key that has a log goes on in the room that it has.
#[cold]
fn squeeze(site: &Site, log: Log, error: Error) -> Result<Verdict> {
    let verdict = site.store.step(log.key.shard(), |step| {
        match step.find(log.kind, log.key, log.rule.period)? {
            Some(_) => log.admit(step, site.clock().now_millis().0, Mode::Squeeze),
            None => Err(error.clone()),
        }
    })?;
    site.degrade(&error);
    Ok(verdict)
}

/// Clears all that a key has used: its logs, its bucket and its notifications.
pub fn reset(site: &Site, key: &[u8], in_cluster: Option<bool>) -> Result<()> {
    site.forget_in_messages(key);
    let key = stored_key(key);
    if cluster::applies(site, in_cluster) {
        cluster::decide(site, &[], |db| cluster::row::delete(db, &key));
    }
    let key = site.store.key(&key);
    site.store.step(key.shard(), |step| {
        let records = step
            .with_key(key)?
            .into_iter()
            .filter(|record| record.tag() != tag::SEGMENT);
        for record in
            records.filter(|record| record.is(kind::LIMIT) || record.is(kind::NOTIFICATION))
        {
            log::remove(step, record)?;
        }
        Ok(())
    })
}
