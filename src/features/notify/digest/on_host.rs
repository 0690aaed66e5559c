//! Digests that this host decides alone, each decision in one step.

use super::Notification;
use crate::crash_point;
use crate::error::{Error, Result};
use crate::features::limits::{Mode, suppressed};
use crate::features::notify::throttle::Action;
use crate::outbox::Message;
use crate::outbox::digest::{self, Digest};
use crate::outbox::queue::{self, Contents};
use crate::store::Step;

pub fn call(notification: &Notification, message: &Message) -> Result<Action> {
    let site = notification.site;
    let mut action = Action::Send;
    let done = notification.step(|step| {
        let verdict = notification
            .log
            .admit(step, site.clock().now_millis(), Mode::Allow)?;
        action = Action::after(verdict);
        match action {
            Action::Send => {
                let others = notification.count().take_with_digest(step)?;
                queue::queue(site, step, &message.with_suppressed(others))
            }
            Action::Suppress => notification.hold(step, message, verdict.wait),
        }
    });
    match action {
        Action::Send => done?,
        Action::Suppress => notification.count_unless_held(done)?,
    }
    Ok(action)
}

/// Queues the digest if the limit allows, and otherwise notes when it will.
pub fn release(notification: &Notification) -> Result<()> {
    let (site, log) = (notification.site, notification.log);
    with_message(notification, |step, mut digest, message| {
        if digest.pending() == 0 {
            return digest::discard(step, log.key);
        }
        if notification.is_shared && digest.is_in_doubt() {
            return Ok(());
        }
        let verdict = log.admit(step, site.clock().now_millis(), Mode::Verdict)?;
        if !verdict.allowed {
            notification.stamp(&mut digest, verdict.wait);
            digest.check_at = notification.next_check(digest);
            return digest.save(site, step, log.key);
        }
        let others =
            suppressed::take(step, log.key)?.saturating_add(digest::take(step, log.key)? - 1);
        queue::queue(site, step, &message.renewed(site).with_suppressed(others))?;
        crash_point!("digest-released");
        step.commit()?;
        digest::discard(step, log.key)
    })?;
    Ok(())
}

/// Runs `work` in a step with the key's digest and its message. None if there is none that this release can read.
pub fn with_message<T>(
    notification: &Notification,
    mut work: impl FnMut(&mut Step, Digest, Message) -> Result<T>,
) -> Result<Option<T>> {
    let key = notification.log.key;
    let mut is_lost = false;
    let outcome = notification.step(|step| {
        let Some(digest) = Digest::find(step, key)? else {
            return Ok(None);
        };
        match digest.message(step, key)? {
            Contents::Message(message) => work(step, digest, message).map(Some),
            Contents::Unknown => Ok(None),
            Contents::Missing => {
                is_lost = true;
                notification.count().add_in(step, digest.pending())?;
                digest::discard(step, key).map(|()| None)
            }
        }
    })?;
    if is_lost {
        let loss =
            "a digest was not whole, as after a power cut; the next message counts its calls";
        notification.site.fault(&Error::Loss(loss.into()));
    }
    Ok(outcome)
}
