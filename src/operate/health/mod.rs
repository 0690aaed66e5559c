//! Health: the one answer that `tally check`, the status, the metrics, the alerts and the dashboard all show.
//!
//! Most of it is read off the store. The rest takes a probe of the database, the mail server or the command line's
//! set-up. What a probe finds is left in the store too, so `known` gives the whole answer without waiting for anyone.

pub mod alerts;
mod database;
mod folder;
mod mail;
mod no_store;
mod probed;
mod settings;
mod store;
mod tables;
mod webhooks;

pub use no_store::known as known_without_store;
pub use probed::Asker;
pub use settings::CommandLine;
pub use store::room;

use crate::declaration::{Features, Findings, Topic};
use crate::site::{Note, Site, Worker};
use crate::time::{Seconds, UnixTime};
use crate::trusted_time;
use probed::Probed;
use serde::{Deserialize, Serialize};
use std::time::Duration;

/// All the probes of a page together.
const PAGE_TIME_BUDGET: Duration = Duration::from_secs(3);
/// A mail server that was well is not logged in to again for this long, except by `tally check`.
const MAIL_PROBE_EVERY: Seconds = Seconds::minutes(5);
/// A lock or an outage passes by itself, so the news of one is soon stale.
const OUTAGE_NEWS_LASTS: Seconds = Seconds::MINUTE;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Probe {
    CommandLine,
    Database,
    Mail,
}

/// What a probe last found, as its note holds it.
#[derive(Serialize, Deserialize)]
struct Memory {
    at: UnixTime,
    findings: Findings,
}

impl Probe {
    const ALL: [Self; 3] = [Self::CommandLine, Self::Database, Self::Mail];

    fn note(self) -> Note {
        let name: &[u8] = match self {
            Self::CommandLine => b"\0health of the command line",
            Self::Database => b"\0health of the database",
            Self::Mail => b"\0health of mail",
        };
        Note {
            name,
            lasts: Seconds::DAY,
        }
    }

    fn recall(self, site: &Site) -> Option<Memory> {
        let memory: Memory = self.note().read(site)?;
        let was_an_outage = memory.findings.has(&Topic::DATABASE_AWAY)
            || memory.findings.has(&Topic::DATABASE_LOCKED);
        let is_stale = was_an_outage && site.now().since(memory.at) >= OUTAGE_NEWS_LASTS;
        (!is_stale).then_some(memory)
    }

    fn found_a_fault(self, site: &Site) -> bool {
        self.recall(site)
            .is_some_and(|memory| !memory.findings.faults().is_empty())
    }

    /// None if this asker leaves it out.
    fn run(self, site: &Site, features: &Features, asker: Asker) -> Option<Probed> {
        let is_check = matches!(asker, Asker::Check(_));
        match (self, asker) {
            (Self::CommandLine, Asker::Check(given) | Asker::Monitor(given)) => Some(
                Probed::Found(settings::of_command_line(site, features, given)),
            ),
            (Self::Database, _) if is_check || !site.is_backing_off() => {
                Some(database::probe(site, features, asker))
            }
            (Self::Mail, _) if is_mail_probe_due(site, asker) => Some(mail::probe(site, features)),
            _ => None,
        }
    }
}

fn is_mail_probe_due(site: &Site, asker: Asker) -> bool {
    let is_recent = |memory: Memory| site.now().since(memory.at) < MAIL_PROBE_EVERY;
    match asker {
        Asker::Check(_) => true,
        _ if Probe::Mail.found_a_fault(site) => true,
        Asker::Housekeeping => false,
        Asker::Monitor(_) | Asker::Dashboard => !Probe::Mail.recall(site).is_some_and(is_recent),
    }
}

/// From the store alone.
pub fn known(site: &Site, features: &Features) -> Findings {
    let mut findings = without_probes(site, features);
    for probe in Probe::ALL {
        if let Some(memory) = probe.recall(site) {
            findings.extend(memory.findings);
        }
    }
    findings
}

/// Probes first.
pub fn examine(site: &Site, features: &Features, asker: Asker) -> Findings {
    let _time_budget =
        matches!(asker, Asker::Dashboard).then(|| site.begin_time_budget(PAGE_TIME_BUDGET));
    let mut probed = Findings::default();
    for probe in Probe::ALL {
        match (probe.run(site, features, asker), probe.recall(site)) {
            (Some(Probed::Found(findings)), _) => probed.extend(remember(site, probe, findings)),
            (_, Some(memory)) => probed.extend(memory.findings),
            (Some(Probed::Unfinished(topic, what)), None) => {
                let message =
                    format!("there was no time to try {what}; `tally check` waits longer");
                probed.warn(topic, message);
            }
            (None, None) => {}
        }
    }
    let mut findings = without_probes(site, features);
    findings.extend(probed);
    findings
}

/// `tally check`, which also works before the site has a store.
pub fn check(worker: &mut Worker, features: &Features, given: &CommandLine) -> Findings {
    let settings = worker.settings.clone();
    let host = worker.runtime;
    let mut findings = match worker.existing_site() {
        Ok(site) => examine(site, features, Asker::Check(given)),
        Err(error) => no_store::check(&settings, host, features, &error, given),
    };
    webhooks::probe(&settings, &mut findings);
    findings
}

fn remember(site: &Site, probe: Probe, findings: Findings) -> Findings {
    let memory = Memory {
        at: site.now(),
        findings,
    };
    let _ = probe.note().write(site, &memory); // A store that cannot take it is critical by itself.
    memory.findings
}

fn without_probes(site: &Site, features: &Features) -> Findings {
    let mut findings = Findings::default();
    settings::problems(&site.settings, &mut findings);
    settings::web_problems(site, &mut findings);
    folder::look(&site.settings, &mut findings);
    folder::lockout(site, &mut findings);
    store::look(site, &mut findings);
    for feature in features.iter() {
        (feature.health_of_store)(site, &mut findings);
    }
    database::last_known(site, &mut findings);
    mail::outbox(site, &mut findings);
    webhooks::outbox(site, &mut findings);
    if let Some(doubt) = trusted_time::doubt(site) {
        findings.warn(Topic::CLOCK, doubt);
    }
    findings
}
