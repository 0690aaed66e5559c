//! How the webhooks share their room, by the rule that the store has for its kinds: one may queue more while it holds
//! less than twice what is free. So one that is dead stops at two thirds, and a second at two thirds of the rest.
//!
//! Finding out who holds what means reading every message. That is done only once the room is filling up, and again as
//! what is free changes. The board keeps the result, where a step can read it.

pub use super::full::is_full;

use super::full::{fingerprint_of_names, recipients};
use crate::error::Result;
use crate::outbox::{Channel, kind, queue, slot};
use crate::site::Site;
use crate::store::{halves, pair};
use std::collections::HashMap;

/// The whole room, in the parts that it is reckoned in.
const WHOLE: u64 = 1 << 20;
/// The messages are read again when what is free has changed by one part in so many.
const RECOUNT_AT: u64 = 8;

/// Works out which webhooks are full. To be called, outside any step, after messages may have come or gone.
pub fn recount(site: &Site) {
    let store = &site.store;
    let used = (store.fill(kind::WEBHOOK) * WHOLE as f64) as u64;
    let free = WHOLE.saturating_sub(used);
    if used < 2 * free {
        store.set(slot::FULL_WEBHOOKS, 0);
        return;
    }
    let names = fingerprint_of_names(site);
    let (of_names, _) = halves(store.get(slot::FULL_WEBHOOKS));
    let change = free.abs_diff(store.get(slot::FREE_AT_COUNT));
    if of_names == names && change <= free / RECOUNT_AT {
        return;
    }
    match full_webhooks(site, used, free) {
        Ok(full) => {
            store.set(slot::FULL_WEBHOOKS, pair(names, full));
            store.set(slot::FREE_AT_COUNT, free);
        }
        Err(error) => site.fault(&error),
    }
}

/// One bit for each, by its position in `tally.webhooks`.
fn full_webhooks(site: &Site, used: u64, free: u64) -> Result<u32> {
    let mut bytes_of: HashMap<String, u64> = HashMap::new();
    let mut all_bytes = 0;
    for queued in queue::list(site, Channel::Webhooks) {
        let Some(message) = queued.message(site)? else {
            continue;
        };
        let bytes = message.encode_whole().len() as u64;
        all_bytes += bytes;
        let unsent = queued.progress.recipients.without(queued.progress.sent);
        for (_, recipient) in message.recipients(unsent) {
            *bytes_of.entry(recipient.into()).or_default() += bytes;
        }
    }
    let mut full = 0;
    for (position, recipient) in recipients(site).enumerate() {
        let held = bytes_of
            .get(&recipient)
            .map(|bytes| used * bytes / all_bytes);
        if held.is_some_and(|held| held >= 2 * free) {
            full |= 1 << position;
        }
    }
    Ok(full)
}
