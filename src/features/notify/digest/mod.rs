//! `tally_notify()` with `$digest`: what is held back goes out by itself, as soon as the limit allows.
//!
//! A call that is refused is *held* in the key's [`Digest`], in the step that refuses it. Housekeeping later *releases*
//! the digest: in one step it asks the limit again, queues the last message with the count of the others, and ends the
//! digest. So any number of processes may try, and a kill loses nothing. [`in_cluster`] does the same for all hosts.

mod in_cluster;
mod on_host;
mod release;
#[cfg(test)]
mod tests;

pub use release::{TASK, release_before_sending, release_for_other_hosts};

use super::count::Count;
use super::throttle::Action;
use crate::cluster;
use crate::error::{Error, Result};
use crate::features::limits::{self, Log, Rule};
use crate::outbox::digest::Digest;
use crate::outbox::{self, Message};
use crate::site::Site;
use crate::store::Step;
use crate::time::{Millis, UnixTime};

/// One key's notification.
struct Notification<'a> {
    site: &'a Site,
    log: Log<'a>,
    /// The cluster decides when its messages go.
    is_shared: bool,
}

/// Returns whether the message was queued. `cluster_choice` is the call's `$cluster`.
pub fn notify_or_hold(
    site: &Site,
    key: &[u8],
    rule: Rule,
    message: &Message,
    cluster_choice: Option<bool>,
) -> Result<bool> {
    let key = limits::stored_key(key);
    let is_shared = cluster::applies(site, cluster_choice, rule.period);
    let notification = Notification::new(site, &key, rule, is_shared);
    if notification.is_shared {
        if let Some(refusal) = limits::notification::cached_refusal(site, &notification.log)? {
            let held = notification.step(|step| notification.hold(step, message, refusal.wait));
            return notification.count_unless_held(held).map(|()| false);
        }
        if let Some(action) = in_cluster::hand_over_and_decide(&notification, Some(message))? {
            return Ok(action == Action::Send);
        }
    }
    Ok(on_host::call(&notification, message)? == Action::Send)
}

impl<'a> Notification<'a> {
    fn new(site: &'a Site, stored_key: &'a [u8], rule: Rule, is_shared: bool) -> Self {
        let log = Log {
            kind: limits::kind::NOTIFICATION,
            key: site.store.key(stored_key),
            attempt: rule.attempt(),
        };
        Self {
            site,
            log,
            is_shared,
        }
    }

    fn step<T>(&self, change: impl FnMut(&mut Step) -> Result<T>) -> Result<T> {
        self.site.store.step(self.log.key.shard(), change)
    }

    fn count(&self) -> Count<'a> {
        Count {
            site: self.site,
            key: self.log.key,
            period: self.log.attempt.period,
        }
    }

    /// Adds a call to the digest. `wait` is how long it is until the limit allows a message.
    fn hold(&self, step: &mut Step, message: &Message, wait: Millis) -> Result<()> {
        let site = self.site;
        let mut digest = Digest::find(step, self.log.key)?.unwrap_or_else(|| Digest::new(site));
        digest.held = digest.held.saturating_add(1);
        self.stamp(&mut digest, wait);
        digest.check_at = digest.check_at.min(self.next_check(digest));
        if self.is_shared {
            site.owe(outbox::slot::DELIVERING); // A script hands its calls over as it ends.
        }
        digest.save_with(site, step, self.log.key, &message.encode_whole())
    }

    /// Where the store cannot take the message, the call is still counted, and the next message tells of it.
    fn count_unless_held(&self, held: Result<()>) -> Result<()> {
        if let Err(no_room @ (Error::Full(_) | Error::File(_))) = &held {
            self.site.degrade(no_room);
            return self.count().add(1);
        }
        held
    }

    /// Gives the digest this rule, which allows a message after `wait`.
    fn stamp(&self, digest: &mut Digest, wait: Millis) {
        digest.limit = self.log.attempt.limit as u32;
        digest.period = self.log.attempt.period;
        digest.is_shared = self.is_shared;
        digest.free_at = (self.site.clock().now_millis() + wait).second_rounded_up();
    }

    /// The cluster is to hear of held calls soon, since any host may be the one that sends the digest.
    fn next_check(&self, digest: Digest) -> UnixTime {
        if self.is_shared && digest.pending() > 0 {
            return digest
                .free_at
                .min(self.site.now() + cluster::REFUSAL_STANDS_FOR);
        }
        digest.free_at
    }
}
