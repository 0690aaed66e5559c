//! Messages at a drain. What a host cannot send before it stops, it leaves in the database for whichever host comes next.

use super::Ending;
use crate::db::{Db, WaitBudget};
use crate::declaration::Features;
use crate::error::Result;
use crate::features::limits::suppressed;
use crate::operate::{flushing, slot};
use crate::outbox::digest::{self, Digest};
use crate::outbox::queue::{self, Contents};
use crate::outbox::{self, Channel, Message, Occasion, webhook};
use crate::site::Site;
use crate::store::{Key, Step};
use crate::sys::clock::{Clock, Deadline};
use crate::time::Seconds;
use crate::{cluster, crash_point, values};
use std::time::Duration;

/// How often a host looks for messages that others have left.
const LOOK_EVERY: Seconds = Seconds::minutes(5);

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

/// Moves each message that waits into the database. It is in both for a moment, so a kill can repeat it.
pub fn hand_over(site: &Site) -> Result<()> {
    for queued in queue::list_all(site) {
        let waiting = queued.progress.waiting();
        let Some(mut message) = queued.message(site)?.filter(|_| !waiting.is_empty()) else {
            continue;
        };
        let recipients = message.recipients(waiting).into_iter();
        message.to = recipients.map(|(_, address)| address.into()).collect();
        site.database(WaitBudget::Housekeeping, |db| {
            leave(db, queued.channel, &message)
        })?;
        crash_point!("message-handed-over");
        // Should the store stay, its next request fetches the message back.
        site.store.set(cluster::slot::HAS_MAIL, true);
        site.store.make_due(slot::LEFT_MESSAGES_AT);
        queued.remove(site)?;
    }
    Ok(())
}

/// A row of no host and no time is an orphan from the start.
fn leave(db: &mut Db, channel: Channel, message: &Message) -> Result<()> {
    let table = cluster::outbox::table(channel);
    let name = db.name_of(&table);
    let delete = format!("DELETE FROM `{name}` WHERE `id` = ?");
    let insert = format!("INSERT INTO `{name}` VALUES (?, 0, 0, ?)");
    let id = message.id as i64;
    let bytes = message.encode_whole();
    let replace = |db: &mut Db| {
        db.execute(&delete, values![id])?;
        db.execute(&insert, values![id, &bytes[..]])?;
        Ok(())
    };
    db.with_tables(|| vec![table], |db| db.transaction(replace))
}

/// Now and then, fetches what other hosts have left. A cluster's hosts do so at every flush as it is.
pub fn take_over(site: &Site, budget: WaitBudget) -> Result<()> {
    let is_needed = cluster::is_possible(site) && !cluster::is_in_use(site);
    let now = Clock::REAL.now();
    if is_needed && site.store.claim(slot::LEFT_MESSAGES_AT, now, LOOK_EVERY) {
        cluster::outbox::fetch(site, budget, Duration::ZERO)?;
    }
    Ok(())
}
