//! Clearing all that a key has used.

use super::algorithms::log;
use super::key::stored_key;
use super::kind;
use super::tag::Tag;
use crate::cluster::{self, BackEnd, value::name_of};
use crate::db::WaitBudget;
use crate::error::Result;
use crate::outbox::digest;
use crate::site::Site;
use crate::store::{Kind, Record, RecordCopy, Step};

/// Clears a key's logs, its bucket and its notifications. `cluster_choice` is the call's `$cluster`.
pub fn reset(site: &Site, key: &[u8], cluster_choice: Option<bool>) -> Result<()> {
    site.forget_in_messages(key);
    let key = stored_key(key);
    // The key may have any period.
    let span = site.store.get(cluster::slot::LONGEST_SPAN);
    let of_limits = cluster::back_end(site, cluster_choice, || span);
    let of_messages = cluster::applies(site, cluster_choice, span).then_some(BackEnd::Database);
    let others = of_messages.filter(|_| of_messages != of_limits);
    for back_end in of_limits.into_iter().chain(others) {
        if let Err(error) = back_end.delete(site, WaitBudget::Page, &[name_of(&key)]) {
            site.degrade(&error);
        }
    }
    remove_all(site, &key, &kind::UNNAMED)
}

/// Removes this host's records of these kinds that have this key. Other features may have the same key.
pub fn remove_all(site: &Site, record_key: &[u8], kinds: &[Kind]) -> Result<()> {
    let key = site.store.key(record_key);
    site.store.step(key.shard(), |step| {
        if kinds.contains(&kind::NOTIFICATION) {
            digest::discard(step, key)?;
        }
        for record in step.with_key(key)? {
            if let Some(&kind) = kinds.iter().find(|&&kind| record.is(kind)) {
                remove(step, kind, record)?;
            }
        }
        Ok(())
    })
}

/// Removes the record that this is a copy of, as it is now.
pub fn remove_one(site: &Site, kind: Kind, copy: &RecordCopy) -> Result<()> {
    let key = site.store.key(&copy.key);
    site.store.step(key.shard(), |step| {
        match step.find(kind, key, copy.tag)? {
            Some(record) => remove(step, kind, record),
            None => Ok(()),
        }
    })
}

fn remove(step: &mut Step, kind: Kind, record: Record) -> Result<()> {
    match Tag::numbered(record.tag()) {
        // It belongs to the log of a shorter key, and only happens to be named like this one.
        Tag::Segment => Ok(()),
        Tag::Log(period) => log::remove(step, kind, record, period),
        Tag::CachedRefusal(_)
        | Tag::Suppressed
        | Tag::Bucket
        | Tag::Offender
        | Tag::TimeBuckets
        | Tag::CachedVerdict
        | Tag::Fixed => {
            step.remove(record);
            step.commit()
        }
    }
}
