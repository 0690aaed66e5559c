//! Sends what is due. A mail leaves the outbox only after a server has taken it, so a kill can repeat it but
//! never lose it.

use super::outbox::{self, Queued};
use super::{Outcome, Transport, Wait};
use crate::crash_point;
use crate::db::Patience;
use crate::error::{Error, Result, quoted};
use crate::site::Site;
use crate::store::{Duty, Kind, Slot, Text};
use crate::sys::clock::Deadline;
use std::time::Duration;

/// The longest that the outbox goes unlooked at, should a deliverer die. Also the longest back-off of a server.
const LONGEST_PAUSE: i64 = 300;
const LONGEST_DEFERRAL: i64 = 3600;
/// A mail that is this old, has been tried this often and is still deferred counts as refused.
const GIVE_UP_AFTER: i64 = 5 * crate::day::DAY;
const LEAST_ATTEMPTS: u64 = 20;

#[derive(Debug, Default)]
pub struct Delivery {
    pub sent: u64,
    pub deferred: u64,
    pub refused: u64,
    /// Why the server could not be used at all.
    pub error: Option<Error>,
}

#[inline]
pub fn is_due(site: &Site) -> bool {
    site.store
        .is_due(Slot::MailAt, site.now(), LONGEST_PAUSE + 1)
        && (site.store.shards_with(Kind::Mail).next().is_some() || rest(site))
}

/// With an empty outbox, sets the timer. Looks again afterwards, in case a mail has just been queued.
fn rest(site: &Site) -> bool {
    site.store.set(Slot::MailAt, site.now() + LONGEST_PAUSE);
    std::sync::atomic::fence(std::sync::atomic::Ordering::SeqCst);
    site.store.shards_with(Kind::Mail).next().is_some()
}

/// It doubles with each failure: a server that is merely slow would otherwise get the same mail for ever.
fn timeout(site: &Site, patience: Patience) -> Duration {
    let seconds = if patience == Patience::Page { 2 } else { 15 }
        << site.store.get(Slot::MailFailures).clamp(0, 3);
    Duration::from_secs(seconds.min(30))
}

/// Sends every mail that is due, starting none after `deadline`. Waits up to `wait` for another deliverer.
pub fn deliver(site: &Site, patience: Patience, wait: Duration, deadline: Deadline) -> Delivery {
    let (store, mut delivery) = (&site.store, Delivery::default());
    site.has_queued_mail.set(false);
    // Whoever queues a mail while this process is delivering finds the duty taken, and leaves the mail to it.
    while store.shards_with(Kind::Mail).next().is_some() {
        let Some(held) = store.hold(Duty::Mail, wait) else {
            break;
        };
        store.set(Slot::MailAt, site.now() + LONGEST_PAUSE);
        if let Err(error) = round(site, timeout(site, patience), deadline, &mut delivery) {
            let failures = store.get(Slot::MailFailures).clamp(0, 16);
            store.set(Slot::MailFailures, failures + 1);
            store.set(
                Slot::MailAt,
                site.clock().seconds() + (5 << failures).min(LONGEST_PAUSE),
            );
            store.set_text(Text::MailError, &error.to_string());
            site.fault(&error);
            delivery.error = Some(error);
        }
        drop(held);
        if delivery.error.is_some() || deadline.passed() || store.get(Slot::MailAt) != 0 {
            break;
        }
    }
    delivery
}

fn round(
    site: &Site,
    timeout: Duration,
    deadline: Deadline,
    delivery: &mut Delivery,
) -> Result<()> {
    let mut mails = outbox::list(site);
    mails.retain(|queued| !queued.waiting().is_empty());
    mails.sort_by_key(|queued| queued.progress.attempts); // A mail that breaks the link must not block the rest.
    let now = site.now();
    let wait = Wait {
        answer: timeout,
        end: site.deadline_after(deadline.left() + 4 * timeout),
    };
    let mut transport = Transport::new(&site.settings, site.host, wait);
    for mut queued in mails {
        let is_due = !(now + 1..=now + LONGEST_DEFERRAL + 1).contains(&queued.progress.next_try);
        if is_due && !deadline.passed() {
            attempt(site, &mut queued, &mut transport, delivery)?;
            site.store.set(Slot::MailFailures, 0);
        }
        if !queued.waiting().is_empty() {
            site.store.advance(Slot::MailAt, queued.progress.next_try);
        }
    }
    Ok(())
}

fn attempt(
    site: &Site,
    queued: &mut Queued,
    transport: &mut Transport,
    delivery: &mut Delivery,
) -> Result<()> {
    transport.connect()?;
    let waiting = queued.waiting();
    let to: Vec<_> = waiting.iter().map(|to| to.1.as_str()).collect();
    crash_point!("mail-sending");
    let outcomes = transport.send(&queued.mail, &to);
    crash_point!("mail-sent");
    queued.progress.attempts = queued.progress.attempts.saturating_add(1);
    for ((position, recipient), outcome) in waiting.iter().zip(outcomes.iter().flatten()) {
        match outcome {
            Outcome::Sent(_) => {
                queued.progress.sent |= 1 << position;
                delivery.sent += 1;
                site.store.add(Slot::MailsSent, 1);
            }
            Outcome::Deferred(why)
                if queued.progress.attempts < LEAST_ATTEMPTS
                    || site.now() - queued.mail.time < GIVE_UP_AFTER =>
            {
                queued.progress.next_try =
                    site.now() + (15 << queued.progress.attempts.min(16)).min(LONGEST_DEFERRAL);
                queued.reason = format!("{recipient}: {why}");
                delivery.deferred += 1;
            }
            Outcome::Deferred(why) | Outcome::Refused(why) => {
                queued.progress.refused |= 1 << position;
                queued.reason = format!("{recipient}: {why}");
                delivery.refused += 1;
                let reason = quoted(queued.reason.as_bytes());
                site.fault(&Error::Mail(format!(
                    "a mail was refused for good, and `tally outbox` keeps it: {reason}"
                )));
            }
        }
    }
    queued.save(site).and(outcomes.map(drop))
}
