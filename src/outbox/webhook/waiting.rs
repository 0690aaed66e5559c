//! The messages that wait for webhooks, and the timer that says when they are next tried.

use crate::error::Result;
use crate::outbox::queue::{self, Queued};
use crate::outbox::{Channel, kind, slot};
use crate::settings::WEBHOOK_SIGN;
use crate::site::{Site, Timer};
use crate::time::Seconds;

pub(super) const TIMER: Timer = Timer {
    slot: slot::POST_AT,
    kind: kind::WEBHOOK,
    longest_pause: Seconds(30),
};

/// A message that one webhook waits for.
pub(super) struct Waiting {
    pub webhook: String,
    pub queued: Queued,
    /// Of the webhook among the message's recipients.
    pub position: usize,
    pub written_at: u64,
}

/// Oldest first. What this release cannot read is left out.
pub(super) fn waiting(site: &Site) -> Result<Vec<Waiting>> {
    let mut all = Vec::new();
    for queued in queue::list(site, Channel::Webhooks) {
        if !queued.progress.is_waiting() {
            continue;
        }
        let Some(message) = queued.message(site)? else {
            continue;
        };
        for (position, recipient) in message.recipients(queued.progress.waiting()) {
            all.push(Waiting {
                webhook: recipient.trim_start_matches(WEBHOOK_SIGN).into(),
                queued,
                position,
                written_at: message.origin.written_at,
            });
        }
    }
    Ok(all)
}
