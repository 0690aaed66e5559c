//! Counts the messages in one channel of the outbox.

use super::channel::Channel;
use super::queue::{self, Queued};
use super::slot;
use crate::site::Site;
use crate::time::Seconds;

pub struct Backlog {
    /// Messages that some recipient waits for.
    pub waiting: usize,
    /// Messages that some recipient has refused for good.
    pub refused: usize,
    /// What a newer release has queued, with nothing to say who waits for it.
    pub unknown: usize,
    /// Of the oldest that waits, in seconds.
    pub age: Option<i64>,
    /// Why mail is not leaving: the server's last failure, or what it said against a mail that it turned away.
    /// Webhooks have one each, in their own backlogs.
    pub error: Option<String>,
    /// What the server last said as it put a mail off, which may be no more than greylisting.
    pub deferral: Option<String>,
}

impl Backlog {
    pub fn of(site: &Site, channel: Channel) -> Self {
        let mut waiting = Vec::new();
        let mut refused = 0;
        let mut unknown = 0;
        for queued in queue::list(site, channel) {
            if queued.progress.is_waiting() {
                waiting.push(queued);
            }
            // A message of this release that is done is not listed.
            if queued.progress.is_done() {
                unknown += 1;
            }
            if !queued.progress.refused.is_empty() {
                refused += 1;
            }
        }
        let is_mail = channel == Channel::Mail;
        Self {
            waiting: waiting.len(),
            refused,
            unknown,
            age: waiting.first().map(|oldest| age(site, oldest).0),
            error: is_mail.then(|| error(site, &waiting)).flatten(),
            deferral: is_mail.then(|| deferral(site, &waiting)).flatten(),
        }
    }
}

fn age(site: &Site, queued: &Queued) -> Seconds {
    let age = site.now().since(queued.progress.queued_at);
    age.max(Seconds::ZERO)
}

fn error(site: &Site, waiting: &[Queued]) -> Option<String> {
    if site.store.get(slot::FAILURES) != 0 {
        return Some(site.store.text(slot::ERROR));
    }
    let newest_blocked = waiting.iter().rfind(|queued| queued.progress.is_blocked)?;
    let reason = newest_blocked.reason(site).unwrap_or_default();
    Some(format!(
        "the server turned a mail away, and it will be tried again: {reason}"
    ))
}

fn deferral(site: &Site, waiting: &[Queued]) -> Option<String> {
    let newest_deferred = waiting
        .iter()
        .rfind(|queued| queued.progress.attempts > 0 && !queued.progress.is_blocked)?;
    newest_deferred.reason(site).ok()
}
