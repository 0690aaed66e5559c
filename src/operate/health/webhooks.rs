//! Whether messages reach the webhooks, and whether they could.

use super::mail::LATE;
use crate::declaration::{Findings, Topic};
use crate::outbox::webhook::{self, Backlog};
use crate::outbox::{self, Channel};
use crate::settings::Settings;
use crate::site::Site;
use crate::sys::clock::Deadline;
use std::time::Duration;

/// Fewer may be a hiccup of the service.
const FAILURES_THAT_LAST: u64 = 3;
const WAIT_FOR_EACH: Duration = Duration::from_secs(5);

pub fn outbox(site: &Site, findings: &mut Findings) {
    match Backlog::of_each(site) {
        Ok(backlogs) => backlogs
            .iter()
            .for_each(|(name, backlog)| one_webhook(name, backlog, findings)),
        Err(error) => findings.warn(Topic::WEBHOOK_WAITING, error),
    }
    let outbox::Backlog {
        refused, unknown, ..
    } = outbox::Backlog::of(site, Channel::Webhooks);
    if refused > 0 {
        let message = format!("a webhook refused {refused} messages for good; see `tally outbox`");
        findings.warn(Topic::WEBHOOK_FAILING, message);
    }
    if unknown > 0 {
        let message = format!(
            "{unknown} messages to webhooks wait for the newer Tally that queued them; see `tally outbox`"
        );
        findings.warn(Topic::WEBHOOK_WAITING, message);
    }
}

fn one_webhook(name: &str, backlog: &Backlog, findings: &mut Findings) {
    let is_lasting = backlog
        .setback()
        .is_some_and(|back_off| back_off.is_blocked || back_off.failures >= FAILURES_THAT_LAST);
    match backlog.error(name) {
        Some(error) if is_lasting => findings.critical(Topic::WEBHOOK_FAILING, error),
        Some(error) => findings.warn(Topic::WEBHOOK_WAITING, error),
        None => {}
    }
    if let Some(age) = backlog.age.filter(|age| age.0 > LATE) {
        let waiting = backlog.waiting;
        let message = format!(
            "{waiting} messages wait for @{name}, the oldest for {age} s; see `tally outbox`"
        );
        findings.warn(Topic::WEBHOOK_FAILING, message);
    }
}

/// For `tally check` alone, since no page waits for a webhook. It sends no request, so it cannot try the secret.
pub fn probe(settings: &Settings, findings: &mut Findings) {
    for (name, target) in settings.webhooks.usable() {
        match webhook::reach(target, Deadline::after(WAIT_FOR_EACH)) {
            Ok(()) => {
                let message = format!(
                    "the server of @{name} can be reached; `tally notify @{name}` sends it a test"
                );
                findings.ok(Topic::WEBHOOK_FAILING, message);
            }
            Err(cause) => {
                let message = format!("the server of @{name} cannot be reached: {cause}");
                findings.critical(Topic::WEBHOOK_FAILING, message);
            }
        }
    }
}
