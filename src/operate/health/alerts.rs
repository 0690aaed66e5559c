//! Tells `tally.alert_email` what health has found, for an owner who reads no logs.

use super::{Caller, Probe, examine, known};
use crate::declaration::{Features, Finding};
use crate::declaration::{Findings, Level, Topic};
use crate::features::limits::Rule;
use crate::features::notify;
use crate::flush;
use crate::operate::slot;
use crate::outbox::{Message, webhook};
use crate::settings::Recipient;
use crate::site::Site;
use crate::time::Seconds;
use std::collections::BTreeSet;

const WATCH_EVERY: Seconds = Seconds::minutes(5);
/// Fewer may be a restart of the database, or a backup.
const FAILURES_WORTH_TELLING: u64 = 3;
const CRITICAL_EVERY: Seconds = Seconds::hours(6);
const WARNING_EVERY: Seconds = Seconds::DAY;

/// Whether a request should look at health even though it has no flush to do.
#[inline]
pub fn is_due(site: &Site) -> bool {
    !site.settings.alert_email.is_empty()
        && site.store.is_due(slot::WATCH_AT, site.now(), WATCH_EVERY)
}

/// For the holder of the flush's job lock, so that a flush under way is not taken for a backlog that nobody flushes.
/// `earlier` is what was found before the flush mended it.
pub fn watch(site: &Site, features: &Features, earlier: Findings) {
    let has_alerts = !site.settings.alert_email.is_empty();
    let is_time = site.store.claim(slot::WATCH_AT, site.now(), WATCH_EVERY);
    // A fault that has been mended should leave the status without waiting for `tally check`.
    let has_old_faults = || {
        [Probe::Database, Probe::Mail]
            .iter()
            .any(|probe| probe.found_a_fault(site))
    };
    let mut findings = if is_time && (has_alerts || has_old_faults()) {
        examine(site, features, Caller::Housekeeping)
    } else if has_alerts {
        known(site, features)
    } else {
        return;
    };
    if !has_alerts {
        return;
    }
    findings.extend(earlier);
    let mut told = Vec::new();
    for fault in findings.faults() {
        if let Some(subject) = subject(site, fault, &findings)
            && !told.contains(&subject)
        {
            send(site, &subject, fault, &findings);
            told.push(subject);
        }
    }
}

/// None for a fault that is not worth a mail of its own.
fn subject(site: &Site, fault: &Finding, all: &Findings) -> Option<String> {
    let topic = &fault.topic;
    // If these last, the flushes or the webhook fail.
    let is_passing = [
        Topic::DATABASE_AWAY,
        Topic::DATABASE_LOCKED,
        Topic::WEBHOOK_WAITING,
    ]
    .contains(topic);
    let is_told_otherwise = *topic == Topic::REFUSALS && all.has(&Topic::STORE_FULL);
    let is_too_early = *topic == Topic::FLUSH_FAILING
        && site.store.get(flush::slot::FAILURES) < FAILURES_WORTH_TELLING;
    if is_passing || is_told_otherwise || is_too_early {
        return None;
    }
    let words = if *topic == Topic::FLUSH_FAILING {
        "flushes keep failing"
    } else if *topic == Topic::STORE_FULL {
        "the store is nearly full"
    } else {
        &topic.headline
    };
    Some(words.to_lowercase())
}

/// Leaves out those whom the alert could reach only when it is no longer true.
fn recipients(site: &Site, fault: &Finding) -> Vec<Recipient> {
    let mut recipients = site.settings.alert_email.clone();
    if fault.topic == Topic::MAIL_NOT_LEAVING {
        recipients.retain(|recipient| !recipient.is_address());
    }
    if fault.topic == Topic::WEBHOOK_FAILING {
        for (name, backlog) in webhook::Backlog::of_each(site).unwrap_or_default() {
            if backlog.error(&name).is_some() {
                let failing = Recipient::Webhook(name);
                recipients.retain(|recipient| *recipient != failing);
            }
        }
    }
    recipients
}

/// Throttled on this host alone, since the database may be the trouble.
fn send(site: &Site, what: &str, fault: &Finding, all: &Findings) {
    let to = recipients(site, fault);
    if to.is_empty() {
        return;
    }
    let subject = format!("Tally on {}: {what}", crate::sys::host_name());
    let mut body = String::new();
    let others = all.faults().into_iter().filter(|other| *other != fault);
    for finding in [fault].into_iter().chain(others) {
        body += &format!("{}: {}\n\n", finding.level.name(), finding.message);
    }
    body += &format!(
        "The store is {}. `tally check` shows how things stand now.\n",
        site.store.path.display()
    );
    let mail = Message::new(site, &to, subject.as_bytes(), body.as_bytes());
    let is_urgent = fault.level == Level::Critical || fault.topic == Topic::STORE_FULL;
    let period = if is_urgent {
        CRITICAL_EVERY
    } else {
        WARNING_EVERY
    };
    let rule = Rule {
        limit: 1,
        period,
        cost: 1,
    };
    let name = format!("tally alert: {what}");
    let mail = mail.under_key(name.as_bytes());
    // Another fault under the same subject is news, and so is the same one to another reader.
    let mut alike = all.faults();
    alike
        .retain(|other| other.level == fault.level && other.topic.headline == fault.topic.headline);
    let gists: BTreeSet<_> = alike.iter().map(|other| gist(&other.message)).collect();
    let particulars = format!("{:?} {gists:?} {:?}", fault.level, mail.to);
    let key = format!(
        "{name} {:016x}",
        site.store.fingerprint(particulars.as_bytes())
    );
    if let Err(error) = notify::notify(site, key.as_bytes(), rule, &mail, Some(false)) {
        site.fault(&error);
    }
}

/// What is wrong, without the numbers and the causes that change while it lasts.
fn gist(message: &str) -> String {
    let start = message.split([':', ';', '"']).next().unwrap_or(message);
    let is_no_figure = |word: &&str| !word.starts_with(|first: char| first.is_ascii_digit());
    start.split(' ').filter(is_no_figure).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gist_tells_faults_apart_and_stays_while_one_lasts() {
        let waiting = |count, name| {
            gist(&format!(
                "{count} messages wait for @{name}, for {count} s; see {count}"
            ))
        };
        assert_eq!(waiting(1, "ops1"), waiting(25, "ops1"));
        assert_ne!(waiting(1, "ops1"), waiting(1, "ops2"));
        assert_eq!(gist("put off: 451 id a1b2"), gist("put off: 451 id c3d4"));
    }
}
