//! Sends what a store holds as it is drained.

use super::Ending;
use crate::cluster;
use crate::db::WaitBudget;
use crate::declaration::Features;
use crate::error::Result;
use crate::features::limits::suppressed;
use crate::operate::flushing;
use crate::outbox::digest::{self, Digest};
use crate::outbox::queue::{self, Contents};
use crate::outbox::{self, Occasion, webhook};
use crate::site::Site;
use crate::store::{Key, Step};
use crate::sys::clock::Deadline;
use std::time::Duration;

/// Sends for this long at most, and returns why a message may still wait.
pub fn send(site: &Site, features: &Features, ending: Ending, longest: Duration) -> String {
    let occasion = match ending {
        Ending::Exit => return String::new(),
        Ending::Reload => Occasion::Due,
        Ending::LastExit(_) | Ending::Signal | Ending::Stop => Occasion::Flush,
    };
    let deadline = Deadline::after(longest);
    let _time_budget = site.begin_time_budget(longest);
    flushing::prepare_messages(site, features);
    if ending.may_lose_folder(site) && cluster::is_possible(site) {
        release_digests(site);
    }
    // Another sender may be part of the program that is ending, so nothing is left to it without a wait.
    drop(site.store.hold(outbox::slot::DELIVERING, deadline.left()));
    let mut delivery = cluster::outbox::fetch_and_deliver(site, WaitBudget::Housekeeping, occasion);
    delivery.add(webhook::wait_for_senders(deadline.left()));
    for (name, _) in site.settings.webhooks.usable() {
        drop(site.store.hold_named(name.as_bytes(), deadline.left()));
    }
    match delivery.error {
        Some(error) => error.to_string(),
        None => "they were put off".into(),
    }
}

/// Queues each digest ahead of its limit, which goes with the store. The cluster's have been handed over by now.
fn release_digests(site: &Site) {
    for (key, _) in digest::list(site) {
        let key = site.store.key(&key);
        let released = site
            .store
            .step(key.shard(), |step| release_digest(site, step, key));
        if let Err(error) = released {
            site.fault(&error);
        }
    }
}

fn release_digest(site: &Site, step: &mut Step, key: Key) -> Result<()> {
    let is_ours_alone = |digest: &Digest| digest.pending() > 0 && !digest.is_in_doubt();
    let Some(digest) = Digest::find(step, key)?.filter(is_ours_alone) else {
        return Ok(());
    };
    let Contents::Message(message) = digest.message(step, key)? else {
        return Ok(());
    };
    let calls = digest::take(step, key)?;
    let others = suppressed::take(step, key)?.saturating_add(calls - 1);
    queue::queue(site, step, &message.renewed(site).with_suppressed(others))
}
