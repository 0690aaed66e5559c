//! Sends what is due. A mail leaves the outbox only after a server has taken it, so a kill can repeat it but
//! never lose it. Nor does time give one up: only a refusal that is certainly its own does.

use super::kind;
use super::queue::{self, Queued};
use super::slot;
use super::{Mail, Outcome, Transport, Wait};
use crate::crash_point;
use crate::db::Patience;
use crate::error::{Error, Result, quoted};
use crate::site::Site;
use crate::sys::clock::Deadline;
use crate::time::{Seconds, UnixTime};
use std::time::Duration;

/// The longest that the outbox goes unlooked at, should a deliverer die. Also the longest back-off of a server.
const LONGEST_PAUSE: Seconds = Seconds::minutes(5);
const LONGEST_DEFERRAL: Seconds = Seconds::HOUR;
const LONGEST_ANSWER: Duration = Duration::from_secs(30);

/// Why mail is being sent now.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Occasion {
    /// It has fallen due. A server that has just failed is left alone.
    Due,
    /// Somebody has asked, perhaps after mending the set-up. The server is tried, and so is blocked mail.
    Asked,
}

#[derive(Debug, Default)]
pub struct Delivery {
    pub sent: u64,
    pub deferred: u64,
    pub refused: u64,
    /// Why the server could not be used at all.
    pub error: Option<Error>,
    /// The server was there, and time ran out while it had a mail in hand.
    pub was_slow: bool,
}

#[inline]
pub fn is_due(site: &Site) -> bool {
    site.store
        .is_due(slot::DELIVER_AT, site.now(), LONGEST_PAUSE)
        && !is_backing_off(site)
        && (has_mail(site) || rest(site))
}

fn has_mail(site: &Site) -> bool {
    site.store.shards_with(kind::MAIL).next().is_some()
}

fn is_backing_off(site: &Site) -> bool {
    site.store.get(slot::FAILURES) != 0
        && !site
            .store
            .is_due(slot::RETRY_AT, site.now(), LONGEST_PAUSE + Seconds::MINUTE)
}

/// With an empty outbox, sets the timer. Looks again afterwards, in case a mail has just been queued.
fn rest(site: &Site) -> bool {
    site.store.set(slot::DELIVER_AT, site.now() + LONGEST_PAUSE);
    std::sync::atomic::fence(std::sync::atomic::Ordering::SeqCst);
    has_mail(site)
}

/// It doubles with each failure: a server that is merely slow would otherwise get the same mail for ever.
fn wait_for_the_server(site: &Site, patience: Patience, last_start: Deadline) -> Wait {
    let first = Duration::from_secs(if patience == Patience::Page { 2 } else { 15 });
    let failures = site.store.get(slot::FAILURES).clamp(0, 3);
    let answer = (first * (1 << failures)).min(LONGEST_ANSWER);
    Wait {
        answer,
        end: site.deadline_after(last_start.left() + 2 * answer),
    }
}

/// Sends every mail that is due, starting none after `last_start`.
pub fn deliver(
    site: &Site,
    patience: Patience,
    occasion: Occasion,
    last_start: Deadline,
) -> Delivery {
    let store = &site.store;
    let mut delivery = Delivery::default();
    let wait_for_another = Duration::from_secs(if patience == Patience::Full { 10 } else { 0 });
    let may_try = || occasion == Occasion::Asked || !is_backing_off(site);
    site.discharge(slot::DELIVERING);
    // Whoever queues a mail while this process is delivering finds the duty taken, and leaves the mail to it.
    while has_mail(site) && may_try() {
        let Some(duty) = store
            .hold(slot::DELIVERING, wait_for_another)
            .filter(|_| may_try())
        else {
            break;
        };
        store.set(slot::DELIVER_AT, site.now() + LONGEST_PAUSE);
        let wait = wait_for_the_server(site, patience, last_start);
        let round = Round {
            site,
            transport: Transport::new(&site.settings, site.runtime, wait),
            wait,
            delivery: &mut delivery,
        };
        if let Err(error) = round.run(occasion, last_start) {
            back_off(site, &error);
            delivery.error = Some(error);
        }
        drop(duty);
        if delivery.error.is_some()
            || last_start.passed()
            || store.get(slot::DELIVER_AT).if_set().is_some()
        {
            break;
        }
    }
    delivery
}

