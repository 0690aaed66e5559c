//! Moves messages and digests from one store to another.

use super::queue::{self, Contents};
use super::{digest, slot};
use crate::error::{Error, Result};
use crate::site::Site;
use std::time::Duration;

/// Each leaves the old store only once it is safe in the new one. `wait` is for a process that is sending from the
/// old store. Returns how many it has moved.
pub fn carry_messages(from: &Site, to: &Site, wait: Duration) -> Result<usize> {
    let _delivery = from
        .store
        .hold(slot::DELIVERING, wait)
        .ok_or(Error::Busy("sending mail"))?;
    let mut carried = Vec::new();
    for queued in queue::list_all(from) {
        match queued.contents(from)? {
            Contents::Message(message) => {
                queue::queue_alone(to, queued.channel, &message, queued.progress)?;
                carried.push(queued);
            }
            Contents::Unknown => to.fault(&Error::Loss(format!(
                "a mail that a newer Tally queued stays in {}; run that release's `tally move`",
                from.store.path.display()
            ))),
            Contents::Missing => {}
        }
    }
    to.store.sync()?;
    for queued in &carried {
        queued.remove(from)?;
    }
    Ok(carried.len() + digest::carry_all(from, to)?)
}
