//! Clearing all that a key has used.

use super::key::stored_key;
use super::tag::Tag;
use super::{kind, log};
use crate::cluster::{self, shared_log};
use crate::error::Result;
use crate::site::Site;
use crate::store::{Kind, Record, Step};
use std::collections::BTreeSet;

/// Clears a key's logs, its bucket and its notifications. `cluster_choice` is the call's `$cluster`.
pub fn reset(site: &Site, key: &[u8], cluster_choice: Option<bool>) -> Result<()> {
    site.forget_in_messages(key);
    let key = stored_key(key);
    if cluster::applies(site, cluster_choice) {
        cluster::decide(site, &[], |db| shared_log::delete(db, &key));
    }
    reset_on_this_host(site, &key)
}

/// The stored keys that begin so. Of a long key, that is its start and a hash.
pub fn keys_beginning_with(site: &Site, prefix: &[u8]) -> Result<BTreeSet<Vec<u8>>> {
    let mut keys = BTreeSet::new();
    for kind in kind::BOTH {
        for shard in site.store.shards_with(kind) {
            site.store.step(shard, |step| {
                for record in step.all(kind)? {
                    let key = record.key();
                    if key.starts_with(prefix)
                        && !matches!(Tag::numbered(record.tag()), Tag::Segment)
                    {
                        keys.insert(key);
                    }
                }
                Ok(())
            })?;
        }
    }
    Ok(keys)
}

pub fn reset_on_this_host(site: &Site, stored_key: &[u8]) -> Result<()> {
    let key = site.store.key(stored_key);
    site.store.step(key.shard(), |step| {
        for record in step.with_key(key)? {
            // Other features may have records with the same key.
            if let Some(kind) = kind::BOTH.into_iter().find(|&kind| record.is(kind)) {
                remove(step, kind, record)?;
            }
        }
        Ok(())
    })
}

fn remove(step: &mut Step, kind: Kind, record: Record) -> Result<()> {
    match Tag::numbered(record.tag()) {
        // It belongs to the log of a shorter key, and only happens to be named like this one.
        Tag::Segment => Ok(()),
        Tag::Log(period) => log::remove(step, kind, record, period),
        Tag::Refusal(_) | Tag::Suppressed | Tag::Bucket => {
            step.remove(record);
            step.commit()
        }
    }
}
