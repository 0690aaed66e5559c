//! Digests that the database decides for all hosts.
//!
//! While a refusal stands, a host holds calls in its own digest. All else is one transaction, a *hand-over*: it hands
//! those calls over to the shared digest, adds the call that is being made if there is one, and queues the result if
//! the limit allows. After a refusal the host keeps its digest as a reminder, and hands over again when the limit is free.

use super::{Notification, on_host};
use crate::cluster::shared_digest::{self, SharedDigest};
use crate::cluster::{self, SharedLog, outbox as shared_outbox};
use crate::crash_point;
use crate::db::Db;
use crate::error::Result;
use crate::features::limits::{self, Verdict};
use crate::features::notify::throttle::Action;
use crate::outbox::Message;
use crate::outbox::digest::{self, Digest};
use crate::store::Step;
use crate::time::Millis;

/// This host's digest, as it was when the transaction began.
struct Own {
    digest: Digest,
    message: Message,
}

enum HandOver {
    /// Another process has sent the digest.
    NothingHeld,
    Queued(Verdict),
    /// With the last message of any host.
    Held(Verdict, Message),
}

/// Says whether a message was queued. None if the database could not decide.
pub fn hand_over_and_decide(
    notification: &Notification,
    call: Option<&Message>,
) -> Result<Option<Action>> {
    let site = notification.site;
    let mut own = None;
    let hand_over_result = notification.count().handing_over(|suppressed| {
        cluster::decide(site, &[shared_digest::table()], |db| {
            own = offer_own_digest(notification)?;
            in_database(notification, db, own.as_ref(), suppressed, call)
        })
    })?;
    let Some(hand_over_result) = hand_over_result else {
        return Ok(None);
    };
    crash_point!("digest-decided");

    if let HandOver::Queued(verdict) | HandOver::Held(verdict, _) = hand_over_result {
        limits::notification::remember(site, &notification.log, verdict);
    }
    // The hand-over stands even if this fails: the receipt covers the hand-over, and a flush finds the digest.
    if let Err(error) =
        notification.step(|step| take_note(notification, step, own.as_ref(), &hand_over_result))
    {
        site.fault(&error);
    }
    if matches!(hand_over_result, HandOver::Queued(_)) {
        shared_outbox::announce(site);
        return Ok(Some(Action::Send));
    }
    Ok(Some(Action::Suppress))
}

/// From here on this host cannot send the digest alone, since the transaction may commit unknown to it.
///
/// The digest keeps the host's id that it is first handed over under, since a reboot changes that.
fn offer_own_digest(notification: &Notification) -> Result<Option<Own>> {
    let host = notification.site.host_id();
    on_host::with_message(notification, |step, mut digest, message| {
        if digest.host == 0 {
            digest.host = host;
        }
        digest.offered = digest.held;
        digest.save(notification.site, step, notification.log.key)?;
        Ok(Own { digest, message })
    })
}

/// `suppressed` is what this host has held back of calls without `$digest`.
fn in_database(
    notification: &Notification,
    db: &mut Db,
    own: Option<&Own>,
    suppressed: u64,
    call: Option<&Message>,
) -> Result<HandOver> {
    let (site, log) = (notification.site, notification.log);
    let mut shared_log = SharedLog::lock(db, log.kind, log.key.bytes, log.attempt.period)?;
    let mut shared = SharedDigest::lock(db, log.key.bytes)?;
    shared_log.suppressed = shared_log.suppressed.saturating_add(suppressed);
    if let Some(own) = own {
        shared.take_in(own.digest, &own.message, shared_log.now);
    }
    if let Some(message) = call {
        shared.add(message);
    }

    let mut free_at = shared_log.now;
    let mut hand_over_result = HandOver::NothingHeld;
    if let Some(message) = shared.message().cloned() {
        let verdict = limits::notification::admit(&mut shared_log, log.attempt);
        free_at = free_at + verdict.wait;
        hand_over_result = if verdict.allowed {
            let others = shared
                .take()
                .saturating_sub(1)
                .saturating_add(std::mem::take(&mut shared_log.suppressed));
            // A call keeps its id, which it would also go under if the commit's answer were lost.
            let message = if call.is_some() {
                message
            } else {
                message.renewed(site)
            };
            message.require_room(site)?;
            shared_outbox::queue(site, db, &message.with_suppressed(others))?;
            HandOver::Queued(verdict)
        } else {
            HandOver::Held(verdict, message)
        };
    }

    let for_other_hosts = shared_digest::Notification {
        key: log.key.bytes.into(),
        limit: log.attempt.limit as u32,
        period: log.attempt.period,
    };
    shared.save(db, &for_other_hosts, free_at)?;
    shared_log.save(db)?;
    Ok(hand_over_result)
}

/// Other processes may have held more calls meanwhile, or handed over too.
fn take_note(
    notification: &Notification,
    step: &mut Step,
    own: Option<&Own>,
    hand_over_result: &HandOver,
) -> Result<()> {
    let (site, key) = (notification.site, notification.log.key);
    let found = Digest::find(step, key)?;
    let mut digest = found.unwrap_or_else(|| Digest::new(site));
    if let Some(own) = own.filter(|own| own.digest.serial == digest.serial) {
        digest.handed_over = digest.handed_over.max(own.digest.held);
    }
    let (wait, last_message) = match hand_over_result {
        HandOver::Held(verdict, message) => (verdict.wait, Some(message)),
        _ if digest.pending() == 0 => return digest::discard(step, key),
        _ => (Millis::ZERO, None),
    };
    notification.stamp(&mut digest, wait);
    digest.check_at = notification.next_check(digest);
    match last_message.filter(|_| digest.pending() == 0) {
        Some(message) => digest.save_with(site, step, key, &message.encode_whole()),
        None => digest.save(site, step, key),
    }
}
