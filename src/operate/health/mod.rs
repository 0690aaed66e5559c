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
pub use probed::Caller;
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
/// A lock or an outage passes by itself, so a finding about one is soon out of date.
const OUTAGE_FINDING_TTL: Seconds = Seconds::MINUTE;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Probe {
    CommandLine,
    Database,
    Mail,
}

/// What a probe last found, as its note holds it.
#[derive(Serialize, Deserialize)]
struct LastProbe {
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

    fn last_result(self, site: &Site) -> Option<LastProbe> {
        let last: LastProbe = self.note().read(site)?;
        let outages = [
            Topic::DATABASE_AWAY,
            Topic::DATABASE_LOCKED,
            Topic::CLUSTER_STORE,
        ];
        let faults = last.findings.faults();
        let was_an_outage = faults.iter().any(|fault| outages.contains(&fault.topic));
        let is_stale = was_an_outage && site.now().since(last.at) >= OUTAGE_FINDING_TTL;
        (!is_stale).then_some(last)
    }

    fn found_a_fault(self, site: &Site) -> bool {
        self.last_result(site)
            .is_some_and(|last| !last.findings.faults().is_empty())
    }

    /// None if this caller leaves it out.
    fn run(self, site: &Site, features: &Features, caller: Caller) -> Option<Probed> {
        let is_check = matches!(caller, Caller::Check(_));
        match (self, caller) {
            (Self::CommandLine, Caller::Check(given) | Caller::Monitor(given)) => Some(
                Probed::Found(settings::of_command_line(site, features, given)),
            ),
            (Self::Database, _) if is_check || !site.is_backing_off() => {
                Some(database::probe(site, features, caller))
            }
            (Self::Mail, _) if is_mail_probe_due(site, caller) => Some(mail::probe(site, features)),
            _ => None,
        }
    }
}

fn is_mail_probe_due(site: &Site, caller: Caller) -> bool {
    let is_recent = |last: LastProbe| site.now().since(last.at) < MAIL_PROBE_EVERY;
    match caller {
        Caller::Check(_) => true,
        _ if Probe::Mail.found_a_fault(site) => true,
        Caller::Housekeeping => false,
        Caller::Monitor(_) | Caller::Dashboard => {
            !Probe::Mail.last_result(site).is_some_and(is_recent)
        }
    }
}

/// All findings, from the store alone and with no probe.
pub fn known(site: &Site, features: &Features) -> Findings {
    let mut findings = without_probes(site, features);
    for probe in Probe::ALL {
        if let Some(last) = probe.last_result(site) {
            findings.extend(last.findings);
        }
    }
    findings
}

/// Like [`known`], after running the probes that are due for this caller.
pub fn examine(site: &Site, features: &Features, caller: Caller) -> Findings {
    let _time_budget =
        matches!(caller, Caller::Dashboard).then(|| site.begin_time_budget(PAGE_TIME_BUDGET));
    let mut probed = Findings::default();
    for probe in Probe::ALL {
        match (probe.run(site, features, caller), probe.last_result(site)) {
            (Some(Probed::Found(findings)), _) => probed.extend(save_result(site, probe, findings)),
            (_, Some(last)) => probed.extend(last.findings),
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
    let runtime = worker.runtime;
    let mut findings = match worker.existing_site() {
        Ok(site) => examine(site, features, Caller::Check(given)),
        Err(error) => no_store::check(&settings, runtime, features, &error, given),
    };
    webhooks::probe(&settings, &mut findings);
    findings
}

fn save_result(site: &Site, probe: Probe, findings: Findings) -> Findings {
    let last = LastProbe {
        at: site.now(),
        findings,
    };
    let _ = probe.note().write(site, &last); // A store that cannot take it is critical by itself.
    last.findings
}

fn without_probes(site: &Site, features: &Features) -> Findings {
    let mut findings = Findings::default();
    settings::problems(&site.settings, &mut findings);
    settings::web_problems(site, &mut findings);
    settings::pending_move(site, &mut findings);
    settings::shared_mail(&site.settings, &mut findings);
    folder::look(&site.settings, &mut findings);
    folder::lockout(site, &mut findings);
    store::look(site, &mut findings);
    for feature in features.iter() {
        (feature.health_of_store)(site, &mut findings);
    }
    database::last_known(site, &mut findings);
    mail::outbox(site, &mut findings);
    webhooks::outbox(site, &mut findings);
    if let Some(warning) = trusted_time::doubt(site) {
        findings.warn(Topic::CLOCK, warning);
    }
    findings
}
