//! Clearing all that a key has used.

use super::key::stored_key;
use super::tag::Tag;
use super::{kind, log};
use crate::cluster::{self, shared_log};
use crate::error::Result;
use crate::site::Site;
use crate::store::{Kind, Record, Step};

/// Clears a key's logs, its bucket and its notifications. `cluster_choice` is the call's `$cluster`.
pub fn reset(site: &Site, key: &[u8], cluster_choice: Option<bool>) -> Result<()> {
    site.forget_in_messages(key);
    let key = stored_key(key);
    if cluster::applies(site, cluster_choice) {
        cluster::decide(site, &[], |db| shared_log::delete(db, &key));
    }
    let key = site.store.key(&key);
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
