//! What a host cannot send before it stops, it leaves in the database for whichever host comes next.

use crate::db::{Db, WaitBudget};
use crate::error::Result;
use crate::operate::slot;
use crate::outbox::{Channel, Message, queue};
use crate::site::Site;
use crate::sys::clock::Clock;
use crate::time::Seconds;
use crate::{cluster, crash_point, values};
use std::time::Duration;

/// How often a host looks for messages that others have left.
const POLL_EVERY: Seconds = Seconds::minutes(5);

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
    if is_needed && site.store.claim(slot::LEFT_MESSAGES_AT, now, POLL_EVERY) {
        cluster::outbox::fetch(site, budget, Duration::ZERO)?;
    }
    Ok(())
}