fn back_off(site: &Site, error: &Error) {
    let failures = site.store.get(slot::FAILURES).clamp(0, 16);
    let retry_at = site.clock().now() + Seconds(5 << failures).min(LONGEST_PAUSE);
    // Queueing a mail clears the first timer, and not the second.
    site.store.set(slot::DELIVER_AT, retry_at);
    site.store.set(slot::RETRY_AT, retry_at);
    site.store.set(slot::FAILURES, failures + 1);
    site.store.set_text(slot::ERROR, &error.to_string());
    site.fault(error);
}

/// One pass through the outbox, on one connection.
struct Round<'a> {
    site: &'a Site,
    transport: Transport<'a>,
    wait: Wait,
    delivery: &'a mut Delivery,
}

impl Round<'_> {
    fn run(mut self, occasion: Occasion, last_start: Deadline) -> Result<()> {
        let site = self.site;
        let mut mails = queue::list(site);
        mails.retain(|queued| queued.progress.waiting() != 0);
        mails.sort_by_key(|queued| queued.progress.attempts); // A mail that breaks the link must not block the rest.
        let not_yet = site.now().0 + 1..=site.now().0 + LONGEST_DEFERRAL.0 + 1;
        // Blocked mail is tried early only until one shows that the block still stands.
        let mut may_be_mended = occasion == Occasion::Asked;
        for mut queued in mails {
            let is_due = !not_yet.contains(&queued.progress.next_try);
            let is_early = !is_due && may_be_mended && queued.progress.is_blocked;
            if (is_due || is_early)
                && !last_start.passed()
                && let Some(mail) = queued.mail(site)?
            {
                self.attempt(&mut queued, &mail)?;
                site.store.set(slot::FAILURES, 0);
                may_be_mended &= !(is_early && queued.progress.is_blocked);
            }
            if queued.progress.waiting() != 0 {
                site.store
                    .bring_forward(slot::DELIVER_AT, UnixTime(queued.progress.next_try));
            }
        }
        Ok(())
    }

    fn attempt(&mut self, queued: &mut Queued, mail: &Mail) -> Result<()> {
        self.transport.connect()?;
        let (positions, to): (Vec<_>, Vec<_>) = mail
            .recipients(queued.progress.waiting())
            .into_iter()
            .unzip();
        let first_answer_by = self.wait.deadline();
        crash_point!("mail-sending");
        let outcomes = self.transport.send(mail, &to);
        crash_point!("mail-sent");
        self.delivery.was_slow = outcomes.is_err() && first_answer_by.passed();
        queued.progress.attempts = queued.progress.attempts.saturating_add(1);
        queued.progress.is_blocked &= outcomes.is_err();
        let mut reason = None;
        for (&position, outcome) in positions.iter().zip(outcomes.iter().flatten()) {
            let against = self.note(queued, position, &mail.to[position], outcome);
            reason = against.or(reason);
        }
        queued.save(self.site, reason.as_deref())?;
        outcomes.map(drop)
    }

    /// Counts what became of the mail for one recipient. Returns what the server said against it.
    fn note(
        &mut self,
        queued: &mut Queued,
        position: usize,
        recipient: &str,
        outcome: &Outcome,
    ) -> Option<String> {
        let site = self.site;
        let progress = &mut queued.progress;
        let reason = format!("{recipient}: {}", outcome.answer());
        let complain = |what: &str| {
            site.fault(&Error::Mail(format!(
                "{what}: {}",
                quoted(reason.as_bytes())
            )))
        };
        match outcome {
            Outcome::Sent(_) => {
                progress.sent |= 1 << position;
                self.delivery.sent += 1;
                site.store.add(slot::SENT, 1);
                return None;
            }
            Outcome::Refused(_) => {
                progress.refused |= 1 << position;
                self.delivery.refused += 1;
                complain("a mail was refused for good, and `tally outbox` keeps it");
                return Some(reason);
            }
            Outcome::Blocked(_) => {
                progress.is_blocked = true;
                complain(
                    "a mail was turned away, perhaps for the site's set-up, and will be tried again",
                );
            }
            Outcome::Deferred(_) => {}
        }
        progress.next_try =
            site.now().0 + (15 << progress.attempts.min(16)).min(LONGEST_DEFERRAL.0);
        self.delivery.deferred += 1;
        Some(reason)
    }
}
