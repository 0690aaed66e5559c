//! What is in the outbox, in figures.

use super::queue;
use super::slot;
use crate::site::Site;

pub struct Backlog {
    pub waiting: usize,
    pub refused: usize,
    /// Of the oldest that waits, in seconds.
    pub age: Option<i64>,
    /// Why mail is not leaving: the server's last failure, or what it said against a mail that it turned away.
    pub error: Option<String>,
    /// What the server last said as it put a mail off, which may be no more than greylisting.
    pub deferral: Option<String>,
}

impl Backlog {
    pub fn of(site: &Site) -> Self {
        let mails = queue::list(site);
        let waiting: Vec<_> = mails
            .iter()
            .filter(|queued| queued.progress.waiting() != 0)
            .collect();
        let error = if site.store.get(slot::FAILURES) != 0 {
            Some(site.store.text(slot::ERROR))
        } else {
            let blocked = waiting.iter().rfind(|queued| queued.progress.is_blocked);
            blocked.map(|queued| {
                let reason = queued.reason(site).unwrap_or_default();
                format!("the server turned a mail away, and it will be tried again: {reason}")
            })
        };
        let deferred = waiting
            .iter()
            .rfind(|queued| queued.progress.attempts > 0 && !queued.progress.is_blocked);
        Self {
            waiting: waiting.len(),
            refused: mails
                .iter()
                .filter(|queued| queued.progress.refused != 0)
                .count(),
            age: waiting
                .first()
                .map(|oldest| (site.now().0 - oldest.progress.queued_at).max(0)),
            error,
            deferral: deferred.and_then(|queued| queued.reason(site).ok()),
        }
    }
}
